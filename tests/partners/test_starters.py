from datetime import date
from decimal import Decimal
from hashlib import sha256

import pytest

from feeds.partners import PARTNERS
from tests.support.shop import parse_lines
from tests.support.starters import fitting

SHOPIFY = """\
Name,Email,Financial Status,Currency,Subtotal,Discount Amount,Created at,Lineitem quantity,Lineitem name,\
Lineitem price,Lineitem sku,Cancelled at,Vendor,Source,Lineitem discount
#1003,Ann@Example.com,paid,GBP,20.00,10.00,2024-06-13 23:30:00 +0100,1,Mug,10.00,007,,Kiln,web,0.00
#1003,Ann@Example.com,,,,,2024-06-13 23:30:00 +0100,1,Bowl,10.00,B,,Kiln,,0.00
#1003,,,,,,,2,Cup,5.00,C,,Oak,,0.00
#1002,bo@example.com,voided,GBP,9.00,0.00,2024-06-13 12:00:00 +0100,1,Mug,4.00,007,2024-06-13 13:00 +0100,Kiln,web,0.00
#1002,bo@example.com,,,,,2024-06-13 12:00:00 +0100,1,Cup,5.00,C,,Oak,,0.00
#1001,o'neil@example.com,paid,GBP,18.50,1.50,2024-06-13 00:10:00 +0100,2,Mug,10.00,007,,Kiln,pos,1.50
#1000,,paid,GBP,0.00,0.00,2024-06-13 09:00:00 +0100,1,Sample,0.00,S,,Kiln,pos,0.00
#0999,cy@example.com,paid,GBP,5.00,0.00,2024-06-12 23:59:00 +0100,1,Cup,5.00,C,,Oak,web,0.00
"""
WOOCOMMERCE = """\
order_id,order_date,status,order_currency,billing_email,item_name,item_sku,item_quantity,item_total
41,2024-06-13 09:00:00,completed,GBP,ann@example.com,Mug,007,2,17.90
41,2024-06-13 09:00:00,completed,GBP,ann@example.com,Cup,C,1,5.00
42,2024-06-13 10:00:00,wc-failed,GBP,bo@example.com,Mug,007,1,8.95
"""
MAGENTO = """\
increment_id,state,customer_email,order_currency_code,created_at,parent_item_id,sku,name,qty_ordered,row_total,\
discount_amount
41,complete,ann@example.com,GBP,2024-06-13 08:00:00,NULL,007,Mug,2.0000,19.9000,2.0000
41,complete,ann@example.com,GBP,2024-06-13 08:00:00,7,007,Mug (blue),2.0000,0.0000,0.0000
41,complete,ann@example.com,GBP,2024-06-13 08:00:00,,C,Cup,1.0000,5.0000,
42,canceled,bo@example.com,GBP,2024-06-13 09:00:00,,007,Mug,1.0000,8.9500,0.0000
43,complete,cy@example.com,GBP,2024-06-13 23:30:00,,007,Mug,1.0000,8.9500,0.0000
"""


@pytest.fixture
def started(shop):
    """The records that the one starter that fits a file delivers."""

    def started(partner, content):
        shop.write(content)
        columns = content.partition("\n")[0].split(",")
        [starter] = fitting(PARTNERS[partner], columns).values()
        start = starter.start("my-export", columns)
        sources = {"my-export": {"kind": "files", "path": "orders/*", "columns": start.columns}} | start.sources
        destination = None if partner == "segmentstream" else {"kind": "folder", "path": "out"}
        connection = {"partner": partner, "destination": destination, "feeds": {starter.feed: start.feed}}
        shop.apply(
            {"customer": "shop", "timezone": "Europe/London", "sources": sources, "connections": {"p": connection}}
        )
        run = shop.export(feed=f"p/{starter.feed}")
        assert run.status == "delivered", run.message
        return parse_lines((shop.home / "archive" / run.results.get().files.get().archive_path).read_bytes())

    return started


def test_shopify_orders_reach_eram_with_discounts_spread_to_the_cent(started):
    sales = {sale["order_id"]: sale for sale in started("eram", SHOPIFY)}

    assert {name: [str(line["revenue"]) for line in sale["products"]] for name, sale in sales.items()} == {
        "#1003": ["6.67", "6.66", "6.67"],
        "#1001": ["18.5"],
        "#1000": ["0"],
    }
    assert sales["#1001"] == {
        "order_id": "#1001",
        "created_at": "2024-06-12T23:10:00Z",
        "products": [{"name": "Mug", "sku": "007", "quantity": 2, "revenue": Decimal("18.5"), "brand": "Kiln"}],
    }


