"""Lays openapi.json out for the docs page, which needs no script and nothing from another host."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.html import format_html, format_html_join

from feeds.base.settings import Json


@dataclass(frozen=True)
class Row:
    name: str
    kind: str  # as HTML
    is_required: bool = False
    description: str = ""


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    operation: Json
    query: list[Row]
    bodies: list[Row]


class Manual:
    def __init__(self, specification: Json) -> None:
        self.areas: dict[str, list[Endpoint]] = {}
        for path, operations in specification["paths"].items():
            for method, operation in operations.items():
                asked = [one for one in operation["parameters"] if one["in"] == "query"]
                query = [_row(one["name"], one["schema"], one["required"]) for one in asked]
                endpoint = Endpoint(
                    method.upper(), path.removeprefix("/api/v1"), operation, query, [*_bodies(operation)]
                )
                self.areas.setdefault(operation["tags"][0], []).append(endpoint)
        self.shapes = {name: _fields(schema) for name, schema in sorted(specification["components"]["schemas"].items())}


def _bodies(operation: Json) -> Iterator[Row]:
    bodies = {"Body": operation["requestBody"]} if "requestBody" in operation else {}
    bodies |= {f"Reply {status}": reply for status, reply in operation["responses"].items() if status != "4XX"}
    for name, body in bodies.items():
        for media_type, content in body.get("content", {"empty": {}}).items():
            yield _row(name, content["schema"]) if media_type == "application/json" else Row(name, media_type)


def _fields(schema: Json) -> list[Row]:
    required = schema.get("required", [])
    fields = [_row(name, inner, name in required) for name, inner in schema.get("properties", {}).items()]
    return fields or [_row("One of", schema)]


def _row(name: str, schema: Json, is_required: bool = False) -> Row:
    return Row(name, _kind(schema), is_required, schema.get("description", ""))


def _kind(schema: Json) -> str:
    if "$ref" in schema:
        link = format_html('<a href="#{0}">{0}</a>', schema["$ref"].rpartition("/")[2])
        kind = schema.get("properties", {}).get("kind")
        return format_html("{} with kind <code>{}</code>", link, kind["const"]) if kind else link
    if options := schema.get("anyOf") or schema.get("allOf"):
        return format_html_join(" or ", "{}", ([_kind(option)] for option in options))
    if choices := schema.get("enum") or ([schema["const"]] if "const" in schema else []):
        return format_html_join(" or ", "<code>{}</code>", ([choice] for choice in choices))
    if "items" in schema:
        return format_html("list of {}", _kind(schema["items"]))
    if isinstance(values := schema.get("additionalProperties"), dict):
        return format_html("names to {}", _kind(values))
    return str(schema.get("format") or schema.get("type", "any"))
