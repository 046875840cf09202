import hashlib
import json
from io import BytesIO

import pytest

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.deliveries import runs
from feeds.actions.deliveries.backfill import re_export_all
from feeds.actions.deliveries.resending import resend
from feeds.actions.erasure import asking
from feeds.actions.erasure.search import search_some
from feeds.actions.running.work import work, work_on
from feeds.actions.storage import inbox
from feeds.base.errors import Refused
from feeds.engine import people
from feeds.models import File, Run
from tests.support.shop import DAY, SOURCE, Shop, definition
from tests.upkeep.holdings import everything_held

ANN = "ann@example.com"
HEADER = "order,at,Customer ID,email,sku,quantity\n"
# Order 17 is Bob's, and he buys 17. Only the first line of Ann's order names her.
ROWS = f"""{HEADER}1,{DAY} 09:00,17, Ann@Example.com,A,1
1,{DAY} 09:00,,,B,1
17,{DAY} 10:00,170,bob@example.com,17,17
3,{DAY} 11:00,017,,C,1
4,2024-06-14 09:00,170,bob@example.com,A,1
"""
LINES = {"each": "row", "fields": {"sku": "sku", "quantity": "quantity"}}
FIELDS = {"order_id": "order", "buyer": "Customer ID", "contact": "email", "lines": LINES}


def define(shop, fields=FIELDS, rows=ROWS, columns=None, document=None, **options):
    source = SOURCE | {"columns": {"at": "datetime", "quantity": "integer"} | (columns or {})}
    document = {"fields": fields, "schema": {"type": "object"}} | (document or {})
    shop.apply(definition(shop.slug, source=source, document=document, **options))
    inbox(shop.customer).save("orders/orders.csv", BytesIO(rows.encode()))


def erase(shop, *identifiers):
    erasure = asking.erase_person(COMMAND_LINE, shop.customer, identifiers)
    while search_some():
        pass
    erasure.refresh_from_db()
    return erasure


def sent(shop):
    return [record["order_id"] for record in shop.records()]


@pytest.mark.parametrize("identifier", ["17", "17.0", "ANN@example.com "])
def test_a_person_is_left_out_whole_and_nobody_else(shop, identifier):
    define(shop)
    erase(shop, identifier)

    tally = shop.export().results.get().tally

    assert sent(shop) == ["17", "3"]
    assert (tally.read, tally.delivered, tally.outside, tally.filtered, tally.erased) == (5, 2, 1, 2, 2)


@pytest.mark.parametrize(
    "options",
    [
        {"columns": {"Customer ID": "decimal"}, "rows": ROWS.replace("017", "18")},
        {"fields": FIELDS | {"buyer": {"sql": "'c-' || \"Customer ID\""}}},
        {"fields": FIELDS | {"buyer": {"sql": 'sha256("Customer ID")'}}},
        {"fields": FIELDS | {"buyer": {"sql": "coalesce(\"Customer ID\", '')", "take": "first"}}},
        {"rows": ROWS.replace("Customer ID", "who"), "fields": {"order_id": "order", "persona_id": "who"}},
        {
            "rows": ROWS.replace("Customer ID", "who"),
            "fields": FIELDS | {"buyer": "who"},
            "document": {"person": ["who"]},
        },
    ],
)
def test_an_id_is_found_however_it_is_mapped(shop, options):
    define(shop, **options)
    shop.export()

    erasure = erase(shop, "17")
    shop.export()

    assert [trace.records for trace in erasure.traces.all()] == [1]
    assert sent(shop) == ["17", "3"]


def test_a_column_that_is_named_later_counts_for_earlier_runs_too(shop, sign_in):
    define(shop, FIELDS | {"buyer": "who"}, ROWS.replace("Customer ID", "who"))
    run = shop.export()

    sign_in("staff").post(f"/feeds/{shop.feed.pk}/person-columns/", {"document0": "who"})

    assert [one.id_columns for one in asking.coverage(shop.customer)] == [["who"]]
    assert [trace.run for trace in erase(shop, "17").traces.all()] == [run]


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("orders/a.jsonl", '{"order_id": "1", "customer": {"id": 17}}\n{"order_id": "17", "customer": {"id": 2}}\n'),
        ("orders/a.csv", "order_id,customer_id\n1,17\n17,2\n"),
    ],
)
def test_a_person_is_found_in_records_that_have_no_mapping(shop, name, rows):
    shop.write(rows, name)
    feeds = {"sales": {"window": "all", "documents": [{"type": "sales", "source": "orders", "schema": {}}]}}
    shop.apply(definition(source={"columns": {}}, connection={"feeds": feeds}))
    shop.export()

    erasure = erase(shop, "17")
    shop.export()

    assert [trace.records for trace in erasure.traces.all()] == [1]
    assert sent(shop) == ["17"]


def test_an_address_is_found_by_its_hash(shop):
    define(shop, FIELDS | {"contact": {"column": "email", "then": "email_sha256"}})
    run = shop.export()
    assert [trace.run for trace in erase(shop, "Ann@example.com").traces.all()] == [run]


