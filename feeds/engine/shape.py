"""What a JSON Schema says about one place in a record, with references and alternatives folded in."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from feeds.base.settings import Json

JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
SCHEMA_OF_TYPE: dict[str, Json] = {
    "text": {"type": "string"},
    "integer": {"type": "integer"},
    "decimal": {"type": "number"},
    "boolean": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
}
# `local-date-time` is for partners that write times with no zone, which `date-time` forbids.
TIME_FORMATS = ("date-time", "local-date-time")


class Shape:
    def __init__(self, root: Json, schemas: list[Any] | None = None) -> None:
        self._root = root
        self._fields: dict[str, Shape] = {}
        self._parts = list(self._unfold([root] if schemas is None else schemas))

    def _unfold(self, schemas: list[Any]) -> Iterator[tuple[Json, bool]]:
        """Each schema that speaks of this place, and whether it binds or is one alternative."""
        seen: set[int] = set()
        waiting = [(schema, True) for schema in reversed(schemas)]  # not by recursion: references can form long chains
        while waiting:
            schema, binding = waiting.pop()
            if not isinstance(schema, dict) or id(schema) in seen:
                continue
            seen.add(id(schema))
            yield schema, binding
            referred = self._follow(reference) if isinstance(reference := schema.get("$ref"), str) else None
            alternatives = (*schema.get("anyOf", []), *schema.get("oneOf", []), schema.get("then"), schema.get("else"))
            waiting += [(part, False) for part in reversed(alternatives)]
            waiting += [(part, binding) for part in reversed([referred, *schema.get("allOf", [])])]

    def _follow(self, reference: str) -> object:
        place: Any = self._root
        pointer = unquote(reference.partition("#")[2])
        if pointer and not pointer.startswith("/"):
            named = {**place.get("definitions", {}), **place.get("$defs", {})}.values()
            return next((part for part in named if isinstance(part, dict) and part.get("$anchor") == pointer), None)
        for step in pointer.split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            try:
                place = place[int(key) if isinstance(place, list) else key]
            except (LookupError, TypeError, ValueError):
                return None
        return place

    def _all(self, keyword: str) -> list[Any]:
        return [part[keyword] for part, _ in self._parts if keyword in part]

    def first(self, keyword: str) -> Any:
        """A keyword's value, such as the `description`, or None."""
        return next(iter(self._all(keyword)), None)

    @cached_property
    def types(self) -> frozenset[str]:
        """The JSON types allowed, without null. Empty when the schema does not say."""
        named = [name for given in self._all("type") for name in ([given] if isinstance(given, str) else given)]
        choices = [*self._all("const"), *(choice for given in self._all("enum") for choice in given)]
        return frozenset(named or [JSON_TYPES.get(type(choice), "null") for choice in choices]) - {"null"}

    @cached_property
    def format(self) -> str | None:
        given: str | None = self.first("format")
        return "date-time" if given in TIME_FORMATS else given

    @cached_property
    def required(self) -> frozenset[str]:
        return frozenset(name for part, binding in self._parts if binding for name in part.get("required", []))

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for given in self._all("properties") for name in given))

    def field(self, name: str) -> "Shape":
        if name not in self._fields:
            named = [given[name] for given in self._all("properties") if name in given]
            self._fields[name] = Shape(self._root, named or self._all("additionalProperties"))
        return self._fields[name]

    @cached_property
    def item(self) -> "Shape":
        return Shape(self._root, self._all("items"))
