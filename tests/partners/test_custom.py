import hashlib
import json

import pytest

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring.dump import dump_definition
from feeds.actions.configuring.saved_partners import save_for_others
from feeds.actions.deliveries import resending, runs
from feeds.actions.running.shipping import inspect
from feeds.actions.running.work import work_on
from feeds.base.errors import Failure, Refused, Side
from feeds.definition.sample_schema import propose_schema
from feeds.destinations.folder import LocalFolder
from feeds.engine.validation import Validator
from feeds.models import Connection, SavedPartner
from tests.support.pages import check_page
from tests.support.shop import SOURCE, Shop, orders, parse_lines

FEED, FOLDER = "partner/feed", "lines/2024-06-13"
SCHEMA = {"type": "object", "required": ["sku"], "properties": {"sku": {"type": "string"}, "price": {"type": "number"}}}
MAPPING = {"type": "lines", "source": "orders", "day": "at", "fields": {"sku": "sku", "price": "price"}}
LINES = MAPPING | {"schema": SCHEMA}


def route(**settings):
    return {"kind": "files", "part_size": "1kB", **settings}


def test_a_manifest_lists_every_part_and_a_correction_leaves_no_leftovers(shop, connect):
    connect("custom", LINES, route=route(marker="manifest"))
    for count in (100, 60):
        shop.write(orders(count))
        shop.export(feed=FEED)

    files = shop.files()
    manifest = json.loads(files.pop(f"{FOLDER}/manifest.json"))
    assert list(files) == [f"{FOLDER}/part_00.jsonl.gz", f"{FOLDER}/part_01.jsonl.gz"]
    assert [(one["name"], one["records"], one["bytes"], one["sha256"]) for one in manifest["files"]] == [
        (name, len(parse_lines(data)), len(data), hashlib.sha256(data).hexdigest()) for name, data in files.items()
    ]


def test_no_marker_stands_while_the_parts_are_mixed(shop, connect, monkeypatch):
    connect("custom", LINES, route=route(marker="success"))
    shop.write(orders(100))
    shop.export(feed=FEED)
    shop.write(orders(90, first=500))
    put = LocalFolder.put

    def fail_on_the_second_part(store, file):
        if "part_01" in file.name:
            raise Failure(Side.DESTINATION, "The disk is full.")
        put(store, file)

    with monkeypatch.context() as patch:
        patch.setattr(LocalFolder, "put", fail_on_the_second_part)
        run = shop.export(feed=FEED)
    assert run.status == "waiting" and f"{FOLDER}/_SUCCESS" not in shop.files()

    runs.retry(COMMAND_LINE, run)
    work_on(run)
    assert shop.files()[f"{FOLDER}/_SUCCESS"] == b"" and len(shop.records()) == 90 and not inspect(run)
    (shop.outbox / "out" / FOLDER / "_SUCCESS").unlink()
    assert inspect(run) == [f"{FOLDER}/_SUCCESS is missing."]


def test_a_new_version_comes_beside_the_old_with_its_own_marker(shop, connect):
    shop.write(orders(3))
    connect("custom", LINES, route=route(correction="new_version", marker="success"))

    shop.export(feed=FEED), shop.export(feed=FEED)

    assert list(shop.files()) == [f"{FOLDER}/{one}/{name}" for one in "ab" for name in ("_SUCCESS", "part_00.jsonl.gz")]


def test_reverting_replaces_where_that_is_the_rule(shop, connect):
    connect("custom", LINES, route=route())
    shop.write(orders(3))
    first, before = shop.export(feed=FEED), shop.files()
    shop.write(orders(100))
    shop.export(feed=FEED)

    work_on(resending.revert(COMMAND_LINE, first))

    assert shop.files() == before


def test_files_with_no_folder_of_their_own_get_a_marker_for_each_day(shop, connect):
    shop.write(orders(3))
    connect("custom", LINES, route=route(marker="success"), naming="in/{date:%Y/%m}/{type}_{date:%d}_{part}.jsonl")
    shop.export(feed=FEED)
    assert list(shop.files()) == ["in/2024/06/lines_13._SUCCESS", "in/2024/06/lines_13_0.jsonl"]


@pytest.mark.parametrize(
    ("connection", "why"),
    [
        ({"route": route(correction="new_version"), "naming": "{date}.jsonl"}, "Add {version}"),
        ({"naming": "{date}-{version}.jsonl"}, "Remove {version}"),
        ({"route": route(marker="success", marker_naming="done")}, "a name of its own, {date}"),
        ({"route": route(marker="success", marker_naming="../{date}")}, "no '..'"),
        ({"schemas": {"other": {"type": "objekt"}}}, "schemas.other"),
    ],
)
def test_settings_that_would_mislead_the_partner_are_refused(connect, connection, why):
    with pytest.raises(Refused) as refusal:
        connect("custom", LINES, **connection)
    assert why in str(refusal.value)


def test_two_feeds_cannot_share_a_marker(connect):
    feeds = {name: {"naming": f"{{date}}/{name}.jsonl", "documents": [LINES]} for name in ("one", "two")}
    with pytest.raises(Refused, match="would write the files of"):
        connect("custom", route=route(marker="success"), feeds=feeds)