def test_an_order_id_that_stands_in_for_a_guest_is_not_a_persons_id(shop):
    guest = {"sql": 'coalesce("Customer ID", "order")'}
    define(shop, {"order_id": "order", "persona_id": guest}, f"{HEADER}17,{DAY} 09:00,,,A,1\n")
    erase(shop, "17")
    shop.export()
    assert sent(shop) == ["17"]


def test_a_record_of_many_people_loses_only_their_rows(shop):
    buyers = {"order_id": "sku", "buyers": {"each": "row", "column": "email"}}
    define(shop, buyers, document={"each": "sku"})
    erase(shop, ANN)
    shop.export()
    assert {"order_id": "A", "buyers": ["bob@example.com"]} in shop.records()


def test_the_list_is_one_customers_and_costs_others_nothing(shop, monkeypatch):
    other = Shop(shop.home, "other")
    define(shop)
    define(other)
    erase(shop, "17")
    monkeypatch.delattr(people.ErasedRowFinder, "__init__")
    other.export()
    assert sent(other) == ["1", "17", "3"]


def test_what_held_them_is_listed_and_purged_and_can_be_corrected(shop, either_storage):
    bad_order = f"5,{DAY} 12:00,17,{ANN},A,Ann Smith\n"
    define(shop, rows=ROWS + bad_order, allow_rejects="50%")
    held, clean = shop.export(), shop.export(DAY.replace(day=14))
    dry = runs.preview_re_export(COMMAND_LINE, held.delivery)
    work_on(dry)
    assert "ann smith" in everything_held().lower()

    erasure = erase(shop, ANN)

    assert [(one.run, one.records, one.rejects, one.was_sent) for one in erasure.traces.all()] == [
        (held, 1, 1, True),
        (dry, 1, 1, False),
    ]
    assert not erasure.identifiers and erasure.finished_at
    assert "ann smith" not in everything_held().lower() and ANN not in everything_held().lower()
    assert hashlib.sha256(ANN.encode()).hexdigest() not in everything_held()  # which anyone could look up
    assert File.objects.get(result__run=clean).archive_path
    with pytest.raises(Refused, match="no longer in the archive"):
        resend(COMMAND_LINE, held.delivery)

    assert re_export_all(COMMAND_LINE, asking.uncorrected(erasure)) == 1
    work()
    assert sent(shop) == ["17", "3", "4"] and not asking.uncorrected(erasure)


def test_a_retry_does_not_send_them_even_before_the_search(shop):
    define(shop)
    shop.outbox.mkdir(parents=True)
    (shop.outbox / "out").touch()
    run = shop.export()
    assert run.status == "failed" and run.generated_at
    (shop.outbox / "out").unlink()

    asking.erase_person(COMMAND_LINE, shop.customer, ["17"])
    runs.retry(COMMAND_LINE, run)
    work_on(run)

    assert sent(shop) == ["17", "3"]


def test_the_search_waits_for_a_running_run_and_counts_what_it_cannot_see(shop):
    define(shop)
    first, second = shop.export(), shop.export(DAY.replace(day=14))
    File.objects.filter(result__run=first).update(archive_path="")
    Run.objects.filter(pk=second.pk).update(status="running")

    erasure = erase(shop, "17")

    assert (erasure.finished_at, erasure.unsearched) == (None, 1)
    Run.objects.filter(pk=second.pk).update(status="delivered")
    search_some()
    erasure.refresh_from_db()
    assert erasure.finished_at
    assert "Ann@" not in everything_held()  # the first run's file had become a stray


def test_a_withdrawn_person_is_sent_again(shop):
    define(shop)
    asking.withdraw(COMMAND_LINE, erase(shop, "17"))
    shop.export()
    assert sent(shop) == ["1", "17", "3"]


@pytest.mark.parametrize(
    ("identifiers", "reference"),
    [([" "], ""), ([f"{ANN}, bob@example.com"], ""), ([f"Ann <{ANN}>"], ""), (["1\0"], ""), (["17"], f"for {ANN}")],
)
def test_a_request_that_would_miss_or_name_the_person_is_refused(shop, identifiers, reference):
    define(shop)
    with pytest.raises(Refused):
        asking.erase_person(COMMAND_LINE, shop.customer, identifiers, reference)


def test_lexer_gets_forget_events_and_its_forget_feed_keeps_the_person(shop):
    shop.write(ROWS)
    forget = {"type": "forget", "source": "orders", "where": "email is not null"}
    forget["fields"] = {"link": {"fields": {"email": {"sql": "lower(trim(email))"}}}}
    feeds = {"sales": {"window": "all", "documents": [forget]}}
    shop.apply(definition(source={"columns": {}}, connection={"partner": "lexer", "feeds": feeds}))

    erasure = erase(shop, "Ann@example.com", "17")
    events = asking.forget_events(COMMAND_LINE, erasure, shop.connection)
    shop.export()

    assert list(map(json.loads, events.splitlines())) == [{"link": {"email": ANN}}, {"link": {"customer_id": "17"}}]
    assert {"link": {"email": ANN}} in shop.records()
