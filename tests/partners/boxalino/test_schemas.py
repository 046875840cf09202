"""Our schemas, held against those that Boxalino publishes."""

import json

import jsonschema
import pytest

from feeds.engine.shape import Shape
from feeds.engine.validation import Validator
from feeds.partners.boxalino import PARTNER
from feeds.partners.boxalino.hints import HINTS
from feeds.partners.boxalino.schemas import bigquery_fields
from tests.support.servers import shared

JSON_TYPES = {
    "STRING": "string",
    "DATETIME": "string",
    "TIMESTAMP": "string",
    "INTEGER": "integer",
    "NUMERIC": "number",
    "FLOAT": "number",
    "BOOLEAN": "boolean",
    "RECORD": "object",
}
STAMPS = {"creation_tm": "2024-06-13 05:00:00", "client_id": 0, "src_sys_id": 0}


def published(doc):
    return json.loads(shared(f"data/boxalino/bigquery_schemas/{doc}.json").read_text())


def essentials(fields):
    return [(f["name"], f["type"], f.get("mode", "NULLABLE"), essentials(f.get("fields", []))) for f in fields]


def compare(fields, shape):
    assert shape.names == [field["name"] for field in fields]
    assert shape.required == {field["name"] for field in fields if field.get("mode") == "REQUIRED"}
    assert shape.first("additionalProperties") is False
    for field in fields:
        inner = shape.field(field["name"])
        if field.get("mode") == "REPEATED":
            assert inner.types == {"array"}
            inner = inner.item
        assert inner.types == {JSON_TYPES[field["type"]]}, field["name"]
        assert (inner.format == "date-time") == (field["type"] in ("DATETIME", "TIMESTAMP")), field["name"]
        if field["type"] == "RECORD":
            compare(field["fields"], inner)


def test_all_13_docs_are_there():
    assert {path.stem for path in shared("data/boxalino/bigquery_schemas").glob("*.json")} == set(PARTNER.record_types)


@pytest.mark.parametrize("doc", PARTNER.record_types)
def test_a_schema_matches_the_published_one_field_by_field(doc):
    assert essentials(bigquery_fields(doc)) == essentials(published(doc))
    compare(published(doc), Shape(PARTNER.record_types[doc].schema))


def test_schemas_are_valid_and_every_hint_is_used_with_an_example_that_fits():
    described = set()
    for record_type in PARTNER.record_types.values():
        schema = record_type.schema
        jsonschema.Draft202012Validator.check_schema(schema)
        for record in (schema, *schema["$defs"].values()):
            for field in record["properties"].values():
                described.add(field.get("description"))
                assert all(jsonschema.Draft202012Validator(field).is_valid(one) for one in field.get("examples", []))
    assert {hint[0] for hint in HINTS.values()} <= described


@pytest.mark.parametrize(("sample", "doc"), [("attribute_values", "attribute_value"), ("languages", "language")])
def test_boxalinos_own_samples_pass(sample, doc):
    lines = shared(f"data/boxalino/samples/doc_{sample}_D.json").read_bytes().splitlines()
    assert lines and Validator(PARTNER.record_types[f"doc_{doc}"].schema).failing(lines) == []


@pytest.mark.parametrize(
    ("change", "wrong"),
    [
        ({"persona_id": None, "products": None, "sent": "2024-02-29 23:59:59.5"}, []),
        ({"creation": "2024-06-13T10:00:00Z"}, ["creation"]),
        ({"creation": "2024-06-31 10:00:00"}, ["creation"]),
        ({"creation": ""}, ["creation"]),
        ({"internal_id": None}, ["internal_id"]),
        ({"colour": "red"}, ["colour"]),
        ({"products": [None]}, ["products[]"]),
        ({"products": [{"sku_id": "A", "quantity": "2"}]}, ["products[].quantity"]),
        ({"status": 2**63}, ["status"]),
    ],
)
def test_an_order_is_judged_as_bigquery_would(change, wrong):
    line = json.dumps({"internal_id": "1", "creation": "2024-06-13 10:00:00", **STAMPS, **change}).encode()
    assert [found.field for found in Validator(PARTNER.record_types["doc_order"].schema).explain(line)] == wrong
