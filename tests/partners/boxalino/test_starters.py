"""Product sheets, as people and shop platforms write them, become all four product docs."""

import csv
import io
from datetime import UTC, datetime
from pathlib import Path

import pytest

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.onboarding import drafts, offering
from feeds.definition.settings import FeedSettings
from feeds.models import Connection, Source
from feeds.partners.boxalino import PARTNER
from feeds.sources.shop import Shop
from tests.support.starters import fitting

SHOP = Shop(kind="shop", language="en", currency="EUR")
SHEETS = Path(__file__).with_name("sheets")
STARTERS = {
    "flat": "product-sheet",
    "shopify": "shopify-products",
    "woocommerce": "woocommerce-products",
    "magento": "magento-products",
}


def sheet(name):
    return (SHEETS / f"{name}.csv").read_text(encoding="utf-8")


@pytest.fixture
def send(store, boxalino):
    """Starts a feed from the first starter that fits, and runs it."""

    def run(text, shop=SHOP, **feed):
        columns = next(csv.reader(io.StringIO(text)))
        start = next(iter(fitting(PARTNER, columns).values())).start("sheet", columns, shop=shop)
        sources = {"sheet": {"kind": "files", "path": "sheet.csv", "columns": start.columns}, **start.sources}
        connection = {"partner": "boxalino", "route": boxalino.route(), "feeds": {"full": start.feed | feed}}
        store.write(text, "sheet.csv")
        store.apply(
            {"customer": "shop", "timezone": "UTC", "sources": sources, "connections": {"boxalino": connection}}
        )
        return store.run()

    return run


@pytest.fixture
def catalogue(send, boxalino):
    def read(text, **options):
        run = send(text, **options)
        assert run.status == "delivered", run.message
        return Catalogue(boxalino.syncs[-1].docs)

    return read


def said(local):
    [one] = local
    return one["value"]


def named(entries):
    return [said(value["value"]) for entry in entries for value in entry["values"]]


class Catalogue:
    """The four docs, which must agree with each other, read back as plain facts."""

    def __init__(self, docs):
        self.docs = docs
        self.groups = {g["internal_id"]: g for p in docs["doc_product"] for g in p["product_line"]["product_groups"]}
        skus = [sku for group in self.groups.values() for sku in group["skus"]]
        self.skus = {sku["internal_id"]: sku for sku in skus}
        self.values = {(value["attribute_name"], value["value_id"]): value for value in docs["doc_attribute_value"]}
        assert len(self.skus) == len(skus) and len(self.groups) == len(docs["doc_product"])
        assert {name for name, _ in self.values} == {attribute["name"] for attribute in docs["doc_attribute"]}
        for sku in self.skus:
            assert all((name, value) in self.values for name, values in self.options(sku).items() for value in values)

    def families(self):
        return {name: [sku["internal_id"] for sku in group["skus"]] for name, group in self.groups.items()}

    def paths(self, product):
        return [self._path(one["value"]) for one in self.groups[product]["categories"][0]["category_ids"]]

    def _path(self, value_id):
        value = self.values["categories", value_id]
        above = [step for parent in value.get("parent_value_ids", []) for step in self._path(parent)]
        return [*above, said(value["value_label"])]

    def options(self, sku):
        return {one["name"]: one["values"] for one in self.skus[sku].get("string_attributes", [])}

    def facts(self, sku):
        """List price, sales price, stock and status."""
        sku = self.skus[sku]
        price = sku["price"][0]
        return (
            said(price["list_price"]),
            said(price["sales_price"]),
            said(sku.get("stock", [{"value": None}])),
            said(sku["status"]),
        )

    def listing(self, product):
        """Title, price, visibility and status."""
        group = self.groups[product]
        price, visibility = group["pricing"][0]["values"], group["visibility"][0]["values"]
        return said(group["title"]), said(price), said(visibility), said(group["status"])

    def sale(self, sku):
        _, sale = self.skus[sku]["price"]
        [period] = sale["periods"]
        return said(sale["sales_price"]), said(period["start_datetime"]), said(period["end_datetime"])


@pytest.mark.parametrize(("name", "starter"), STARTERS.items())
def test_each_sheet_is_offered_its_own_starter_first(name, starter):
    assert next(iter(fitting(PARTNER, sheet(name).splitlines()[0].split(",")))) == starter


@pytest.mark.parametrize(("name", "starter"), STARTERS.items())
def test_the_wizard_saves_a_starters_mapping_whole(store, name, starter):
    store.write(sheet(name), "sheet.csv")
    connection = {"partner": "boxalino", "destination": {"kind": "folder", "path": "out"}}
    sources = {"sheet": {"kind": "files", "path": "sheet.csv"}}
    store.apply({"customer": "shop", "timezone": "UTC", "sources": sources, "connections": {"boxalino": connection}})

    draft = offering.start_feed(
        COMMAND_LINE, store.connection, Source.objects.get(), f"starter:{starter}", None, shop=SHOP
    )
    feed = drafts.save(COMMAND_LINE, draft)

    start = PARTNER.starters[starter].start("sheet", sheet(name).splitlines()[0].split(","), shop=SHOP)
    assert feed.settings.documents == FeedSettings.parse(start.feed).documents