@pytest.mark.parametrize("spoilt", [("GBP,20.00,", "GBP,,"), ("Bowl,10.00", "Bowl,")], ids=["subtotal", "price"])
def test_a_shopify_order_that_lacks_an_amount_is_rejected_not_guessed(started, spoilt):
    with pytest.raises(AssertionError, match=r"1 of 3 orders was rejected.*revenue is required"):
        started("eram", SHOPIFY.replace(*spoilt))


def test_shopify_orders_reach_lexer_with_a_link_that_it_takes(started):
    purchases = {one["purchase_id"]: one for one in started("lexer", SHOPIFY)}

    assert {name: (one["link"], one["type"], len(one["products"])) for name, one in purchases.items()} == {
        "#1003": ({"email": "ann@example.com"}, "ecommerce", 3),
        "#1001": ({"email_sha256": sha256(b"o'neil@example.com").hexdigest()}, "physical", 1),
    }


def test_shopify_orders_reach_segmentstream_with_their_subtotals(started):
    assert {one["orderId"]: one["total"] for one in started("segmentstream", SHOPIFY)} == {
        "#1003": 20,
        "#1001": Decimal("18.5"),
        "#1000": 0,
    }


@pytest.mark.parametrize("export", [WOOCOMMERCE, MAGENTO], ids=["woocommerce", "magento"])
def test_the_same_order_gives_the_same_records_from_either_platform(started, export):
    assert started("eram", export) == [
        {
            "order_id": "41",
            "created_at": "2024-06-13T08:00:00Z",
            "products": [
                {"name": "Mug", "sku": "007", "quantity": 2, "revenue": Decimal("17.9")},
                {"name": "Cup", "sku": "C", "quantity": 1, "revenue": 5},
            ],
        }
    ]


@pytest.mark.parametrize("export", [WOOCOMMERCE, MAGENTO], ids=["woocommerce", "magento"])
def test_either_platform_reaches_lexer(started, export):
    [purchase] = started("lexer", export)
    assert (purchase["link"], purchase["currency"]) == ({"email": "ann@example.com"}, "GBP")
    assert purchase["products"][0] == {
        "quantity": 2,
        "price_paid": Decimal("17.9"),
        "product_reference": {"id": "007", "id_type": "sku"},
    }


@pytest.mark.parametrize(
    ("partner", "content", "expected"),
    [
        (
            "eram",
            "Timestamp,Page Path\n2024-06-13 00:30,/a\n2024-06-13 10:00,/a\n2024-06-14 10:00,/a\n",
            {"date": "2024-06-13", "url": "/a", "views": 2},
        ),
        (
            "eram",
            "day,query,searches\n2024-06-13,mug,3\n2024-06-13,mug,4\n",
            {"date": "2024-06-13", "term": "mug", "searches": 7},
        ),
        (
            "lexer",
            "Email,First Name,Zip\n A@b.co ,Ann,01234\n,Bo,\n",
            {"link": {"email": "a@b.co"}, "first_name": "Ann", "postcode": "01234"},
        ),
        (
            "lexer",
            "SKU,Title,Price\n007,Mug,9\n",
            {"product_id": "007", "product_reference_type": "sku", "sku": "007", "name": "Mug", "price": 9},
        ),
    ],
)
def test_plain_sheets(started, partner, content, expected):
    assert started(partner, content) == [expected]


def test_magentos_order_grid_has_no_lines_so_nothing_is_offered_for_it():
    grid = ["ID", "Purchase Point", "Purchase Date", "Grand Total (Purchased)", "Status", "Customer Email", "Subtotal"]
    assert not fitting(PARTNERS["eram"], grid) and not fitting(PARTNERS["lexer"], grid)


@pytest.mark.parametrize(
    "spoilt", [("Cup,5.00,C,,Oak,web", "Cup,five,C,,Oak,web"), ("GBP,5.00", "GBP,n/a")], ids=["price", "subtotal"]
)
def test_an_unreadable_shopify_value_fails_only_its_own_day(started, shop, spoilt):
    assert [sale["order_id"] for sale in started("eram", SHOPIFY.replace(*spoilt))] == ["#1003", "#1001", "#1000"]

    run = shop.export(date(2024, 6, 12), feed="p/sales")
    assert run.status == "failed" and "orders.csv, row 9" in run.message


def test_an_unreadable_shopify_line_rejects_its_whole_order(started):
    with pytest.raises(AssertionError, match=r"1 of 3 orders was rejected.*row 3.*ten"):
        started("eram", SHOPIFY.replace("Bowl,10.00", "Bowl,ten"))
