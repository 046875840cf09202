import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring import stages
from feeds.actions.deliveries import resending, runs
from feeds.actions.destinations.connection_tests import try_connection
from feeds.actions.running.work import work_on
from feeds.base.errors import Refused
from feeds.definition.checks import notices
from feeds.engine.validation import Validator
from feeds.partners import PARTNERS
from feeds.partners.suffixes import suffix_above
from tests.support.api import Api
from tests.support.lexer import RECORD_TYPES, TOKEN, lexer_server
from tests.support.sftp import sftp_server
from tests.support.shop import orders, parse_lines
from tests.support.web import Reply

FEED = "partner/feed"
NAME = "commerce_purchases-20240613-{}.json"
LINK = {"fields": {"customer_id": "order"}}
PURCHASE = {
    "type": "purchase",
    "source": "orders",
    "day": {"column": "at", "take": "min"},
    "each": "order",
    "fields": {
        "purchase_id": "order",
        "action_at": {"column": "at", "take": "min"},
        "type": {"value": "ecommerce"},
        "link": LINK,
        "products": {"each": "row", "fields": {"quantity": "quantity", "price_paid": {"sql": "quantity * price"}}},
    },
}
CUSTOMER = {"type": "customer_record", "source": "orders", "day": "at", "fields": {"link": LINK}}
FORGET = CUSTOMER | {"type": "forget"}


@pytest.fixture
def lexer(shop):
    shop.write(orders(3))
    with lexer_server() as server:
        yield server
    assert not server.complaints


def try_again(run):
    runs.retry(COMMAND_LINE, run)
    work_on(run)
    return run


def counts(shop):
    return {name: len(parse_lines(data)) for name, data in shop.files().items()}


EVENT = {"link": {"email": "a@b.co"}, "action_at": "2024-06-13T09:00:00Z"}
SALE = EVENT | {"type": "physical", "purchase_id": "1", "return_id": "1"}


@pytest.mark.parametrize(
    ("record_type", "valid", "spoilt"),
    [
        ("customer_record", {"link": {"customer_id": "7", "system_name": "pos"}}, {"first_name": None}),
        ("customer_record", {"link": {"mobile": "447"}}, {"link": {"email": "a@b.co", "customer_id": "7"}}),
        ("customer_record", {"link": {"external_id": "1", "system_name": "x"}}, {"link": {"external_id": "1"}}),
        ("customer_record", {"link": {"link_type": "email", "link_value": "x"}}, {"email": "o'neil@b.co"}),
        ("customer_record", {"link": {"email_md5": "f"}, "date_of_birth": "1990-01-31"}, {"date_of_birth": "1/31/90"}),
        ("product", {"product_id": "1"}, {"product_reference_type": "sku"}),
        ("product", {"upc": "1", "product_reference_type": "upc"}, {"product_reference_type": "product_id"}),
        ("product", {"product_id": "1", "options": {"category": ["a"]}}, {"options": {"category": "a"}}),
        ("product", {"product_id": "1", "images": ["https://a.example/1.jpg"]}, {"images": ["ftp://a.example/1.jpg"]}),
        (
            "purchase",
            SALE | {"products": [{"quantity": 1, "price_paid": 0}]},
            {"products": [{"quantity": 0, "price_paid": 0}]},
        ),
        (
            "return",
            SALE | {"products": [{"quantity": -1, "price_paid": -2}]},
            {"products": [{"quantity": -1, "price_paid": 2}]},
        ),
        ("email_subscribe", EVENT | {"email_id": "1", "status": "subscribed"}, {"status": "list_subscribed"}),
        ("email_send", EVENT | {"email_id": "1", "to": {"email": "a@b.co"}}, {"to": {"name": "A"}}),
        ("email_open", EVENT | {"email_id": "1"}, {"action_at": "2024-06-13 09:00"}),
        ("email_click", EVENT | {"email_id": "1", "clicked_link": {"url": "/a"}}, {"email_id": 1}),
        ("email_bounce", EVENT | {"email_id": "1"}, {"list": {"id": "1"}}),
        ("sms_subscribe", EVENT | {"sms_id": "1", "status": "list_subscribed"}, {"status": "yes"}),
        ("sms_send", EVENT | {"sms_id": "1", "to": {"name": "A"}}, {"to": {"number": 447}}),
        ("sms_click", EVENT | {"sms_id": "1"}, {"sms_id": 1}),
        ("forget", {"link": {"email": "a@b.co"}}, {"link": {}}),
    ],
)
def test_each_record_type_holds_to_lexers_rules_under_two_validators(record_type, valid, spoilt):
    schema = PARTNERS["lexer"].record_types[record_type].schema
    jsonschema.Draft7Validator.check_schema(schema)

    assert Validator(schema).failing([json.dumps(record).encode() for record in (valid, valid | spoilt)]) == [1]
    jsonschema.Draft7Validator(schema).validate(valid)


