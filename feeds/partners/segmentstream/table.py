"""The BigQuery table that a schema stands for, BigQuery's rules for it, and the example record that creates it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.engine.mapping import field_path
from feeds.engine.shape import Shape

MAX_DEPTH = 15
MAX_COLUMNS = 10_000
MAX_INTEGER = 2**53 - 1  # larger ones can lose digits on their way into BigQuery
COLUMN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,299}")
RESERVED = re.compile(
    r"_TABLE_|_FILE_|_PARTITION|_ROW_TIMESTAMP|__ROOT__|_COLIDENTIFIER|_CHANGE_(SEQUENCE_NUMBER|TYPE|TIMESTAMP)", re.I
)
TYPES = {"string": "STRING", "integer": "INTEGER", "number": "FLOAT", "boolean": "BOOLEAN", "object": "RECORD"}
TYPES_BY_FORMAT = {"date-time": "TIMESTAMP", "date": "DATE"}
# SegmentStream takes each type from the example: a FLOAT needs a fraction, and a STRING must not look like a date.
EXAMPLES = {
    "STRING": "text",
    "INTEGER": 10,
    "FLOAT": 10.5,
    "BOOLEAN": True,
    "DATE": "2024-06-13",
    "TIMESTAMP": "2024-06-13T09:41:07.0Z",
}
RULES: dict[str, Json] = {
    "INTEGER": {"minimum": -MAX_INTEGER, "maximum": MAX_INTEGER},
    "DATE": {"pattern": "^(?!0000)"},
    "TIMESTAMP": {"pattern": r"^(?!0000)[-0-9]+T[:0-9]+(\.[0-9]{1,6})?[Z+-]"},
}


@dataclass(frozen=True)
class TableColumn:
    name: str
    path: str
    type: str
    is_repeated: bool
    columns: Sequence["TableColumn"]

    @property
    def title(self) -> str:
        return f"{self.type}, repeated" if self.is_repeated else self.type


def columns(schema: Json) -> list[TableColumn]:
    """Every column, each followed by those inside it."""
    return list(_flattened(_table(schema)))


def example(schema: Json) -> Json:
    return _example(_table(schema))


def held_to_bigquery(schema: Json) -> Json:
    """The schema, which now also refuses each record that would fail BigQuery's whole load."""
    return schema | {"allOf": [*schema.get("allOf", []), _record_rules(_table(schema))]}


def _table(schema: Json) -> list[TableColumn]:
    return _columns(Shape(schema), "", iter(range(MAX_COLUMNS)))


def _columns(shape: Shape, parent: str, budget: Iterator[int]) -> list[TableColumn]:
    if not shape.names:
        raise Refused(f"BigQuery needs the fields of {parent or 'the record'}.", "List them in the schema.")
    if parent.count(".") >= MAX_DEPTH:
        raise Refused(f"{parent} is nested deeper than BigQuery's {MAX_DEPTH} levels.")
    spellings: dict[str, str] = {}
    for name in shape.names:
        if not COLUMN_NAME.fullmatch(name) or RESERVED.match(name):
            fix = "Use letters, digits and '_', starting with a letter."
            raise Refused(f"'{field_path(parent, name)}' cannot be a BigQuery column's name.", fix)
        if (other := spellings.setdefault(name.lower(), name)) != name:
            raise Refused(f"BigQuery takes '{other}' and '{name}' for one column.", "Rename one of them.")
        if next(budget, None) is None:
            raise Refused(f"BigQuery takes at most {MAX_COLUMNS:,} columns.")
    return [_column(shape.field(name), name, field_path(parent, name), budget) for name in shape.names]


def _column(shape: Shape, name: str, path: str, budget: Iterator[int]) -> TableColumn:
    is_repeated = shape.types == {"array"}
    shape = shape.item if is_repeated else shape
    kinds = shape.types - {"integer"} if "number" in shape.types else shape.types
    if is_repeated and "array" in kinds:
        raise Refused(f"{path} is a list of lists, which BigQuery refuses.", "Put an object between them.")
    if len(kinds) != 1:
        raise Refused(f"BigQuery needs exactly one type for {path}.", "Give it one in the schema.")
    [kind] = kinds
    column_type = TYPES_BY_FORMAT.get(shape.format or "", "STRING") if kind == "string" else TYPES[kind]
    return TableColumn(name, path, column_type, is_repeated, _columns(shape, path, budget) if kind == "object" else [])


def _flattened(table: Sequence[TableColumn]) -> Iterator[TableColumn]:
    for column in table:
        yield column
        yield from _flattened(column.columns)


def _example(table: Sequence[TableColumn]) -> Json:
    values = [_example(column.columns) if column.columns else EXAMPLES[column.type] for column in table]
    return {column.name: [value] if column.is_repeated else value for column, value in zip(table, values, strict=True)}


def _record_rules(table: Sequence[TableColumn]) -> Json:
    return {"properties": {column.name: _rules(column) for column in table}, "additionalProperties": False}


def _rules(column: TableColumn) -> Json:
    rules = _record_rules(column.columns) if column.columns else RULES.get(column.type, {})
    return {"items": rules | {"not": {"type": "null"}}} if column.is_repeated else rules
