"""Shop platforms' order exports, each read as order lines that any partner's starter can map."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from feeds.base.settings import Json
from feeds.partners.starter import Columns, Start, Starter


@dataclass(frozen=True)
class OrderLines:
    """Where an order's facts are. Each is a column, unless it says otherwise."""

    source: str
    order: str
    placed: Json  # a column or an expression, as a mapping writes it
    name: str
    sku: str
    quantity: str
    line_total: Json
    is_sale: str  # an expression
    types: dict[str, str]
    email: str | None = None
    currency: str | None = None
    status: str | None = None
    brand: str | None = None
    is_in_person: str | None = None  # an expression
    helpers: dict[str, Json] = field(default_factory=dict)

    @property
    def first_placed(self) -> Json:
        return self.placed | {"take": "min"}

    def start(self, record_type: str, fields: Json, also_where: str = "") -> Start:
        where = f"{self.is_sale} and {also_where}" if also_where else self.is_sale
        origin = {"type": record_type, "source": self.source, "day": self.first_placed}
        document = origin | {"where": where, "each": self.order, "fields": without_absent(fields)}
        return Start({"documents": [document]}, self.helpers, self.types)


@dataclass(frozen=True)
class Export:
    title: str
    assumes: str
    needs: Sequence[str]
    email: str  # the column, for partners that need it
    read: Callable[[str, Columns], OrderLines]


def without_absent(fields: Json) -> Json:
    return {name: node for name, node in fields.items() if node is not None}


# Shopify writes an order's own facts on its first line only, and does not spread discount codes over the lines.
# Each line gets its share of the Subtotal. Rounding the running total makes the shares add up to the cent.
# It is one SELECT whose windows keep to one order, so that an unreadable value spoils only its own.
SHOPIFY_LINES = """\
select "Name" as order_name, min("Created at") over whole as placed, max("Cancelled at") over whole as cancelled,{more}
  "Lineitem name" as product, "Lineitem sku" as sku, "Lineitem quantity" as quantity,
  "Lineitem quantity" * "Lineitem price" - {discount} as listed,
  sum(listed) over whole as all_listed, sum(listed) over (partition by "Name" order by rowid) as so_far,
  max("Subtotal") over whole as charged,
  if(listed is null or charged = all_listed or all_listed = 0, listed,
    if(so_far = all_listed, charged, round(charged * so_far / all_listed, 2)::decimal(18, 2))
    - if(so_far - listed = all_listed, charged, round(charged * (so_far - listed) / all_listed, 2)::decimal(18, 2))
  ) as line_total
from "{source}" window whole as (partition by "Name")
"""
SHOPIFY_ORDER_FACTS = {
    "Email": "buyer",
    "Currency": "order_currency",
    "Financial Status": "status",
    "Source": "channel",
}


def _shopify(source: str, columns: Columns) -> OrderLines:
    facts = {column: name for column, name in SHOPIFY_ORDER_FACTS.items() if column in columns}
    has_vendor, helper = "Vendor" in columns, f"{source[:50]}-order-lines"
    sql = SHOPIFY_LINES.format(
        source=source,
        discount='coalesce("Lineitem discount", 0)' if "Lineitem discount" in columns else "0",
        more="".join(f'\n  max("{column}") over whole as {name},' for column, name in facts.items())
        + ' "Vendor" as vendor,' * has_vendor,
    )
    types = {"Name": "text", "Created at": "datetime", "Lineitem quantity": "integer", "Lineitem sku": "text"}
    money = [name for name in ("Lineitem price", "Lineitem discount", "Subtotal") if name in columns]
    return OrderLines(
        helper,
        order="order_name",
        placed={"column": "placed"},
        name="product",
        sku="sku",
        quantity="quantity",
        line_total={"column": "line_total"},
        is_sale="cancelled is null",
        types=types | dict.fromkeys(money, "decimal"),
        email=facts.get("Email"),
        currency=facts.get("Currency"),
        status=facts.get("Financial Status"),
        brand="vendor" if has_vendor else None,
        is_in_person="channel = 'pos'" if "Source" in facts else None,
        helpers={helper: {"kind": "query", "sql": sql}},
    )


def _woocommerce(source: str, columns: Columns) -> OrderLines:
    unsold = "'cancelled', 'failed', 'pending', 'checkout-draft', 'trash'"
    types = {"order_id": "text", "order_date": "datetime", "item_sku": "text"}
    return OrderLines(
        source,
        order="order_id",
        placed={"column": "order_date"},
        name="item_name",
        sku="item_sku",
        quantity="item_quantity",
        line_total={"column": "item_total"},
        is_sale=f"replace(lower(coalesce(status, '')), 'wc-', '') not in ({unsold})",
        types=types | {"item_quantity": "decimal", "item_total": "decimal"},
        email=columns.find("billing_email"),
        currency=columns.find("order_currency"),
        status="status",
    )


def _magento(source: str, columns: Columns) -> OrderLines:
    texts = ("increment_id", "created_at", "sku", "parent_item_id")
    return OrderLines(
        source,
        order="increment_id",
        placed={"sql": "trim(created_at) || 'Z'"},  # the tables hold UTC, and do not say so
        name="name",
        sku="sku",
        quantity="qty_ordered",
        line_total={"sql": "row_total - coalesce(discount_amount, 0)"},
        # A configurable product or a bundle has a second row for each of its parts. Dumps write no value as NULL.
        is_sale="coalesce(parent_item_id, 'NULL') = 'NULL' and coalesce(state, '') <> 'canceled'",
        types=dict.fromkeys(texts, "text") | dict.fromkeys(("qty_ordered", "row_total", "discount_amount"), "decimal"),
        email=columns.find("customer_email"),
        currency=columns.find("order_currency_code"),
        status="state",
    )


EXPORTS = {
    "shopify": Export(
        "Shopify's order export",
        "Cancelled orders are left out, and refunds are not taken off. Each line gets its share of the order's "
        "Subtotal, which is after discounts and without shipping.",
        ["Name", "Created at", "Cancelled at", "Subtotal"]
        + [f"Lineitem {fact}" for fact in ("quantity", "name", "price", "sku")],
        "Email",
        _shopify,
    ),
    "woocommerce": Export(
        "WooCommerce's order export, one row for each item",
        "Cancelled, failed and pending orders are left out, and refunds are not taken off. "
        "Lines are after discounts and without tax.",
        ["order_id", "order_date", "status", "item_name", "item_sku", "item_quantity", "item_total"],
        "billing_email",
        _woocommerce,
    ),
    "magento": Export(
        "Magento's sales_order_item, joined to sales_order",
        "Cancelled orders are left out, and refunds are not taken off. Lines are after discounts and without tax. "
        "Times are read as UTC.",
        "increment_id state created_at parent_item_id sku name qty_ordered row_total discount_amount".split(),  # noqa: SIM905
        "customer_email",
        _magento,
    ),
}


def order_starters(
    feed: str, build: Callable[[OrderLines], Start], note: str = "", *, needs_email: bool = False
) -> dict[str, Starter]:
    """A partner's starter for each platform."""

    def start(export: Export, source: str, columns: Columns) -> Start:
        return build(export.read(source, columns))

    return {
        f"{key}-orders": Starter(
            f"{feed.capitalize()} from {export.title}",
            f"{export.assumes} {note}".strip(),
            feed,
            [*export.needs, export.email] if needs_email else export.needs,
            partial(start, export),
        )
        for key, export in EXPORTS.items()
    }