def test_a_flat_sheet_with_variants_and_category_paths(catalogue):
    sent = catalogue(sheet("flat"), shop=SHOP.model_copy(update={"address": "https://shop.example"}))

    assert sent.families() == {"007": ["007"], "TEE": ["TEE-S", "TEE-M"]}
    assert sent.listing("TEE") == ("Linen tee", "29.9", 4, 1)  # the cheaper variant is withdrawn
    assert sent.paths("TEE") == [["Clothes", "Tops"], ["Summer"]]
    assert sent.paths("007") == [["Home", "Pots, pans & mugs"]]
    assert [sent.facts(sku) for sku in sent.skus] == [
        ("1250.5", "999.95", 0, 1),
        ("29.9", "29.9", 4, 1),
        ("19.9", "19.9", 7, 0),
    ]
    assert sent.options("TEE-M") == {"colour": ["Crème"], "size": ["M"]}
    tee = sent.groups["TEE"]
    assert (said(tee["description"]), named(tee["brands"])) == ('Cool, light and "soft".', ["Oakum"])
    assert [said(tee["link"]), *named(tee["images"])] == [
        f"https://shop.example/{path}" for path in ("tee", "img/tee.jpg", "img/tee-back.jpg")
    ]
    assert tee["pricing"][0]["values"] == [{"language": "en", "value": "29.9", "currency": "CHF"}]
    assert [language["language"] for language in sent.docs["doc_language"]] == ["en"]
    trees = {attribute["name"]: attribute["hierarchical"] for attribute in sent.docs["doc_attribute"]}
    assert trees == {"categories": True, "brands": False, "colour": False, "size": False}


def test_a_flat_sheet_with_a_row_for_each_language_and_slashes_in_its_paths(catalogue):
    sent = catalogue("sku,language,name,category,price\nA,de,Tasse,Küche/Tassen,9\nA,fr,Bol,Cuisine/Bols,9\n")

    assert sent.groups["A"]["title"] == [{"language": "de", "value": "Tasse"}, {"language": "fr", "value": "Bol"}]
    assert sent.paths("A") == [["Küche", "Tassen"], ["Cuisine", "Bols"]]
    assert [language["language"] for language in sent.docs["doc_language"]] == ["de", "fr"]


def test_a_sheet_with_times_of_change_also_gives_deltas(send, store, boxalino):
    text = "sku,parent,name,category,updated_at\nA1,A,Mug,Home,{0}\nA2,A,Mug,Home,{1}\nB1,B,Tee,Clothes,{0}\n"
    send(text.format("2024-06-01 09:00", "2024-06-01 09:00"), window="changes")
    store.connection.feeds.update(watermark=datetime(2024, 6, 13, tzinfo=UTC))
    Connection.objects.update(stage="live", went_live_at=datetime(2024, 6, 13, tzinfo=UTC))
    store.write(text.format("2024-06-01 09:00", "2024-06-13 08:05"), "sheet.csv")

    store.run()

    sent = Catalogue(boxalino.syncs[-1].docs)
    assert (boxalino.syncs[-1].mode, sent.families(), len(sent.values)) == ("D", {"A": ["A1", "A2"]}, 2)


@pytest.mark.parametrize(
    ("row", "named_in_message"),
    [
        ("B,,Bowl,Home,on request,yes", "on request"),
        ("B,,Bowl,Home,5,perhaps", "perhaps"),
        ("A,P,Mug,Home,8,yes", "differs"),
        (",P,Bowl,Home,5,yes", "sku_id"),
        (",,Bowl,Home,5,yes", "product"),
        ("B,,,Home,5,yes", "title"),
    ],
)
def test_a_row_that_cannot_be_read_stops_the_full_rather_than_drop_out_of_it(send, boxalino, row, named_in_message):
    run = send(f"sku,parent,name,category,price,active\nA,P,Mug,Home,9,yes\n{row}\n")

    assert run.status == "failed" and named_in_message in run.message
    assert boxalino.calls == []


NEWER_SHOPIFY = {
    "Handle": "URL handle",
    "Body (HTML)": "Description",
    "Published": "Published on online store",
    "Variant SKU": "SKU",
    "Variant Inventory Tracker": "Inventory tracker",
    "Variant Inventory Qty": "Inventory quantity",
    "Variant Price": "Price",
    "Variant Compare At Price": "Compare-at price",
    "Variant Barcode": "Barcode",
    "Image Src": "Product image URL",
    "Variant Image": "Variant image URL",
}


