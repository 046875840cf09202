"""Which files a day reads."""

import os
import shutil
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

from feeds.base.errors import Invalid
from tests.support.files import parquet
from tests.support.shop import DAY, HEADER, orders

DATED = {"path": "orders/{date:%Y/%m/%d}/*.csv"}


def line(order, at, sku="A"):
    return f"{order},{at},{sku},Mug,1,1.25\n"


def sent(shop, day=DAY):
    shutil.rmtree(shop.outbox, ignore_errors=True)
    run = shop.export(day)
    assert run.status in ("delivered", "held"), run.message
    return {record["order_id"]: [product["sku"] for product in record["products"]] for record in shop.records()}


def write_days(shop, name, days=6):
    for back in reversed(range(days)):
        day = DAY - timedelta(days=back - 2)
        shop.write(orders(2, day, first=100 - back * 10), day.strftime(name))


def test_a_dated_path_reads_the_day_and_looks_at_its_neighbours(shop, parsed):
    write_days(shop, "orders/%Y/%m/%d/a.csv")
    shop.define(source=DATED)
    assert list(sent(shop)) == ["80", "81"]
    assert sorted(name for name, _ in parsed) == [f"orders/2024/06/{day}/a.csv" for day in (12, 13, 14)]


def test_an_order_that_crosses_midnight_goes_once_and_whole(shop):
    shop.write(HEADER + line(1, "2024-06-13 23:59:00"), "orders/2024/06/13/a.csv")
    shop.write(HEADER + line(1, "2024-06-14 00:01:00", "B") + line(2, "2024-06-14 09:00:00"), "orders/2024/06/14/a.csv")
    shop.define(source=DATED)
    assert sent(shop) == {"1": ["A", "B"]}
    assert sent(shop, date(2024, 6, 14)) == {"2": ["A"]}


def test_files_cut_in_another_zone_lose_no_row(shop):
    shop.write(HEADER + line(1, "2024-06-12T23:30:00Z"), "orders/2024/06/12/a.csv")
    shop.write(HEADER + line(2, "2024-06-13T10:00:00Z"), "orders/2024/06/13/a.csv")
    shop.define(source=DATED, document={"day": "at"})
    assert list(sent(shop)) == ["1", "2"]


def test_a_day_waits_for_its_own_file(shop):
    shop.write(orders(1, DAY - timedelta(days=1)), "orders/2024/06/12/a.csv")
    shop.write(orders(1), "orders/2024/06/13/a.csv.part")
    shop.define(source={"path": "orders/{date:%Y/%m/%d}/*"}, on_empty="send")
    run = shop.export()
    assert run.message == "No file in the customer's inbox matches 'orders/2024/06/13/*'."
    assert not shop.files()


def test_history_is_read_once(shop, parsed):
    write_days(shop, "orders/%F.csv")
    shop.define()
    sent(shop, DAY + timedelta(days=2))
    assert len(parsed) == 6
    parsed.clear()
    assert list(sent(shop)) == ["80", "81"]
    assert parsed == [("orders/2024-06-13.csv", 0)]


@pytest.mark.parametrize("ids", [("5", "1", "9"), ("f3a", "c0ffee", "zz")])
def test_an_order_in_files_of_distant_days_goes_once_and_whole(shop, parsed, ids):
    shared, early, late = ids
    shop.write(HEADER + line(shared, "2024-03-01 10:00:00") + line(early, "2024-03-01 11:00:00"), "orders/03.csv")
    shop.write(HEADER + line("4x", "2024-04-01 10:00:00") + line("6x", "2024-04-01 10:00:00"), "orders/04.csv")
    shop.write(HEADER + line(late, "2024-06-13 09:00:00") + line(shared, "2024-06-13 10:00:00", "B"), "orders/06.csv")
    shop.define()
    for _ in ("nothing remembered", "all remembered"):
        parsed.clear()
        assert sent(shop) == {late: ["A"]}
        assert sent(shop, date(2024, 3, 1)) == {shared: ["A", "B"], early: ["A"]}
    assert ("orders/04.csv", 0) not in parsed


def test_what_is_remembered_follows_the_file_and_the_settings(shop):
    shop.write(orders(1), "orders/a.csv")
    path = shop.write(HEADER + line(2, "2024-06-10 10:00:00"), "orders/b.csv")
    shop.write(HEADER + line(3, "2024-06-13T23:30:00Z"), "orders/c.csv")
    shop.define()
    assert list(sent(shop)) == ["1"]
    path.write_text(HEADER + line(2, "2024-06-13 10:00:00"))
    assert list(sent(shop)) == ["1", "2"]
    shop.define(timezone="UTC")
    assert list(sent(shop)) == ["1", "2", "3"]
    for remembered in (shop.home / "cache/shop").iterdir():
        os.truncate(remembered, 9)
    assert list(sent(shop)) == ["1", "2", "3"]


def test_an_old_file_need_not_have_the_new_columns(shop):
    shop.write("order,at\n9,2023-01-01 10:00:00\n", "orders/old.csv")
    shop.write(orders(1), "orders/new.csv")
    shop.define()
    assert list(sent(shop)) == ["1"]


def test_a_day_that_no_file_holds_is_held_as_empty(shop):
    write_days(shop, "orders/%F.csv", days=2)
    shop.define()
    assert shop.export().status == "held"


def year(order_id):
    start = datetime(2024, 6, 1, 10)
    row = {"sku": "A", "name": "Mug", "quantity": 1, "price": Decimal("1.25")}
    return [{"order": order_id(n), "at": start + timedelta(days=n // 2), **row} for n in range(60)]


@pytest.mark.parametrize("order_id", [lambda n: 100 + n, lambda n: f"#{100 + n}"])
def test_parquet_is_read_by_its_statistics(shop, parsed, order_id):
    shop.write(parquet(year(order_id), row_group_size=2), "orders/year.parquet")
    shop.define()
    assert list(sent(shop)) == [str(order_id(24)), str(order_id(25))]
    assert parsed == [("orders/year.parquet", 12)]


def test_an_order_in_distant_row_groups_goes_once_and_whole(shop):
    rows = year(lambda n: {2: 124, 59: 125}.get(n, 100 + n))
    shop.write(parquet(rows, row_group_size=2), "orders/year.parquet")
    shop.define()
    assert sent(shop) == {"125": ["A", "A"]}


def test_a_parquet_row_with_no_day_counts_against_its_file(shop):
    rows = year(lambda n: n)
    rows[0]["at"] = None
    shop.write(parquet(rows, row_group_size=2), "orders/year.parquet")
    shop.define()
    assert "year.parquet, row 1: at is empty" in shop.export().message
    assert shop.export(date(2024, 1, 1)).status == "held"


@pytest.mark.parametrize("path", ["{day}.csv", "{date:%H}.csv", "{date.year}.csv"])
def test_a_path_takes_only_the_date(shop, path):
    with pytest.raises(Invalid, match="date"):
        shop.define(source={"path": path})
