"""Many small customers, each with ten daily feeds."""

FEEDS_EACH = 10
FIELDS = {
    "order_id": "order_id",
    "created_at": "created_at",
    "products": {
        "each": "row",
        "fields": {"name": {"sql": "trim(name)"}, "sku": "sku", "quantity": "quantity", "revenue": "revenue"},
    },
}


def definition(number):
    document = {"type": "sales", "source": "rows", "day": {"column": "created_at", "take": "min"}, "each": "order_id"}
    feed = {"run_at": "00:00", "documents": [document | {"where": "quantity > 0", "fields": FIELDS}]}
    connection = {
        "partner": "eram",
        "destination": {"kind": "folder", "path": "out"},
        "naming": "{feed}/{date:%Y%m%d}/part_{part:02d}.json.gz",
        "feeds": {f"sales-{count}": feed for count in range(FEEDS_EACH)},
    }
    columns = {"created_at": "datetime", "quantity": "integer", "revenue": "decimal"}
    return {
        "customer": f"shop-{number}",
        "timezone": "UTC",
        "sources": {"rows": {"kind": "files", "path": "orders.csv", "columns": columns}},
        "connections": {"eram": connection},
    }