@pytest.mark.parametrize(
    ("link", "field", "cause"),
    [
        ({"email": "jörg@b.co"}, "link.email", "must match the pattern"),
        ({"email": "a@b.co", "customer_id": "7"}, "link", "must have one of the forms"),
    ],
)
def test_a_bad_link_is_told_by_its_cause(link, field, cause):
    [found] = Validator(PARTNERS["lexer"].record_types["forget"].schema).explain(json.dumps({"link": link}).encode())
    assert found.field == field and found.cause.startswith(cause)


def test_there_are_twelve_record_types_and_forget():
    assert set(PARTNERS["lexer"].record_types) == RECORD_TYPES | {"forget"} and len(RECORD_TYPES) == 12


def test_a_product_without_the_id_that_it_is_known_by_is_rejected(shop, connect):
    shop.write(orders(1))
    connect("lexer", {"type": "product", "source": "orders", "day": "at", "fields": {"sku": "sku", "nmae": "name"}})

    run = shop.export(feed=FEED)

    assert run.status == "failed" and "product_id is required" in run.message
    assert "nmae is not a field that the partner knows. Did you mean 'name'?" in " ".join(notices(run.version.frozen))


def test_suffixes_keep_their_order_past_z():
    suffixes = []
    for _ in range(80):
        suffixes.append(suffix_above(suffixes))

    assert suffixes[:2] + suffixes[25:28] == ["a", "b", "z", "za", "zb"] and len(set(suffixes)) == 80
    assert suffixes == sorted(suffixes) == sorted(suffixes, key=len) == sorted(suffixes, key=NAME.format)


@given(st.lists(st.from_regex(r"[A-Za-z0-9]{1,5}", fullmatch=True)))
def test_a_suffix_is_above_whatever_others_chose(taken):
    suffix = suffix_above(taken)
    assert all(suffix > other and suffix > other.lower() and len(suffix) >= len(other) for other in taken)


def test_a_correction_takes_the_next_suffix_and_keeps_the_older_file(shop, connect):
    connect("lexer", PURCHASE)
    for count in (3, 4):
        shop.write(orders(count))
        run = shop.export(feed=FEED)

    assert counts(shop) == {NAME.format("a"): 3, NAME.format("b"): 4}
    assert run.results.get().files.get().name == NAME.format("b")


def test_the_suffix_is_above_what_the_destination_holds_and_what_was_taken_from_it(shop, connect):
    shop.write(orders(3))
    connect("lexer", PURCHASE)
    (shop.outbox / "out").mkdir(parents=True)
    for name in ("commerce_purchases-20240613-f.ndjson.gz", "commerce_purchases-20240614-x.json"):
        (shop.outbox / "out" / name).write_bytes(b"theirs")

    shop.export(feed=FEED)
    assert NAME.format("g") in shop.files()

    for path in (shop.outbox / "out").iterdir():
        path.unlink()
    shop.export(feed=FEED)
    assert list(shop.files()) == [NAME.format("h")]


def test_two_snapshots_of_one_day_are_two_versions_in_a_bucket(shop, connect, minio):
    shop.write(orders(3))
    bucket = minio.new_bucket()
    connect("lexer", CUSTOMER, feed={"window": "all"}, destination=minio.destination(bucket))

    first, _ = shop.export(feed=FEED), shop.export(feed=FEED)

    assert sorted(minio.files(bucket)) == [f"profile_customers-{first.date:%Y%m%d}-{suffix}.json" for suffix in "ab"]


