"""doc_order from the shop platforms' order exports."""

from feeds.partners.shop_orders import OrderLines, order_starters, without_absent
from feeds.partners.starter import Start


def _orders(lines: OrderLines) -> Start:
    line = {
        "sku_id": lines.sku,
        "connection_property": {"value": "sku"},
        "quantity": lines.quantity,
        "total_sales_price": lines.line_total,
    }
    fields = {
        "internal_id": lines.order,
        "creation": lines.first_placed,
        "currency_cd": lines.currency,
        "total_crncy_amt": lines.line_total | {"take": "sum"},
        "status_code": lines.status,
        "products": {"each": "row", "fields": line},
    }
    origin = {"type": "doc_order", "source": lines.source, "where": lines.is_sale, "each": lines.order}
    # Not deltas: an export arrives hours after its orders were placed, so a window by that time would miss some.
    documents = [origin | {"fields": without_absent(fields)}]
    return Start({"window": "all", "documents": documents}, lines.helpers, lines.types)


ORDER_STARTERS = order_starters("orders", _orders, "It is a daily full, so the source must hold all orders.")
