"""Expressions, names, schemas and definition files reach nothing of the host's, and end in time."""

import gzip
import json
import signal
import sys
from datetime import UTC, datetime

import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from feeds.actions import bounded
from feeds.actions.actor import COMMAND_LINE
from feeds.actions.alerts import apprise_process
from feeds.actions.alerts.choices import add_channel, send_test
from feeds.actions.destinations.engineer_links import create_link
from feeds.base.errors import Refused
from feeds.definition.file import DefinitionFile
from feeds.partners.naming import Names
from feeds.sources.files.paths import Pattern
from tests.safety.kinds import telltale_server
from tests.support.api import Api
from tests.support.shop import DAY, SALES, definition, orders
from tests.support.web import Reply, web_server

# Each step has two ways to the next, so a record that fails has 2^40 reasons.
STEPS = {str(step): {"anyOf": [{"$ref": f"#/$defs/{step + 1}"}] * 2} for step in range(40)}
DOUBLING = {"$ref": "#/$defs/0", "$defs": STEPS | {"40": {"required": ["absent"]}}}


def with_order_id(sql):
    return {"fields": SALES["fields"] | {"order_id": {"sql": sql}}}


def read(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(content if isinstance(content, str) else yaml.safe_dump(content))
    return DefinitionFile(path, {}).read()


def test_a_definition_reads_only_schemas_and_only_from_its_own_folder(tmp_path):
    def schema_of(name):
        found = read(folder / "shop.yaml", definition(document={"schema": name}))
        return found.connections["eram"].feeds["sales"].documents[0].own_schema

    folder, outside = tmp_path / "definitions", tmp_path / "private.json"
    (folder / "schemas").mkdir(parents=True)
    outside.write_text('{"type": "object", "title": "Private"}')
    (folder / "schemas/sales.json").write_text('{"type": "object"}')
    (folder / "keys.json").write_text('{"FEEDPORT_SECRET_KEY": ["Private"]}')
    (folder / "link.json").symlink_to(outside)

    assert schema_of("schemas/sales.json") == {"type": "object"}
    for name in (str(outside), "../private.json", "link.json", "keys.json", "a\0b"):
        with pytest.raises(Refused, match=r"shop\.yaml, line \d+") as raised:
            schema_of(name)
        assert "Private" not in str(raised.value)


@pytest.mark.parametrize(
    "content",
    [
        "a: &a {<<: *a}",
        "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: *a{n}, <<: *a{n}}}\n" for n in range(50)),
        f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]",
    ],
    ids=["merges itself", "doubles its merges", "repeats long text"],
)
def test_aliases_cannot_make_a_definition_endless(tmp_path, content):
    with pytest.raises(Refused, match="Check its aliases"):
        read(tmp_path / "shop.yaml", content)


def test_a_schema_refers_to_no_file_and_no_server(shop, tmp_path):
    (tmp_path / "other.json").write_text('{"type": "object"}')
    with telltale_server(200) as server:
        for target in ((tmp_path / "other.json").as_uri(), str(tmp_path / "other.json"), f"{server.url}/s.json"):
            for keyword in ("$ref", "$dynamicRef", "$schema"):
                with pytest.raises(Refused):
                    shop.define(document={"schema": {keyword: target}})
        assert server.connections == 0


@pytest.mark.parametrize(
    "schema",
    [
        {"allOf": [{"$ref": "#"}, {"$ref": "#"}]},
        {"$ref": "#/$defs/0", "$defs": {str(n): {"$ref": f"#/$defs/{n + 1}"} for n in range(1200)} | {"1200": {}}},
    ],
    ids=["to itself", "in a long chain"],
)
def test_a_schema_may_refer_within_itself(shop, schema):
    shop.write(orders(1))
    Api()("post", "/apply", definition(document={"schema": schema}))
    assert shop.export().status == "delivered"


def test_a_costly_pattern_rejects_its_record_and_holds_nothing_up(shop):
    shop.write(orders(1).replace("\n1,", f"\n{'a' * 60}!,"))
    shop.define(document={"schema": {"properties": {"order_id": {"type": "string", "pattern": r"^(?=a)(a+)+\1$"}}}})
    run = shop.export()
    assert (run.status, run.results.get().findings[0].field) == ("failed", "order_id")


def test_a_schema_that_is_too_costly_to_compile_is_refused_at_each_door(shop, sign_in, monkeypatch):
    monkeypatch.setattr(bounded, "MAX_MEMORY", 300_000_000)
    heavy = {"properties": {str(n): {"pattern": rf"\p{{L}}{{200}}x{n}"} for n in range(3000)}}
    api, staff = Api(), sign_in("staff")
    for given in (
        definition(document={"schema": heavy}),
        definition(connection={"partner": "custom", "schemas": {"sales": heavy}}),
    ):
        assert "so it was stopped" in api("post", "/apply", given, status=422)["message"]
    files = {"file": SimpleUploadedFile("a.json", b"{}"), "schema": SimpleUploadedFile("s", json.dumps(heavy).encode())}
    assert b"so it was stopped" in staff.post(reverse("check_file"), {"against": "schema", **files}).content


