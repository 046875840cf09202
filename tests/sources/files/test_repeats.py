"""A file that is sent twice must not double revenue."""

import json
import os
from datetime import timedelta
from decimal import Decimal

import pytest

from feeds.base.errors import Invalid
from tests.support.shop import DAY, HEADER, SOURCE, definition, orders

NEWEST = {"repeats": "newest_wins", "key": ["order"]}


def revenue(shop):
    return sum(product["revenue"] for record in shop.records() for product in record["products"])


def write_in_turn(shop, **files):
    for age, (name, content) in enumerate(files.items(), 1):
        os.utime(shop.write(content, f"orders/{name}.csv"), (age, age))


@pytest.mark.parametrize("day", [{"column": "at", "take": "min"}, {"sql": '"at"::date'}])
def test_a_file_sent_twice_holds_the_day_until_it_is_released(shop, day):
    write_in_turn(shop, a=orders(3), b=orders(4).replace(",", ";").replace("1.25", "1,25"))
    shop.define(document={"day": day})
    run = shop.export()
    assert (run.status, run.message) == ("held", "orders/b.csv repeats 3 rows of orders/a.csv.")
    assert not shop.files()
    assert shop.export(release=True).status == "delivered"


def test_it_holds_no_other_day(shop):
    before = orders(2, DAY - timedelta(days=1), first=10)
    write_in_turn(shop, a=before + orders(1).removeprefix(HEADER), b=before + orders(1, first=2).removeprefix(HEADER))
    shop.define()
    assert shop.export().status == "delivered"
    assert shop.export(DAY - timedelta(days=1)).status == "held"


def test_a_repeated_later_line_holds_the_day_of_its_order(shop):
    later = orders(1, DAY + timedelta(days=3))
    write_in_turn(shop, a=orders(1), b=later, c=later)
    shop.define()
    assert shop.export().status == "held"


def test_identical_rows_in_one_file_are_real(shop):
    write_in_turn(shop, a=orders(1) + orders(1).removeprefix(HEADER), b=orders(1, first=2))
    for source in ({}, NEWEST):
        shop.define(source=source)
        assert shop.export().status == "delivered"
        assert revenue(shop) == Decimal("7.5")


def test_rows_that_differ_in_a_column_that_is_not_read_are_no_repeats(inbox):
    from feeds.engine.rows import Request
    from tests.support.files import ZONE

    inbox.write("sku,brand\nA,Acme\n", "a.csv")
    inbox.write("sku,brand\nB,Acme\n", "b.csv")
    with inbox.source() as (_, session):
        assert sum(map(len, session.reader("rows")(Request(("brand",), ZONE)))) == 2
        assert not session.remarks


def test_the_newest_wins_and_what_it_replaces_is_counted(shop):
    corrected = orders(2, first=2).replace("1.25", "2.00")
    write_in_turn(shop, z=orders(4), a=corrected, moved=orders(1, DAY + timedelta(days=9), first=4))
    shop.define(source=NEWEST)
    run = shop.export()
    assert (run.status, revenue(shop)) == ("delivered", Decimal("10.5"))
    tally = run.results.get().tally
    assert (tally.read, tally.delivered, tally.filtered, tally.outside) == (7, 3, 3, 1)
    assert "Left out 3 rows of orders/z.csv, which newer files replace." in [event.text for event in run.events.all()]


@pytest.mark.parametrize(("repeats", "expected"), [("newest_file_only", "5"), ("keep", "12.5")])
def test_other_rules(shop, repeats, expected):
    write_in_turn(shop, z=orders(3), a=orders(2))
    shop.define(source={"repeats": repeats})
    assert (shop.export().status, revenue(shop)) == ("delivered", Decimal(expected))


def test_the_newest_needs_a_key(shop):
    with pytest.raises(Invalid, match="needs a `key`"):
        shop.define(source={"repeats": "newest_wins"})


@pytest.mark.parametrize("sql", ["from sent", "select distinct * from sent"])
def test_what_the_newest_replaces_behind_a_query_is_counted(shop, sql):
    write_in_turn(shop, a=orders(3), b=orders(2))
    shop.apply(definition() | {"sources": {"sent": SOURCE | NEWEST, "orders": {"kind": "query", "sql": sql}}})
    tally = shop.export().results.get().tally
    assert (tally.read, tally.delivered, tally.filtered) == (5, 3, 2)


def test_records_that_go_as_they_are_hold_the_day_too(shop):
    products = [{"name": "Mug", "sku": "A", "quantity": 1, "revenue": 2}]
    line = json.dumps({"order_id": "1", "created_at": "2024-06-13T10:00:00Z", "products": products}) + "\n"
    shop.write(line, "orders/a.jsonl")
    shop.write(line, "orders/b.jsonl")
    shop.define(source={"columns": {}}, documents=[{"type": "sales", "source": "orders", "day": "created_at"}])
    run = shop.export()
    assert (run.status, run.message) == ("held", "orders/b.jsonl repeats 1 row of orders/a.jsonl.")