def test_sftp_gets_gzipped_versions_above_its_own(shop, connect, tmp_path):
    shop.write(orders(3))
    with sftp_server(root := tmp_path / "sftp") as destination:
        (root / NAME.format("c")).write_text("theirs")
        naming = "{specification_name}-{date:%Y%m%d}-{version}.ndjson.gz"
        connect("lexer", PURCHASE, destination=destination, naming=naming)
        shop.export(feed=FEED)

    assert len(parse_lines((root / "commerce_purchases-20240613-d.ndjson.gz").read_bytes())) == 3
    assert (root / NAME.format("c")).read_text() == "theirs"


@pytest.mark.parametrize("door", ["page", "api"])
def test_one_action_reverts_without_reading_the_source(shop, connect, sign_in, door):
    shop.write(orders(3))
    connect("lexer", PURCHASE)
    first = shop.export(feed=FEED)
    shop.write(orders(5))
    second = shop.export(feed=FEED)
    shop.write("gone")
    staff = sign_in("staff")
    assert ["Revert to this" in staff.get(f"/runs/{run.pk}/").text for run in (first, second)] == [True, False]

    if door == "page":
        staff.post(f"/runs/{first.pk}/revert/")
    else:
        api = Api()
        api("post", f"/runs/{second.pk}/revert", status=409)
        assert api("post", f"/runs/{first.pk}/revert", status=202)["id"] == first.delivery.runs.latest("pk").pk
    work_on(first.delivery.runs.latest("pk"))

    assert counts(shop) == {NAME.format("a"): 3, NAME.format("b"): 5, NAME.format("c"): 3}
    assert shop.files()[NAME.format("c")] == shop.files()[NAME.format("a")]


def test_a_resend_puts_the_same_name_back(shop, connect):
    shop.write(orders(3))
    connect("lexer", PURCHASE)
    run = [shop.export(feed=FEED) for _ in range(2)][-1]
    (shop.outbox / "out" / NAME.format("b")).unlink()

    work_on(resending.resend(COMMAND_LINE, run.delivery))

    assert list(shop.files()) == [NAME.format("a"), NAME.format("b")]


@pytest.mark.parametrize(
    ("feed", "why"),
    [
        ({"naming": "sales-{date:%Y%m%d}.json"}, "Add {version}"),
        ({"naming": "sales{part}-{date:%Y%m%d}-{version}.json"}, "Remove {part}"),
        ({"naming": "my sales-{date:%Y%m%d}-{version}.json"}, "only letters, digits"),
        ({"naming": "{version}/sales-{date:%Y%m%d}.json"}, "version last"),
    ],
)
def test_names_that_lexer_would_misread_are_refused(connect, feed, why):
    with pytest.raises(Refused) as refusal:
        connect("lexer", PURCHASE, feed=feed)
    assert why in str(refusal.value)


def test_forget_requests_are_passed_on_a_hundred_at_a_time_and_never_called_erased(shop, connect):
    connect("lexer", FORGET)
    shop.write(orders(101))
    assert "takes 100 at a time" in shop.export(feed=FEED).message and not shop.files()

    shop.write(orders(100))
    run = shop.export(feed=FEED)

    assert list(counts(shop).values()) == [100]
    assert run.events.filter(text__contains="Only Lexer can confirm").exists()
    assert "no proof that anyone was erased" in " ".join(notices(run.version.frozen))


def test_the_upload_api_gets_each_version_for_the_right_dataset(shop, connect, lexer):
    feed = connect("lexer", PURCHASE, destination=None, route=lexer.route(test_dataset_id="sandbox"))

    test = shop.export(feed=FEED)
    stages.go_live(COMMAND_LINE, feed.connection, "Lexer's success manager")
    shop.export(feed=FEED)

    assert lexer.names == [NAME.format("a"), NAME.format("b")]
    assert [upload["destination"]["dataset_id"] for upload in lexer.received] == ["sandbox", "d1"]
    assert [record["purchase_id"] for record in parse_lines(lexer.received[0]["body"])] == ["1", "2", "3"]
    assert test.results.get().files.get().verified == "unknown"
    stored = json.dumps([test.journal, test.version.declared, [event.text for event in test.events.all()]])
    assert TOKEN not in stored and "Signature" not in stored


