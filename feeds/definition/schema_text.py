"""A JSON Schema as someone hands it in."""

import json

from feeds.base.errors import Refused
from feeds.base.settings import Json

MAX_SCHEMA_SIZE = 2_000_000
KEYWORDS = {"properties", "required", "$ref", "$schema", "allOf", "anyOf", "oneOf"}


def parse_schema(content: bytes, name: str) -> Json:
    try:
        schema = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise Refused(f"{name} is not JSON: {error}.") from None
    if not isinstance(schema, dict):
        raise Refused(f"{name} is not a JSON Schema.", "It must hold one object.")
    return schema


def refuse_other_json(schema: Json, name: str) -> None:
    """Almost any object is a valid schema that allows everything, a sample record included."""
    if not KEYWORDS & set(schema) and schema.get("type") != "object":
        raise Refused(f"{name} is not a JSON Schema.", "It needs `properties`, which list a record's fields.")


def refuse_large_schema(size: int) -> None:
    if size > MAX_SCHEMA_SIZE:
        raise Refused(f"The schema is over {MAX_SCHEMA_SIZE // 10**6} MB.")
