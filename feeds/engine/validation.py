"""Checks lines against the partner's JSON Schema, and says in plain words what is wrong."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NoReturn

import jsonschema_rs

from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.engine.mapping import field_path
from feeds.engine.report import shorten

Errors = Sequence[jsonschema_rs.ValidationError]
LINES_AT_ONCE = 40  # no other thread runs meanwhile
SCHEMA_URI = "json-schema:///record"
MAX_VIOLATIONS = 50  # for each line
NOT_ALLOWED = "is not a field that the partner allows"
TYPE_WORDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}
LIMIT_WORDS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have at least {} character(s)",
    "maxLength": "must have at most {} character(s)",
    "minItems": "must have at least {} item(s)",
    "maxItems": "must have at most {} item(s)",
    "minProperties": "must have at least {} field(s)",
    "pattern": "must match the pattern {}",
    "format": "must be a valid {}",
    "const": "must be {}",
}

_ANY_JSON = jsonschema_rs.JsonTextValidator({})


def well_formed(text: str) -> bool:
    try:
        return _ANY_JSON.is_valid(text)
    except ValueError:
        return False


@dataclass(frozen=True)
class Violation:
    steps: Sequence[str | int]
    cause: str
    value: str | None = None

    @property
    def field(self) -> str:
        return reduce(
            lambda path, step: field_path(path, step) if isinstance(step, str) else f"{path}[]",
            self.steps,
            "",
        )


class Validator:
    def __init__(self, schema: Json) -> None:
        try:
            self._compiled = _compile(schema)
            # In a registry, the schema keeps its own draft and its references their meaning.
            registry = jsonschema_rs.Registry([(SCHEMA_URI, schema)], retriever=_fetch_nothing)
            self._lists = _compile({"items": {"$ref": SCHEMA_URI}}, registry)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            fix = "Check its patterns, and that each $ref points inside the schema itself."
            raise Refused(f"The schema cannot be used: {str(error).splitlines()[0]}.", fix) from error

    def all_valid(self, values: Sequence[bytes]) -> bool:
        """Quicker than `failing`, by validating lists of them. So each must be known to be one whole JSON value."""
        lists = (b"[%s]" % b",".join(values[at : at + LINES_AT_ONCE]) for at in range(0, len(values), LINES_AT_ONCE))
        try:
            return all(map(self._lists.is_valid, lists))
        except ValueError:
            return False

    def failing(self, lines: Sequence[bytes]) -> list[int]:
        """The positions of the lines that are not valid."""
        is_valid = self._compiled.is_valid
        try:
            verdicts: list[bool] = []
            for start in range(0, len(lines), LINES_AT_ONCE):
                verdicts += map(is_valid, lines[start : start + LINES_AT_ONCE])
            return [] if all(verdicts) else [position for position, verdict in enumerate(verdicts) if not verdict]
        except ValueError:
            return [position for position, line in enumerate(lines) if self.explain(line)]

    def explain(self, line: bytes) -> list[Violation]:
        try:
            errors = self._compiled.iter_errors(line)
            return [found for error, _ in zip(errors, range(MAX_VIOLATIONS), strict=False) for found in _explain(error)]
        except ValueError:
            return [Violation([], "is not one JSON value in UTF-8", shorten(line.decode(errors="replace").strip()))]


def _compile(schema: Json, registry: jsonschema_rs.Registry | None = None) -> jsonschema_rs.JsonTextValidator:
    patterns = jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000)
    return jsonschema_rs.JsonTextValidator(
        schema, validate_formats=True, offline=True, pattern_options=patterns, registry=registry
    )


def _fetch_nothing(uri: str) -> NoReturn:
    raise LookupError(uri)


def _explain(error: jsonschema_rs.ValidationError) -> Iterator[Violation]:
    steps, keyword, detail = error.instance_path, error.kind.name, error.kind.value
    if keyword == "required":
        yield Violation([*steps, detail], "is required, but is missing or empty")
    elif keyword in ("additionalProperties", "unevaluatedProperties"):
        yield from (Violation([*steps, name], NOT_ALLOWED) for name in detail)
    elif keyword in ("anyOf", "oneOf") and (meant := _form_meant(detail, len(steps))):
        yield from (found for inner in meant for found in _explain(inner))
    else:
        value = error.instance
        shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        yield Violation(steps, _cause(keyword, detail), shorten(shown))


def _form_meant(forms: Sequence[Errors], depth: int) -> Errors:
    """The errors of the only form whose fields the value has, if there is one. They name the real cause."""
    fitting = [
        errors
        for errors in forms
        if all(len(error.instance_path) > depth and error.kind.name not in ("const", "enum") for error in errors)
    ]
    return fitting[0] if len(fitting) == 1 else []


def _cause(keyword: str, detail: object) -> str:
    if keyword in LIMIT_WORDS:
        return LIMIT_WORDS[keyword].format(detail)
    if keyword == "type" and isinstance(detail, list):
        return f"must be {' or '.join(TYPE_WORDS[name] for name in detail)}"
    if keyword == "enum" and isinstance(detail, list):
        return shorten(f"must be one of: {', '.join(map(str, detail))}") or ""
    if keyword in ("anyOf", "oneOf"):
        return "must have one of the forms that the partner allows"
    return f"breaks the schema's `{keyword}` rule"
