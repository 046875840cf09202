"""The Boxalino connections of the example definitions, as they are written."""

import csv
import re
import shutil
import sqlite3
from contextlib import closing
from decimal import Decimal

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring import configure, stages
from feeds.actions.lookup import find_connection
from feeds.definition.file import DefinitionFile
from tests.support.servers import shared
from tests.support.shop import Shop


def apply(example):
    configure.apply_definition(COMMAND_LINE, DefinitionFile(shared(f"examples/{example}"), {}).read())


def test_the_gift_shops_orders_go_as_one_full(home):
    shop, data = Shop(home, "giftshop"), shared("data/retail/uci-online-retail")
    shutil.copytree(data, shop.inbox / "orders", copy_function=shutil.copyfile)
    apply("more-partners.yaml")

    run = shop.export(feed="boxalino/orders")

    assert list(shop.files("boxalino")) == [f"doc_order_F_{run.started_at:%Y%m%d%H%M%S}.json"]
    rows = [row for path in data.glob("*.csv") for row in csv.DictReader(path.read_text().splitlines())]
    orders = shop.records("boxalino")
    assert sorted(order["internal_id"] for order in orders) == sorted({row["InvoiceNo"] for row in rows})
    total = sum(int(row["Quantity"]) * Decimal(row["UnitPrice"]) for row in rows)
    assert sum(order["total_crncy_amt"] for order in orders) == total


def test_chinooks_orders_go_as_a_full_and_then_as_deltas(store):
    shop = Shop(store.home, "chinook")
    path = shop.write(shared("data/retail/chinook/Chinook_Sqlite.sqlite").read_bytes(), "Chinook_Sqlite.sqlite")
    store.later(5 * 365 * 24 * 60)  # past its last invoice
    apply("chinook.yaml")

    def export():
        store.later(15)
        return shop.export(feed="boxalino/new-orders")

    export()
    stages.go_live(COMMAND_LINE, find_connection("chinook/boxalino"), "Boxalino's support desk")
    assert (export().records, export().status) == (412, "skipped")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("update Invoice set InvoiceDate = '2029-06-12 02:40:00' where InvoiceId = 2")
    export()

    assert [re.sub(r"\d{14}", "", name) for name in shop.files("boxalino")] == [
        f"doc_order_{mode}_.json" for mode in "DFF"
    ]
    changed = shop.records("boxalino")[0]
    assert (changed["internal_id"], changed["creation"], len(changed["products"])) == ("2", "2029-06-12 08:40:00", 4)
