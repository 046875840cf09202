"""Each doc's JSON Schema and BigQuery field schema, both made from `records.txt` so that they cannot differ."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from feeds.base.settings import Json
from feeds.partners.boxalino.hints import hint_for

RECORDS = Path(__file__).with_name("records.txt")
DAY = r"\d{4}-((0[1-9]|1[0-2])-(0[1-9]|[12]\d)|(0[13-9]|1[0-2])-30|(0[13578]|1[02])-31)"
CLOCK = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?"
# Each plain type's name in BigQuery, and what BigQuery takes for it.
PLAIN: dict[str, tuple[str, Json]] = {
    "": ("STRING", {"type": "string"}),
    "int": ("INTEGER", {"type": "integer", "minimum": -(2**63), "maximum": 2**63 - 1}),
    "num": ("NUMERIC", {"type": "number", "exclusiveMinimum": -1e29, "exclusiveMaximum": 1e29}),
    "float": ("FLOAT", {"type": "number"}),
    "bool": ("BOOLEAN", {"type": "boolean"}),
    "dt": ("DATETIME", {"type": "string", "format": "local-date-time", "pattern": f"^{DAY} {CLOCK}$"}),
    "ts": (
        "TIMESTAMP",
        {"type": "string", "format": "local-date-time", "pattern": rf"^{DAY}[ T]{CLOCK}(Z| UTC| ?[+-]\d\d:\d\d)?$"},
    ),
}
MODES = {"": "NULLABLE", "!": "REQUIRED", "[]": "REPEATED"}


class Field(NamedTuple):
    name: str
    mode: str
    kind: str  # a plain type, or a record


@cache
def _entries() -> dict[str, list[str]]:
    text = re.sub(r"(?m)^#.*", "", RECORDS.read_text(encoding="utf-8")).replace("\n ", " ")
    return {name: words for name, _, *words in filter(None, map(str.split, text.splitlines()))}


def fields_of(record: str) -> Iterator[Field]:
    for word in _entries()[record]:
        if word.startswith("+"):
            yield from fields_of(word[1:])
        else:
            marked, _, kind = word.partition(":")
            name = marked.rstrip("![]")
            yield Field(name, MODES[marked.removeprefix(name)], kind)


def bigquery_fields(record: str) -> list[Json]:
    return [
        {"name": name, "mode": mode}
        | ({"type": PLAIN[kind][0]} if kind in PLAIN else {"type": "RECORD", "fields": bigquery_fields(kind)})
        for name, mode, kind in fields_of(record)
    ]


def json_schema(doc: str) -> Json:
    definitions: dict[str, Json] = {}
    body = _object(doc, definitions)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **body, "$defs": definitions}


def _object(record: str, definitions: dict[str, Json]) -> Json:
    fields = list(fields_of(record))
    return {
        "type": "object",
        "required": [field.name for field in fields if field.mode == "REQUIRED"],
        "properties": {field.name: _property(record, field, definitions) for field in fields},
        "additionalProperties": False,
    }


def _property(record: str, field: Field, definitions: dict[str, Json]) -> Json:
    if field.kind not in PLAIN and field.kind not in definitions:
        definitions[field.kind] = _object(field.kind, definitions)
    value = PLAIN[field.kind][1] if field.kind in PLAIN else {"$ref": f"#/$defs/{field.kind}"}
    # BigQuery takes null for an optional value and for a list, but not inside a list.
    if field.mode == "REPEATED":
        value = {"type": ["array", "null"], "items": value}
    elif field.mode == "NULLABLE":
        value = value | {"type": [value["type"], "null"]}
    return value | hint_for(record, field.name, is_list=field.mode == "REPEATED")