def test_a_schema_that_is_nested_too_deeply_is_refused(shop):
    schema = {}
    for _ in range(120):
        schema = {"properties": {"a": schema}}
    with pytest.raises(Refused):
        shop.define(document={"schema": schema})


@pytest.mark.parametrize(
    "sql",
    ["case " * 40 + "sku" + " when 1 then 1 when 2 then 2 end" * 40, "(" * 5000 + "sku" + ")" * 5000],
    ids=["cases", "brackets"],
)
def test_sql_that_would_fill_the_memory_as_it_is_parsed_is_refused(shop, sql):
    query = {"customer": "shop", "timezone": "UTC", "sources": {"q": {"kind": "query", "sql": f"select {sql}"}}}
    for given in (definition(document=with_order_id(sql)), query):
        with pytest.raises(Refused, match=r"another CASE|nested too deeply"):
            shop.apply(given)


def test_a_case_may_hold_others_in_its_branches(shop):
    shop.write(orders(1))
    sql = "case sku when 'A1' then case when true then 'é case case (' end else case sku when 'x' then 'y' end end"
    shop.define(document=with_order_id(sql))
    shop.export()
    assert shop.records()[0]["order_id"] == "é case case ("


def test_names_with_many_wildcards_are_matched_without_backtracking(shop):
    """With a backtracking matcher, none of these would ever end."""
    scheme = "{date:%Y%m%d}/" + "{part}1" * 40
    given = definition(naming=scheme + ".jsonl")
    given["connections"]["eram"]["feeds"]["other"] = {
        "documents": [SALES],
        "naming": f"{{date:%Y%m%d}}/{'{part}1' * 90}x",
    }
    assert len(shop.apply(given)) == 2

    names = Names(scheme + "{version}", {"date": DAY, "time": datetime.now(UTC), "version": "a"})
    almost = f"20240613/{'1' * 300}!"
    assert almost not in names and not names.suffix_of(almost) and not names.could_give(almost)
    assert not Pattern("*a" * 8 + "b").matches("a" * 250)
    assert Pattern("*.csv").matches("caf\udce9.CSV")


def test_the_commands_stop_at_the_limits_as_a_worker_does(feedport, tmp_path):
    limit = {"FEEDPORT_RUN_MEMORY_MB": "400"}
    export = ["export", "shop/eram/sales", "--date", DAY, "--dry-run"]
    feedport.write(orders(1500))
    feedport.apply(definition(document=with_order_id(f"replace(lpad(sku, 1000, 'x'), 'x', '{'y' * 100}')")))
    assert "needed more than 400 MB" in feedport(*export, status=1, **limit)

    # Here the validator lets no thread of the process run.
    feedport.apply(definition(document={"schema": DOUBLING}))
    assert "FEEDPORT_RUN_MEMORY_MB" in feedport(*export, status=-signal.SIGKILL, **limit)
    (tmp_path / "schema.json").write_text(json.dumps(DOUBLING))
    (tmp_path / "a.jsonl").write_text("{}\n")
    validate = ["validate", tmp_path / "a.jsonl", "--schema", tmp_path / "schema.json"]
    assert "FEEDPORT_RUN_SECONDS" in feedport(*validate, status=1, FEEDPORT_RUN_SECONDS="0.1")


def test_check_a_file_stops_at_its_limits(home, sign_in, monkeypatch):
    def answer(content, schema):
        files = {
            "file": SimpleUploadedFile("a", content),
            "schema": SimpleUploadedFile("s", json.dumps(schema).encode()),
        }
        return sign_in("staff").post(reverse("check_file"), {"against": "schema", **files}).text

    assert "has a line of over" in answer(gzip.compress(b"0" * 10**7) * 1000, {"type": "object"})
    monkeypatch.setattr(bounded, "MAX_MEMORY", 400_000_000)
    assert "so it was stopped" in answer(b"{}", DOUBLING)


def swelling(_):
    """A small reply that unpacks to 1.5 GB."""
    return Reply(200, gzip.compress(b"0" * 10**7) * 150, {"Content-Encoding": "gzip"})


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux holds a process to this limit")
def test_a_customers_alert_service_cannot_fill_the_memory(shop, monkeypatch):
    monkeypatch.setattr(apprise_process, "SECONDS", 600)  # so that a slow machine meets the other limit first
    shop.define()
    with web_server(swelling) as server:
        channel, _ = add_channel(COMMAND_LINE, shop.customer, "x", "apprise", server.url.replace("http", "json"), [])
        with pytest.raises(Refused, match=r"did not take|could not use"):
            send_test(COMMAND_LINE, channel)
        assert server.asked


def test_the_server_that_an_engineer_enters_cannot_fill_the_portals_memory(shop, client, monkeypatch):
    monkeypatch.setattr(bounded, "MAX_MEMORY", 400_000_000)
    shop.define()
    token = create_link(COMMAND_LINE, shop.connection, "gcs")
    with web_server(swelling) as server:
        reply = client.post(f"/enter/{token}/", {"bucket": "files", "endpoint_url": server.url})
    assert "MB of memory, so it was stopped" in reply.text
