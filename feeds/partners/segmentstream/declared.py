"""Gives mapped fields that the schema does not name the type that their source declares."""

from collections.abc import Mapping

from feeds.base.errors import Refused, at
from feeds.base.settings import Json
from feeds.engine.mapping import Node
from feeds.engine.shape import JSON_TYPES, SCHEMA_OF_TYPE, Shape


def with_mapped_fields(schema: Json, fields: Mapping[str, Node], column_types: Mapping[str, str]) -> Json:
    types = {name.strip().casefold(): column_type for name, column_type in column_types.items()}
    known = Shape(schema).names
    added = _properties({name: node for name, node in fields.items() if name not in known}, types)
    return schema | {"properties": schema.get("properties", {}) | added}


def _properties(fields: Mapping[str, Node], types: Mapping[str, str]) -> Json:
    properties = {}
    for name, node in fields.items():
        with at("fields", name):
            properties[name] = _schema_of(node, types)
    return properties


def _schema_of(node: Node, types: Mapping[str, str]) -> Json:
    one: Json
    if node.fields:
        one = {"type": "object", "properties": _properties(node.fields, types)}
    elif node.items:
        one = {"type": "array", "items": _schema_of(node.items[0], types)}
    elif node.take == "count":
        one = SCHEMA_OF_TYPE["integer"]
    elif node.value is not None:
        one = {"type": JSON_TYPES[type(node.value)]}
    elif reshaping := [step for step in node.then if step.default is None]:
        one = SCHEMA_OF_TYPE["text" if reshaping[-1].round is None else "decimal"]
        if any(step.makes_list for step in reshaping):
            one = {"type": "array", "items": one}
    elif node.column:
        undeclared = "decimal" if node.take == "sum" else "text"
        one = SCHEMA_OF_TYPE[types.get(node.column.strip().casefold(), undeclared).partition("(")[0]]
    else:
        fix = "Add the field to a schema of your own, or make it a column of a query source."
        raise Refused("BigQuery needs this field's type, and an expression declares none.", fix)
    return {"type": "array", "items": one} if node.each else one