@pytest.mark.parametrize("renamed", [{}, NEWER_SHOPIFY])
def test_shopifys_continuation_rows_and_image_only_rows(catalogue, renamed):
    header, rows = sheet("shopify").split("\n", 1)

    sent = catalogue(",".join(renamed.get(name, name) for name in header.split(",")) + "\n" + rows)

    assert sent.families() == {"mug": ["007"], "tee": ["TEE-S", "tee:Crème:M"]}
    assert (sent.listing("tee"), sent.listing("mug")) == (("Linen tee", "24.9", 4, 1), ("Mug", "9.5", 4, 0))
    assert (sent.paths("tee"), sent.paths("mug")) == ([["Apparel & Accessories", "Clothing"]], [["Kitchen"]])
    assert [sent.facts(sku) for sku in sent.skus] == [
        ("9.5", "9.5", None, 0),
        ("39.9", "29.9", 4, 1),
        ("24.9", "24.9", 0, 1),
    ]
    assert (sent.options("tee:Crème:M"), sent.options("007")) == ({"colour": ["Crème"], "size__eu_": ["M"]}, {})
    tee, small = sent.groups["tee"], sent.skus["TEE-S"]
    assert named(tee["images"]) == [f"https://cdn.example/tee-{number}.jpg" for number in (1, 2, 3)]
    assert [tag["value"] for tag in tee["tags"]] == ["summer", "linen"]
    assert (said(tee["description"]), said(tee["link"])) == ("<p>Cool,\nlight.</p>", "/products/tee")
    assert (small["ean"], named(small["images"])) == ("0012345678905", ["https://cdn.example/tee-s.jpg"])


def test_woocommerces_variations_and_lists_inside_a_cell(catalogue):
    sent = catalogue(sheet("woocommerce"))

    assert sent.families() == {"007": ["007"], "CAP": ["CAP-1"], "id:10": ["TEE-S", "id:13"]}
    assert (sent.listing("id:10"), sent.listing("007")) == (("Linen tee", "24.9", 2, 1), ("Mug", "9.5", 1, 0))
    assert sent.paths("id:10") == [["Clothes", "Tops"], ["Summer, sun"]]
    assert (sent.facts("TEE-S"), sent.facts("id:13")) == (("29.9", "24.9", 9, 1), ("19.9", "19.9", -2, 0))
    assert sent.options("TEE-S") == {"size": ["S"], "colour": ["Crème", "Red, dark"]}
    assert sent.sale("007") == ("7.5", "2024-06-01 00:00:00", "2024-06-30 23:59:59")
    assert said(sent.groups["id:10"]["description"]) == "- Cool\nand light"
    assert named(sent.groups["id:10"]["images"])[:2] == [f"https://shop.example/tee-{n}.jpg" for n in (1, 2)]


def test_magentos_variants_inside_a_cell_store_views_and_continuation_rows(catalogue):
    sent = catalogue(sheet("magento"))

    assert sent.families() == {"007": ["007"], "SET": ["SET"], "TEE": ["TEE-S", "TEE-M"]}
    assert sent.skus["TEE-S"]["additional_product_groups"] == [{"product_group": "SET"}]
    assert (sent.listing("TEE"), sent.listing("007")) == (("Linen tee", "24.9", 4, 1), ("Mug", "9.5", 3, 1))
    assert sent.paths("TEE") == [["Default Category", "Clothes", "Tops"], ["Default Category", "Sun/sea, sand"]]
    assert sent.paths("007") == [["Default Category", "Kitchen"], ["Default Category", "Gifts"]]
    assert (sent.facts("TEE-S"), sent.facts("TEE-M")) == (("29.9", "24.9", 4, 1), ("19.9", "19.9", 0, 0))
    assert sent.options("TEE-M") == {"color": ["Red, dark"], "size": ["M"]}  # and never the cost
    assert [sent.skus[sku]["individually_visible"] for sku in ("TEE-S", "TEE-M")] == [False, True]
    assert sent.sale("007") == ("7.5", "2024-06-13 00:00:00", "2024-06-30 23:59:59")
    assert named(sent.groups["TEE"]["brands"]) == ["Oakum"]
    assert named(sent.groups["007"]["images"]) == ["/media/catalog/product/m/u/mug.jpg"]


def test_an_order_export_becomes_doc_order(send, boxalino):
    header = "order_id,order_date,status,item_name,item_sku,item_quantity,item_total\n"
    rows = ["7,2024-06-01 10:00,completed,Mug,007,2,19", "7,2024-06-01 10:00,completed,Tee,TEE-S,1,29.90"]

    send(header + "\n".join([*rows, "8,2024-06-01 11:00,cancelled,Mug,007,1,9.50"]))

    [order] = boxalino.syncs[0].docs["doc_order"]
    assert (order["creation"], str(order["total_crncy_amt"])) == ("2024-06-01 10:00:00", "48.9")
    assert [(line["sku_id"], line["quantity"]) for line in order["products"]] == [("007", 2), ("TEE-S", 1)]
