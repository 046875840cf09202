"""The mappings of the four product docs, over the rows of `parts.sql` and `values.sql`."""

from feeds.base.settings import Json

ITEM = "part = 'item'"


def _one(**fields: object) -> Json:
    return {"items": [{"fields": fields}]}


def _local(column: str, take: str | None = "first", where: str | None = None) -> Json:
    """A value for each language."""
    value = {"column": column, "take": take} if take else column
    fields = {"language": "language", "value": value}
    return {"each": "language", "where": where or f"{column} is not null", "fields": fields}


def _money(column: str, take: str | None = None, where: str = "") -> Json:
    amounts = _local(column, take, f"{column} is not null{where}")
    return amounts | {
        "each": {"sql": "concat(language, currency)"},
        "fields": amounts["fields"] | {"currency": "currency"},
    }


def _named(name: str, column: str, where: str, **more: str) -> Json:
    values = {"each": column, "where": where, "fields": {**more, "value": _local(column)}}
    return _one(name={"value": name}, values=values)


def _sku() -> Json:
    prices = {"list_price": _money("list_price"), "sales_price": _money("sales_price")}
    period = _one(start_datetime=_local("sale_from"), end_datetime=_local("sale_to"))
    timed = prices | {"sales_price": _money("timed_price"), "periods": period}
    option = {"type": {"value": "string"}, "name": "attribute", "values": {"each": "value", "column": "value"}}
    return {
        "internal_id": "sku_id",
        "sku": "sku",
        "ean": "ean",
        "title": _local("sku_title", take=None),
        "images": _named("images", "sku_image", "sku_image is not null"),
        "price": {"items": [{"fields": prices}, {"where": "timed_price is not null", "fields": timed}]},
        "stock": _one(value="stock"),
        "status": {
            "each": "language",
            "fields": {"language": "language", "value": {"sql": "coalesce(sku_status, status)", "take": "first"}},
        },
        "individually_visible": {"column": "is_listed", "take": "first"},
        "additional_product_groups": {"each": "value", "where": "part = 'group'", "fields": {"product_group": "value"}},
        "string_attributes": {"each": "attribute", "where": "part = 'option'", "fields": option},
    }


def products(source: str, *, has_changes: bool) -> Json:
    category = {"language": "language", "value": "value_id"}
    group = {
        "internal_id": "product",
        "title": _local("title", where=ITEM),
        "short_description": _local("short_description"),
        "description": _local("description"),
        "brands": _named("brands", "value", "part = 'brand'", value_id="value_id"),
        "categories": _one(category_ids={"each": ["language", "value_id"], "where": "is_leaf", "fields": category}),
        "images": _named("images", "value", "part = 'image'"),
        "link": _local("link"),
        "tags": {"each": "value", "where": "part = 'tag'", "fields": {"value": "value"}},
        "pricing": _one(
            type={"value": "discounted"}, values=_money("sales_price", "min", " and is_sku and counts_for_listing")
        ),
        "visibility": _one(values=_local("visibility")),
        "status": _local("status"),
        "skus": {"each": "sku_id", "where": "is_sku and part in ('item', 'option', 'group')", "fields": _sku()},
    }
    group |= {"last_update": {"column": "changed", "take": "max"}} if has_changes else {}
    fields = {"product_line": {"fields": {"product_groups": _one(**group)}}}
    changed = {"changed": "changed"} if has_changes else {}
    return {"type": "doc_product", "source": source, **changed, "each": "product", "fields": fields}


def companions(source: str) -> list[Json]:
    return [
        {
            "type": "doc_attribute",
            "source": source,
            "where": "attribute is not null",
            "each": "attribute",
            "fields": {
                "name": "attribute",
                "label": _local("label"),
                "format": {"value": "string"},
                "localized": {"sql": "part <> 'option'"},
                "multi_value": {"value": True},
                "hierarchical": {"sql": "part = 'category'"},
                "search_by": {"value": 0},
                "search_suggestion": {"value": False},
                "filter_by": {"value": True},
                "group_by": {"value": False},
                "order_by": {"value": False},
                "indexed": {"value": True},
            },
        },
        {
            "type": "doc_attribute_value",
            "source": source,
            "where": "attribute is not null",
            "each": ["attribute", "value_id"],
            "fields": {
                "attribute_name": "attribute",
                "numerical": {"value": False},
                "value_id": "value_id",
                "value_label": _local("value"),
                "parent_value_ids": {"items": ["parent_id"]},
            },
        },
        {
            "type": "doc_language",
            "source": source,
            "where": ITEM,
            "each": "language",
            "fields": {"language": "language"},
        },
    ]
