import json
from decimal import Decimal

import pytest

from feeds.base.errors import Failure
from tests.support.files import parquet

ORDERS = [
    {
        "id": 1,
        "at": "2024-06-13T10:00:00Z",
        "customer": {"email": "a@example.com"},
        "tags": ["new", 'a "}" \\'],
        "line_items": [{"sku": "A", "price": 1.25, "count": 2}, {"sku": "B", "price": 3.5, "count": 1}],
    },
    {"id": 2, "at": "2024-06-12T10:00:00Z", "customer": None, "tags": [], "line_items": []},
]
FILES = {
    "lines.jsonl": "".join(json.dumps(order) + "\n" for order in ORDERS),
    "lines.json": "\r\n\r\n".join(map(json.dumps, ORDERS)),
    "array.json": json.dumps(ORDERS),
    "indented.json": json.dumps(ORDERS, indent=2).encode("utf-16"),
    "stream.json": "\n".join(json.dumps(order, indent=2) for order in ORDERS),
    "orders.parquet": parquet(ORDERS),
}
every_file = pytest.mark.parametrize("name", FILES)


@every_file
def test_objects_give_columns_and_a_list_gives_rows(inbox, small_chunks, name):
    inbox.write(FILES[name], name)
    names = ("id", "Customer.Email", "line_items.sku", "line_items.price", "tags")
    rows = inbox.read(*names, unnest="line_items", columns={"id": "integer", "line_items.price": "decimal"})
    tags = json.dumps(ORDERS[0]["tags"], separators=",:")
    assert [tuple(row[name] for name in names) for row in rows] == [
        (1, "a@example.com", "A", Decimal("1.25"), tags),
        (1, "a@example.com", "B", Decimal("3.5"), tags),
        (2, None, None, None, "[]"),
    ]


@every_file
def test_the_survey_proposes_the_list(inbox, name):
    inbox.write(FILES[name], name)
    survey = inbox.survey()
    assert (survey.settings, survey.day_column) == ({"unnest": "line_items"}, "at")
    assert survey.types["line_items.price"] == "decimal"
    assert "customer.email" in survey.names


@every_file
def test_mistakes_are_explained(inbox, name):
    inbox.write(FILES[name], name)
    with pytest.raises(Failure, match="Set the source's `unnest` to line_items"):
        inbox.read("line_items.sku")
    with pytest.raises(Failure, match=r"no column 'customer\.emial'\. Did you mean 'customer\.email'"):
        inbox.read("customer.emial")


def test_a_wrapped_export_is_delivered(shop):
    shop.write(json.dumps({"orders": ORDERS}), "orders/all.json")
    item = "orders.line_items"
    product = {"name": f"{item}.sku", "sku": f"{item}.sku", "quantity": f"{item}.count"}
    product["revenue"] = {"sql": f'"{item}.count" * "{item}.price"'}
    fields = {"order_id": "orders.id", "created_at": "orders.at", "products": {"each": "row", "fields": product}}
    shop.define(
        source={"unnest": item, "columns": {f"{item}.count": "integer", f"{item}.price": "decimal"}},
        document={"day": {"column": "orders.at", "take": "min"}, "each": "orders.id", "fields": fields},
    )
    assert shop.export().status == "delivered"
    [record] = shop.records()
    assert [product["revenue"] for product in record["products"]] == [Decimal("2.5"), Decimal("3.5")]


def test_json_numbers_keep_their_digits(inbox):
    inbox.write(
        '{"id": 123456789012345678901234, "note": "x: 1.2345678901234567890", "sum": 12345678901234567.89}', "a.json"
    )
    [row] = inbox.read(columns={"sum": "decimal"}, decimal_mark=",")
    assert (row["id"], row["sum"]) == ("123456789012345678901234", Decimal("12345678901234567.89"))
    assert row["note"] == "x: 1.2345678901234567890"


def test_keys_may_come_late_and_in_any_case(inbox, small_chunks):
    inbox.write('{"id": 1}\n' * 20 + '{"ID": 2, "a.b": "x", "*": 1, "q\\"": 5}\n', "a.jsonl")
    assert list(inbox.read("id", "a.b", "*", 'q"')[-1].values())[:4] == ["2", "x", "1", "5"]


def test_a_line_that_is_no_object_is_a_reject_with_its_number(inbox):
    inbox.write('{"id": 1}\n\n{"id": \n[1]\n{"id": 3}\n', "a.jsonl")
    assert [(row["row"], bool(row["faults"])) for row in inbox.read()] == [(1, False), (3, True), (4, True), (5, False)]


def test_an_empty_array_has_no_rows(inbox):
    inbox.write("[ ]\n", "a.json")
    assert inbox.read("id") == []
