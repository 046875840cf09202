"""A file that has not arrived is never an empty day, whoever asks and whatever stands between."""

import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.shop import DAY, HEADER, SOURCE, definition, orders

BEFORE, AFTER = orders(1, DAY - timedelta(days=1)), orders(1, DAY + timedelta(days=1), first=2)
MORNING = datetime(2024, 6, 13, 2, tzinfo=UTC).timestamp()
WAITS = "has come since it ended"


def write_early(shop, content, name="orders/a.csv", at=MORNING):
    os.utime(shop.write(content, name), (at, at))


@pytest.mark.parametrize("on_empty", ["hold", "send", "skip"])
@pytest.mark.parametrize("at", [MORNING, 0], ids=["early", "time unknown"])
def test_an_export_by_hand_fails(shop, on_empty, at):
    write_early(shop, BEFORE, at=at)
    shop.define(on_empty=on_empty)
    run = shop.export()
    assert (run.status, WAITS in run.message, shop.files()) == ("failed", True, {})


@pytest.mark.parametrize("proof", ["later rows", "a later file", "a person"])
def test_a_day_that_is_shown_to_be_past_is_empty(shop, proof):
    write_early(shop, BEFORE)
    if proof == "later rows":
        write_early(shop, AFTER, "orders/b.csv")
    elif proof == "a later file":
        shop.write(HEADER, "orders/b.csv")
    shop.define(on_empty="send")
    run = shop.export(release=proof == "a person")
    assert (run.status, run.records) == ("delivered", 0)


JOINS = [
    "from heads join notes using (sku)",
    "with recent as (from heads) select distinct * from recent join notes using (sku)",
]


def define_join(shop, sql, **more):
    given = definition(on_empty="send")
    notes = {"kind": "files", "path": "notes.csv"}
    sources = {"heads": SOURCE, "notes": notes, "orders": {"kind": "query", "sql": sql}}
    shop.apply(given | {"sources": sources | more})


@pytest.mark.parametrize("sql", JOINS)
def test_behind_a_query_the_file_with_the_times_counts(shop, sql):
    write_early(shop, BEFORE)
    write_early(shop, "sku,note\nA1,x\n", "notes.csv")
    define_join(shop, sql)
    assert "'orders/*'" in shop.export().message
    shop.write(HEADER, "orders/b.csv")
    assert shop.export().status == "delivered"


@pytest.mark.parametrize("sql", JOINS)
def test_orders_that_join_nothing_wait_for_the_other_file(shop, sql):
    shop.write(orders(2, first=5))
    write_early(shop, "sku,note\nA1,x\n", "notes.csv")
    define_join(shop, sql)
    assert "'notes.csv'" in shop.export().message


@pytest.mark.parametrize(("sku", "status"), [("A1", "delivered"), ("B1", "failed")])
def test_orders_that_are_only_filtered_out_wait_for_nothing(shop, sku, status):
    shop.write(orders(2))
    write_early(shop, f"sku,note\n{sku},x\n", "notes.csv")
    define_join(shop, JOINS[0] + " where quantity < 0")
    assert shop.export().status == status


@pytest.mark.parametrize(
    "sql",
    [
        "with sold as (select heads.*, note from heads join notes using (sku)) from sold",
        'select heads.* replace (heads."at" + interval 1 minute as "at") from notes join heads using (sku)',
        'select h.*, t as "at" from (select * exclude ("at"), "at" as t from heads) h join notes using (sku)',
    ],
)
def test_an_old_list_with_dates_of_its_own_is_not_waited_for(shop, sql):
    write_early(shop, BEFORE)
    write_early(shop, "sku,note,at\nA1,x,2020-01-01\n", "notes.csv")
    define_join(shop, sql, notes={"kind": "files", "path": "notes.csv", "columns": {"at": "date"}})
    assert "'orders/*'" in shop.export().message
    write_early(shop, AFTER, "orders/b.csv")
    assert shop.export().status == "delivered"


def test_only_the_file_that_the_days_rows_did_not_match_is_waited_for(shop):
    shop.write(orders(2))
    write_early(shop, "sku,note\nA1,x\n", "notes.csv")
    write_early(shop, "order\n99\n", "refunds.csv")
    sql = 'from heads join refunds using ("order") join notes using (sku)'
    define_join(shop, sql, refunds={"kind": "files", "path": "refunds.csv"})
    assert "'refunds.csv'" in shop.export().message
    shop.write("order\n", "refunds.csv")
    assert shop.export().status == "delivered"


def test_a_sqlite_file_is_waited_for_too(shop):
    path = shop.write("", "shop.db")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute('create table sold ("order", at, sku, name, quantity, price)')
        database.execute("insert into sold values ('1', '2024-06-12 10:00:00', 'A', 'Mug', 1, 2)")
    os.utime(path, (MORNING, MORNING))
    shop.define(source={"kind": "sqlite", "path": "shop.db", "table": "sold"}, on_empty="send")
    assert WAITS in shop.export().message
    path.touch()
    assert shop.export().status == "delivered"
