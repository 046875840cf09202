"""Proposes a JSON Schema from sample records, for a person to review."""

import json
import re
from collections.abc import Iterator, Sequence

from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.engine.shape import JSON_TYPES

MAX_SAMPLE_SIZE = 1_000_000
MAX_DEPTH = 30
FORMATS = {
    "date": re.compile(r"\d{4}-\d\d-\d\d"),
    "date-time": re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)"),
}
# A few samples of these can all be whole by chance.
MONEY = re.compile(r"price|total|amount|revenue|cost|tax|discount|value|fee|shipping|weight", re.IGNORECASE)
GAP = re.compile(r"[\s,\ufeff]*")


def propose_schema(samples: str) -> Json:
    """From JSON Lines, a JSON array, or objects one after the other however they are indented."""
    if len(samples) > MAX_SAMPLE_SIZE:
        raise Refused(f"The samples are over {MAX_SAMPLE_SIZE // 10**6} MB.", "A few dozen records are enough.")
    records = [record for value in _values(samples) for record in (value if isinstance(value, list) else [value])]
    if not records or not all(isinstance(record, dict) for record in records):
        raise Refused("The samples must be JSON objects.", 'Write each like {"sku": "A1", "price": 9.5}.')
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | _describe(records, "", 0)


def _values(text: str) -> Iterator[object]:
    decoder, position = json.JSONDecoder(), 0
    try:
        while (gap := GAP.match(text, position)) and gap.end() < len(text):
            value, position = decoder.raw_decode(text, gap.end())
            yield value
    except (ValueError, RecursionError) as error:
        raise Refused(f"The samples are not JSON: {error}.") from None


def _describe(given: Sequence[object], name: str, depth: int) -> Json:
    if depth > MAX_DEPTH:
        raise Refused(f"The samples are nested over {MAX_DEPTH} levels deep.")
    values = [value for value in given if value is not None]
    types = {JSON_TYPES[type(value)] for value in values} or {"string"}
    if "number" in types or ("integer" in types and MONEY.search(name)):
        types = types - {"integer"} | {"number"}
    schema: Json = {"type": min(types) if len(types) == 1 else sorted(types)}
    if objects := [value for value in values if isinstance(value, dict)]:
        schema |= _describe_fields(objects, depth)
    if "array" in types:
        items = [item for value in values if isinstance(value, list) for item in value]
        schema["items"] = _describe(items, name, depth + 1)
    texts = [value for value in values if isinstance(value, str) and value]
    for form, shape in FORMATS.items():
        if texts and all(map(shape.fullmatch, texts)):
            schema["format"] = form
    return schema


def _describe_fields(objects: Sequence[Json], depth: int) -> Json:
    by_name: dict[str, list[object]] = {}
    for one in objects:
        for name, value in one.items():
            by_name.setdefault(name, []).extend([] if value in (None, "") else [value])
    return {
        "required": [name for name, values in by_name.items() if len(values) == len(objects)],
        "properties": {name: _describe(values, name, depth + 1) for name, values in by_name.items()},
    }