SAMPLES = [
    {"id": "007", "at": "2024-06-13T09:00:00Z", "total": 10, "lines": [{"count": 1, "share": 0.5}], "note": None},
    {
        "id": "2024-06-13",
        "at": "2024-06-13T09:00:00+02:00",
        "total": 3,
        "lines": [{"count": 2, "share": 1}],
        "gift": True,
    },
]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + "\r\n".join(map(json.dumps, SAMPLES)) + "\r\n\r\n",
        json.dumps(SAMPLES, indent=2),
        ",\n".join(json.dumps(sample, indent=4) for sample in SAMPLES),
    ],
)
def test_a_schema_is_proposed_from_samples_however_they_are_pasted(text):
    schema = propose_schema(text)

    line = {"count": {"type": "integer"}, "share": {"type": "number"}}
    assert schema["required"] == ["id", "at", "total", "lines"]
    assert schema["properties"] == {
        "id": {"type": "string"},
        "at": {"type": "string", "format": "date-time"},
        "total": {"type": "number"},
        "lines": {"type": "array", "items": {"type": "object", "required": list(line), "properties": line}},
        "note": {"type": "string"},
        "gift": {"type": "boolean"},
    }
    assert Validator(schema).failing([json.dumps(SAMPLES[1]).encode()]) == []


@pytest.mark.parametrize("text", ["", "[1]", "{'a': 1}", "[" * 100_000, '{"a":' * 40 + "1" + "}" * 40, " " * 2_000_000])
def test_what_is_no_sample_is_refused(text):
    with pytest.raises(Refused):
        propose_schema(text)


def test_a_saved_partner_serves_another_customer_and_holds_nothing_of_the_first(shop, connect):
    feed = connect("custom", LINES, feed={"naming": "{type}-{date:%Y%m%d}.jsonl"}, route=route(marker="success"))
    saved = save_for_others(COMMAND_LINE, feed.connection, "agency")
    assert set(saved.declared) == {"partner", "route", "naming", "schemas"}

    other = Shop(shop.home, "other")
    other.write(orders(2))
    agency = {"partner": "custom", "saved": "agency", "destination": {"kind": "folder", "path": "out"}}
    connections = {"agency": agency | {"feeds": {"lines": {"documents": [MAPPING]}}}}
    other.apply({"customer": "other", "timezone": "UTC", "sources": {"orders": SOURCE}, "connections": connections})
    saved.delete()
    other.export(feed="agency/lines")

    assert list(other.files()) == ["lines-20240613._SUCCESS", "lines-20240613.jsonl"]
    assert "schemas:" in dump_definition(COMMAND_LINE, other.customer)


def test_staff_propose_a_schema_save_the_partner_and_use_it_elsewhere(shop, connect, browser):
    connect("custom", LINES)
    first = Connection.objects.get()
    blank = {"agency": {"partner": "custom"}}
    Shop(shop.home, "other").apply({"customer": "other", "timezone": "UTC", "connections": blank})
    second, page = Connection.objects.get(name="agency"), browser("staff")
    page.on("dialog", lambda dialog: dialog.accept())

    page.goto(f"/connections/{first.pk}/")
    page.get_by_role("link", name="Add a record type").click()
    page.get_by_label("Sample records").fill(json.dumps(SAMPLES))
    page.get_by_role("button", name="Propose a schema").click()
    page.get_by_text("Read it before you save").wait_for()
    check_page(page)
    page.get_by_label("Name").fill("visits")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("link", name="Save for other customers").click()
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("can now start from partner").wait_for()
    page.goto(f"/connections/{second.pk}/")
    check_page(page)
    page.get_by_role("button", name="Use it").click()
    page.get_by_role("link", name="visits").wait_for()

    second.refresh_from_db()
    assert (
        list(second.profile.record_types) == list(SavedPartner.objects.get().declared["schemas"]) == ["visits", "lines"]
    )


@pytest.mark.parametrize(
    ("schema", "why"),
    [
        ("{", "not JSON"),
        ('{"sku": "A1"}', "paste them under Sample"),
        ('{"sku": "A1", "type": "return"}', "not a JSON Schema"),
        ('{"properties": {"sku": {"type": "thing"}}}', "cannot be used"),
        ("", "Paste"),
    ],
)
def test_the_page_says_what_is_wrong_with_a_schema(connect, sign_in, schema, why):
    connection = connect("custom", LINES).connection
    reply = sign_in("staff").post(f"/connections/{connection.pk}/record-type/", {"name": "x", "schema": schema})
    assert why in reply.text and not Connection.objects.get().settings.schemas


def test_a_record_type_that_a_feed_uses_cannot_be_removed(connect, sign_in):
    connection = connect("custom", MAPPING, schemas={"lines": SCHEMA}).connection
    sign_in("staff").post(f"/connections/{connection.pk}/record-type/remove/", {"name": "lines"})
    assert list(Connection.objects.get().settings.schemas) == ["lines"]
