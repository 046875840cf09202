"""The table browser and the join builder."""

import re
import sqlite3
from contextlib import closing
from html import unescape

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from feeds.models import Source
from feeds.sources.query.joins import Place, propose_pair
from tests.support.databases import empty_database
from tests.support.pages import check_page
from tests.support.reading import read

HEADS = "id,placed,note\n1,2024-06-13,a\n2,2024-06-13,b\n3,2024-06-14,c\n"
LINES = "order_id,sku,size,note\n1,A,S,x\n1,B,S,\n2,A,M,\n2,Z,S,\n9,A,S,\n"
PRODUCTS = "SKU,size,name\nA,S,Small mug\nA,M,Big mug\nB,S,Cup\n"
FILES = {name: {"kind": "files", "path": f"{name}.csv"} for name in ("orders", "lines", "products")}
FILES["orders"] |= {"columns": {"id": "integer"}}
CHOICES = {"first": "orders", "join1": "lines", "join2": "products"}
BY_SIZE = {"products-left1": "lines:size", "products-right1": "products:size"}


@pytest.fixture
def stocked(shop):
    for name, text in zip(FILES, (HEADS, LINES, PRODUCTS), strict=True):
        shop.write(text, f"{name}.csv")
    shop.apply({"customer": "shop", "timezone": "Europe/London", "sources": FILES})
    return shop


def words(response):
    return " ".join(unescape(re.sub(r"<[^>]+>", "", response.text)).split())


def test_the_report_tells_lines_from_multiplied_and_dropped_rows(stocked, sign_in):
    client, address = sign_in("staff"), reverse("join_report", args=[stocked.customer.pk])
    report = words(client.get(address, CHOICES | {"lines-unmatched": "drop"}))
    assert "With lines: 3 rows become 4 One to many" in report
    assert "Drops rows 1 row has no match in lines, and will be left out. Such as 3" in report
    assert "1 row of lines matches nothing, and will be left out. Such as 9" in report
    assert "With products: 4 rows become 6 Multiplies rows 2 rows match more than one row of products" in report
    assert "No match 1 row has no match in products, and will be kept with its columns empty. Such as Z" in report
    assert "Multiplies" not in words(client.get(address, CHOICES | BY_SIZE))


def test_a_saved_join_gives_the_rows_that_were_counted(stocked, sign_in):
    address = reverse("new_join", args=[stocked.customer.pk], query=CHOICES | BY_SIZE)
    assert sign_in("staff").post(address, {"name": "sold"}).status_code == 302
    assert Source.objects.get(name="sold").declared["lookups"] == ["products"]
    assert read(Source.objects.get(name="sold").declared, ["id", "note", "lines_note", "name"], others=FILES) == [
        (1, "a", "x", "Small mug"),
        (1, "a", None, "Cup"),
        (2, "b", None, "Big mug"),
        (2, "b", None, None),
        (3, "c", None, None),
    ]


@pytest.mark.parametrize(
    ("earlier", "added", "expected"),
    [
        ("invoices InvoiceId CustomerId", "lines InvoiceLineId InvoiceId", ("InvoiceId", "InvoiceId")),
        ("lines id order_id product_id", "shop_products id name", ("product_id", "id")),
        ("orders id shop_id", "lines id shop_id order_id", ("id", "order_id")),
        ("orders id name", "tracks id name", None),
    ],
)
def test_the_columns_to_match_are_proposed(earlier, added, expected):
    sides = [[Place(side.split()[0], column) for column in side.split()[1:]] for side in (earlier, added)]
    pair = propose_pair(*sides)
    assert (pair and tuple(place.column for place in pair)) == expected


def test_a_stored_password_is_used_only_at_its_own_address(stocked, sign_in, request):
    with empty_database("postgresql", request) as database:
        for table in ("orders", "Order Lines"):
            database.create(table, {"total": "decimal"})
        stocked.apply({"customer": "shop", "sources": {"db": database.source("orders", password="hush-hush")}})
        client, source = sign_in("staff"), Source.objects.get(name="db")
        form = {f"source-{key}": value for key, value in source.declared.items() if key != "password"}
        form |= {"kind": "postgresql", "source-tls": "auto", "source-timeout": "30m", "source-max_runs": 4}
        address = reverse("browse_saved", args=[source.pk])
        assert "totalnumeric(26,6)decimal" in words(client.post(address, form | {"choose": "Order Lines"}))
        assert "Enter this again" in words(client.post(address, form | {"source-host": "localhost"}))
        client.post(reverse("add_table", args=[source.pk]), {"add": "Order Lines"})
    added = Source.objects.get(name="order-lines").settings_with_secrets()
    assert (added.table, added.secrets()) == ("Order Lines", {"password": "hush-hush"})


def test_browsing_for_a_table_and_joining_it_in_a_browser(stocked, browser):
    with closing(sqlite3.connect(stocked.inbox / "shop.sqlite")) as database:
        database.executescript("create table Stock (sku text, shelf integer); create view Low as select * from Stock")
        database.executescript("insert into Stock values ('A', 1), ('A', 2), ('B', 3)")
    page = browser("staff")
    page.goto(reverse("new_source", args=[stocked.customer.pk]))
    page.get_by_role("link", name="SQLite", exact=True).click()
    page.get_by_label("Name", exact=True).fill("stock")
    page.get_by_label("Path").fill("shop.sqlite")
    page.get_by_role("button", name="Browse the tables").click()
    page.get_by_role("button", name="Stock").click()
    page.get_by_role("cell", name="shelf").wait_for()
    expect(page.get_by_label("Table", exact=True)).to_have_value("Stock")
    check_page(page)
    page.get_by_role("button", name="Save and read it").click()
    page.get_by_text("3 rows, 2 columns").wait_for()

    page.goto(reverse("new_source", args=[stocked.customer.pk]))
    page.get_by_role("link", name="Join other sources").click()
    page.get_by_label("Start with each row of").select_option("orders")
    page.get_by_label("Add the columns of").select_option("lines")
    page.get_by_text("One to many").wait_for()
    page.get_by_label("Add the columns of").last.select_option("stock")
    page.get_by_text("Multiplies rows").wait_for()
    check_page(page)
    page.get_by_role("button", name="Save and read it").click()
    page.get_by_text("7 rows, 8 columns").wait_for()
