from feeds.base.settings import Json
from feeds.partners.lexer.schemas import EMAIL_PATTERN
from feeds.partners.shop_orders import OrderLines, order_starters, without_absent
from feeds.partners.starter import Columns, Start, Starter

EMAIL = ("email", "e-mail", "email address", "email_address")
FIRST_NAME = ("first_name", "first name", "firstname")
PERSON = {
    "first_name": FIRST_NAME,
    "last_name": ("last_name", "last name", "lastname"),
    "city": ("city",),
    "state": ("state", "province"),
    "postcode": ("postcode", "postal_code", "postalcode", "zip"),
    "country": ("country",),
}
PRODUCT = {
    "name": ("name", "title", "product_name", "product name"),
    "description": ("description",),
    "brand": ("brand", "vendor"),
    "color": ("color", "colour"),
    "size": ("size",),
    "price": ("price",),
    "url": ("url",),
}


def _address(column: str) -> str:
    return f'lower(trim("{column}"))'


def _link(column: str) -> Json:
    """Lexer refuses addresses with an apostrophe or an accent, but takes their hashes."""
    address = _address(column)
    fits = f"regexp_matches({address}, '{EMAIL_PATTERN}')"
    hashed = {"sql": f"sha256({address})", "where": f"not {fits}"}
    return {"fields": {"email": {"sql": address, "where": fits}, "email_sha256": hashed}}


def _purchases(lines: OrderLines) -> Start:
    assert lines.email
    reference = {"fields": {"id": lines.sku, "id_type": {"value": "sku"}}}
    line = {"quantity": lines.quantity, "price_paid": lines.line_total, "product_reference": reference}
    channel = {"sql": f"if({lines.is_in_person}, 'physical', 'ecommerce')"}
    fields = {
        "purchase_id": lines.order,
        "action_at": lines.first_placed,
        "type": channel if lines.is_in_person else {"value": "ecommerce"},
        "currency": lines.currency,
        "link": _link(lines.email),
        "products": {"each": "row", "fields": line},
    }
    return lines.start("purchase", fields, f"{_address(lines.email)} <> ''")


def _found(known: dict[str, tuple[str, ...]], columns: Columns) -> Json:
    return without_absent({name: columns.find(*choices) for name, choices in known.items()})


def _customers(source: str, columns: Columns) -> Start:
    email, fields = columns.find(*EMAIL), _found(PERSON, columns)
    assert email
    document = {"type": "customer_record", "source": source, "where": f"{_address(email)} <> ''"}
    feed = {"window": "all", "documents": [document | {"fields": {"link": _link(email), **fields}}]}
    return Start(feed, columns=dict.fromkeys([email, *fields.values()], "text"))


def _products(source: str, columns: Columns) -> Start:
    fields = _found({"sku": ("sku",), **PRODUCT}, columns)
    types = {column: "decimal" if name == "price" else "text" for name, column in fields.items()}
    ids = {"product_id": columns.find("product_id") or fields["sku"], "product_reference_type": {"value": "sku"}}
    document = {"type": "product", "source": source, "each": fields["sku"], "fields": ids | fields}
    return Start({"window": "all", "documents": [document]}, columns=types)


ANONYMOUS = "Orders with no e-mail address are left out, since Lexer needs to know who bought."
STARTERS = order_starters("purchases", _purchases, ANONYMOUS, needs_email=True) | {
    "customers": Starter(
        "Customers", "Everyone who has an e-mail address, each day.", "customers", [EMAIL, FIRST_NAME], _customers
    ),
    "products": Starter(
        "Products", "The whole catalogue by SKU, each day.", "products", ["sku", PRODUCT["name"], "price"], _products
    ),
}
