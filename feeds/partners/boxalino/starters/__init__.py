"""Starters for Boxalino's catalogue: what each kind of product sheet calls its columns."""

from feeds.partners.boxalino.starters.orders import ORDER_STARTERS
from feeds.partners.boxalino.starters.sheet import Sheet
from feeds.partners.starter import Starter


def _spellings(*names: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.replace(" ", gap) for name in names for gap in (" ", "_", "")))


SHOPIFY = Sheet(
    "shopify.sql",
    {
        "handle": ("Handle", "URL handle"),
        "title": ("Title",),
        "description": ("Body (HTML)", "Description"),
        "brand": ("Vendor",),
        "category": ("Product Category",),
        "product_type": ("Type",),
        "tags": ("Tags",),
        "published": ("Published", "Published on online store"),
        "state": ("Status",),
        "code": ("Variant SKU", "SKU"),
        "barcode": ("Variant Barcode", "Barcode"),
        "price": ("Variant Price", "Price"),
        "compare_at": ("Variant Compare At Price", "Compare-at price"),
        "tracker": ("Variant Inventory Tracker", "Inventory tracker"),
        "stock": ("Variant Inventory Qty", "Inventory quantity"),
        "image": ("Image Src", "Product image URL"),
        "variant_image": ("Variant Image", "Variant image URL"),
    },
    {"price": "decimal", "compare_at": "decimal", "stock": "integer"},
    r"Option(\d) Name",
    ["Option{} Value"],
)
WOOCOMMERCE = Sheet(
    "woocommerce.sql",
    {
        "id": ("ID",),
        "product_type": ("Type",),
        "sku": ("SKU",),
        "ean": ("GTIN, UPC, EAN, or ISBN",),
        "name": ("Name",),
        "published": ("Published",),
        "shown_in": ("Visibility in catalog", "Visibility in catalogue"),
        "short_description": ("Short description",),
        "description": ("Description",),
        "stock": ("Stock",),
        "price": ("Regular price",),
        "sale_price": ("Sale price",),
        "sale_from": ("Date sale price starts",),
        "sale_to": ("Date sale price ends",),
        "category": ("Categories",),
        "tags": ("Tags",),
        "images": ("Images",),
        "parent": ("Parent",),
        "brand": ("Brands",),
        "external_url": ("External URL",),
    },
    {"price": "decimal", "sale_price": "decimal", "sale_from": "datetime", "sale_to": "datetime"},
    r"Attribute (\d+) name",
    ["Attribute {} value(s)"],
)
MAGENTO = Sheet(
    "magento.sql",
    {
        "sku": ("sku",),
        "store": ("store_view_code",),
        "category": ("categories",),
        "name": ("name",),
        "description": ("description",),
        "short_description": ("short_description",),
        "online": ("product_online",),
        "shown_in": ("visibility",),
        "price": ("price",),
        "sale_price": ("special_price",),
        "sale_from": ("special_price_from_date",),
        "sale_to": ("special_price_to_date",),
        "url_key": ("url_key",),
        "image": ("base_image",),
        "more_images": ("additional_images",),
        "brand": ("manufacturer",),
        "further": ("additional_attributes",),
        "stock": ("qty",),
        "variations": ("configurable_variations",),
    },
    {"price": "decimal", "sale_price": "decimal", "sale_from": "date", "sale_to": "date", "stock": "decimal"},
)
FLAT = Sheet(
    "flat.sql",
    {
        "sku": _spellings("sku", "variant sku", "variant id", "stock code", "article number", "id", "product id"),
        "parent": _spellings("parent sku", "parent id", "parent", "item group id", "group id", "product id", "model"),
        "name": _spellings("name", "title", "product name", "product title"),
        "description": _spellings("description", "long description"),
        "short_description": _spellings("short description", "summary"),
        "brand": _spellings("brand", "manufacturer", "vendor"),
        "category": _spellings("category path", "category paths", "categories", "category", "product type"),
        "tags": _spellings("tags"),
        "link": _spellings("url", "link", "product url"),
        "images": _spellings("images", "image", "image url", "image link"),
        "ean": _spellings("ean", "gtin", "barcode"),
        "price": _spellings("price", "regular price", "unit price"),
        "list_price": _spellings("list price", "compare at price"),
        "sale_price": _spellings("sale price", "sales price", "special price"),
        "stock": _spellings("stock", "stock quantity", "qty", "inventory"),
        "state": _spellings("active", "is active", "status", "enabled"),
        "language": _spellings("language", "lang"),
        "currency": _spellings("currency"),
        "changed": _spellings("updated at", "last update", "last modified", "modified at", "changed at"),
    },
    {"price": "decimal", "list_price": "decimal", "sale_price": "decimal", "stock": "integer", "changed": "datetime"},
    r"Option ?_?(\d)[ _]Name",
    ["Option{} Value", "option{}_value", "Option {} Value", "option_{}_value"],
    ("colour", "color", "size", "material", "variant"),
)


def _starter(title: str, what: str, sheet: Sheet, *needs: str, asks: tuple[str, ...] = ()) -> Starter:
    description = f"The whole catalogue each day, with its categories, brands and options. {what}"
    needed, asked = ([tuple(sheet.names[name]) for name in names] for names in (needs, asks))
    return Starter(title, description, "products", needed, sheet.start, asked, needs_shop=True)


STARTERS = ORDER_STARTERS | {
    "shopify-products": _starter(
        "Shopify product export",
        "Each handle is a product, and each variant a SKU.",
        SHOPIFY,
        "handle",
        "title",
        "price",
    ),
    "woocommerce-products": _starter(
        "WooCommerce product export",
        "Variations are the SKUs of their parent.",
        WOOCOMMERCE,
        *("product_type", "name", "price", "parent"),
    ),
    "magento-products": _starter(
        "Magento product export",
        "A configurable product's variations are its SKUs. Store views' own texts are left out.",
        MAGENTO,
        *("sku", "store", "name", "price"),
    ),
    "product-sheet": _starter(
        "Product sheet",
        "Each row is a SKU, rows with one parent are one product, and categories are paths like Home > Kitchen.",
        FLAT,
        *("sku", "name", "category"),
        asks=("sku", "name", "category", "price", "parent", "brand", "description", "link", "images", "stock"),
    ),
}