@pytest.mark.parametrize(
    ("step", "reply"),
    [
        ("ask", Reply(429, headers={"Retry-After": "5"})),
        ("ask", Reply(500)),
        ("ask", Reply(201, b"<html>")),
        ("put", Reply(403)),
        ("put", Reply(503)),
        ("answer", Reply(502)),
    ],
)
def test_a_failure_at_any_step_is_retried_under_the_same_name(shop, connect, lexer, step, reply):
    feed = connect("lexer", PURCHASE, destination=None, route=lexer.route())
    shop.export(feed=FEED)
    stages.go_live(COMMAND_LINE, feed.connection, "Lexer's success manager")
    lexer.failures[step].append(reply)

    run = shop.export(feed=FEED)
    assert (run.status, run.side) == ("waiting", "partner") and "Signature" not in run.message

    assert try_again(run).status == "delivered"
    assert set(lexer.names[1:]) == {NAME.format("b")}


def test_a_retry_sends_only_the_documents_that_have_not_arrived(shop, connect, lexer):
    connect("lexer", PURCHASE, CUSTOMER, destination=None, route=lexer.route(dataset_id=None))
    lexer.failures["answer"] += [Reply(200), Reply(500)]

    assert try_again(shop.export(feed=FEED)).status == "delivered"

    assert lexer.names == [NAME.format("a"), *["profile_customers-20240613-a.json"] * 2]
    assert "destination" not in lexer.received[0]


def test_a_wrong_token_a_file_too_large_and_a_private_address_each_say_so(shop, connect, lexer, monkeypatch, settings):
    connect("lexer", PURCHASE, destination=None, route=lexer.route(token="wrong"))
    assert "401" in shop.export(feed=FEED).message

    with monkeypatch.context() as patch:
        patch.setattr("feeds.partners.lexer.upload.MAX_FILE_SIZE", 10)
        assert "5 GB" in shop.export(feed=FEED).message

    settings.ALLOWED_NETWORKS = []
    assert "FEEDPORT_ALLOWED_NETWORKS" in shop.export(feed=FEED).fix
    assert len(lexer.api.asked) == 1


def test_the_token_goes_only_encrypted_and_as_a_header_can_hold_it(shop, connect, lexer):
    with pytest.raises(Refused, match="https://"):
        connect("lexer", PURCHASE, destination=None, route=lexer.route(url="http://lexer.example/v1/uploads"))
    connect("lexer", PURCHASE, destination=None, route=lexer.route(token=f"“{TOKEN}”"))
    assert "only ASCII" in shop.export(feed=FEED).message
    connect("lexer", PURCHASE, destination=None, route=lexer.route(token=f"{TOKEN}\n"))
    assert shop.export(feed=FEED).status == "delivered"


def test_the_connection_test_starts_no_upload_and_says_so(connect, lexer):
    feed = connect("lexer", PURCHASE, destination=None, route=lexer.route())
    [check] = try_connection(COMMAND_LINE, feed.connection).checks
    assert check.outcome == "unchecked" and "starts an upload" in check.detail and not lexer.api.asked


def test_the_upload_api_refuses_forget_requests_and_two_feeds_with_one_name(shop, connect, lexer):
    with pytest.raises(Refused, match="no record type for forget"):
        connect("lexer", FORGET, destination=None, route=lexer.route())
    with pytest.raises(Refused, match="would write the files of"):
        twins = {name: {"documents": [PURCHASE]} for name in ("one", "two")}
        connect("lexer", destination=None, route=lexer.route(), feeds=twins)


def test_the_contact_is_told_once_the_files_have_arrived(shop, connect, lexer, settings, mailoutbox):
    connect("lexer", PURCHASE, destination=None, route=lexer.route(notify="success@lexer.example"))
    settings.CAN_SEND_EMAIL = False
    run = shop.export(feed=FEED)
    assert run.status == "failed" and "The files have arrived, but success@lexer.example has not been" in run.message

    settings.CAN_SEND_EMAIL = True
    assert try_again(run).status == "delivered"

    [mail] = mailoutbox
    assert mail.to == ["success@lexer.example"] and f"{NAME.format('a')}: 3 purchase records" in mail.body
    assert lexer.names == [NAME.format("a")]
