"""Boxalino's four product docs from one sheet.

A platform's own query gives its rows the common columns. `catalogue.sql` takes their lists apart, and the documents
here put the records together.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from feeds.base.settings import Json
from feeds.partners.starter import Columns, Start

HERE = Path(__file__).parent
SHOP = """select
  'en' as language,
  null::text as currency,  -- such as 'EUR'
  '' as address,  -- such as 'https://shop.example', to put before links and images that start with /
  0 as inactive_status
"""
SQL_TYPES = {
    "text": "text",
    "decimal": "decimal(18, 6)",
    "integer": "bigint",
    "date": "date",
    "datetime": "timestamptz",
}
ITEM = "part = 'item'"


@dataclass(frozen=True)
class Layout:
    """A kind of product sheet."""

    query: str  # the file beside this one
    names: Mapping[str, Sequence[str]]  # for each column that the query reads, what sheets call it
    types: Mapping[str, str]  # of those that are not text
    option_pattern: str = ""  # a column that names an option, such as "Option1 Name". Group 1 is its number
    option_values: Sequence[str] = ()  # the column that then holds the option's value, with {} for the number
    option_columns: Sequence[str] = ()  # columns that are an option themselves

    def start(self, source: str, columns: Columns) -> Start:
        types: dict[str, str] = {}

        def read(column: str | None, column_type: str = "text") -> str:
            if not column:
                return f"null::{SQL_TYPES[column_type]}"
            types[column] = column_type
            return f"nullif(trim({_quoted(column)}), '')" if column_type == "text" else _quoted(column)

        named = [
            f"{read(columns.find(*names), self.types.get(as_, 'text'))} as {as_}" for as_, names in self.names.items()
        ]
        options = [(read(name), read(value)) for name, value in self._numbered_options(columns)]
        options += [(f"'{name.title()}'", read(columns.find(name))) for name in self.option_columns if name in columns]
        listed = ",\n      ".join(f"{{name: {name}, value: {value}}}" for name, value in options)
        selected = ["row_number() over () as line", *named, f"[{listed}]::struct(name text, value text)[] as options"]
        sheet = "\n  select\n    " + ",\n    ".join(selected) + f"\n  from {_quoted(source)}\n"
        shop, items, parts = (f"{source[:50]}-{end}" for end in ("shop", "items", "parts"))
        queries = {
            shop: SHOP,
            items: _query(self.query, sheet=sheet),
            parts: _query("catalogue.sql", items=_quoted(items), shop=_quoted(shop)),
        }
        sources = {name: {"kind": "query", "sql": sql} for name, sql in queries.items()}
        documents = [_products(has_changes=bool(columns.find(*self.names.get("changed", ())))), *COMPANIONS]
        return Start({"window": "all", "documents": [{"source": parts} | one for one in documents]}, sources, types)

    def _numbered_options(self, columns: Columns) -> list[tuple[str, str | None]]:
        matches = [re.fullmatch(self.option_pattern, name.strip(), re.IGNORECASE) for name in columns.names]
        numbered = sorted(
            (int(match[1]), name) for match, name in zip(matches, columns.names, strict=True) if match and match[0]
        )
        return [(name, columns.find(*(one.format(number) for one in self.option_values))) for number, name in numbered]


def _quoted(name: str) -> str:
    return '"' + name.strip().replace('"', '""') + '"'


def _query(file: str, **parts: str) -> str:
    return Template((HERE / file).read_text(encoding="utf-8")).substitute(parts)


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


def _products(*, has_changes: bool) -> Json:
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
    return {"type": "doc_product", "each": "product", "fields": fields} | (
        {"changed": "changed"} if has_changes else {}
    )


IS_TREE = {"sql": "part = 'category'"}
COMPANIONS: list[Json] = [
    {
        "type": "doc_attribute",
        "where": "attribute is not null",
        "each": "attribute",
        "fields": {
            "name": "attribute",
            "label": _local("label"),
            "format": {"value": "string"},
            "localized": {"sql": "part <> 'option'"},
            "multi_value": {"value": True},
            "hierarchical": IS_TREE,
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
    {"type": "doc_language", "where": ITEM, "each": "language", "fields": {"language": "language"}},
]
