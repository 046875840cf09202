"""Prints docs/reference.md from the declarations in the code: python -m scripts.reference > docs/reference.md"""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import SecretStr
from pydantic.fields import FieldInfo

from feeds.base.settings import Settings
from feeds.definition.settings import ConnectionDefinition, Definition, Document, FeedSettings
from feeds.destinations import DESTINATIONS
from feeds.engine.helpers import Helper
from feeds.engine.mapping import Node
from feeds.partners import PARTNERS
from feeds.sources import SOURCES
from feeds.sources.base import Source
from portal import environment


def reference() -> str:
    return "\n".join(_sections()) + "\n"


def _sections() -> Iterator[str]:
    yield "# Reference\n\nEvery setting. `python -m scripts.reference` makes this page from the code."
    yield "\n## Environment\n\n| Variable | Default | Meaning |\n|---|---|---|"
    for variable in vars(environment).values():
        if isinstance(variable, environment.Variable):
            yield _row(f"`{variable.name}`", variable.default and f"`{variable.default}`", variable.help)
    yield "\n## The definition file"
    parts = {
        "The top level": Definition,
        "A connection": ConnectionDefinition,
        "A feed": FeedSettings,
        "A document": Document,
        "A node of a mapping": Node,
        "A helper under `then`": Helper,
    }
    for title, declaration in parts.items():
        yield from _table(title, declaration)
    yield "\n## Sources"
    yield from _table("Every source", Source)
    for kind, source in SOURCES.items():
        yield from _table(f"`{kind}`: {source.title}", source, beside=Source)
    yield "\n## Destinations"
    for kind, destination in DESTINATIONS.items():
        yield from _table(f"`{kind}`: {destination.title}", destination)
    yield "\n## Routes\n\nA connection's `route`. Each partner's first is its default."
    for name, partner in PARTNERS.items():
        for kind, route in partner.routes.items():
            yield from _table(f"{name}, `{kind}`: {route.title}", route)


def _table(title: str, declaration: type[Settings], beside: type[Settings] = Settings) -> Iterator[str]:
    rows = [row for row in _rows(declaration) if row not in _rows(beside)]
    yield f"\n### {title}\n"
    yield "| Key | Default | Meaning |\n|---|---|---|" if rows else "It has no settings."
    yield from rows


def _rows(declaration: type[Settings]) -> Iterator[str]:
    for name, field in declaration.model_fields.items():
        if name != "kind":
            meaning = f"{field.description or ''} {_notes(field.annotation)}".strip()
            yield _row(f"`{field.alias or name}`", _default(field), meaning)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value in (None, "", [], {}, ()) else f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _notes(annotation: Any) -> str:
    if annotation is SecretStr:
        return "Secret."
    if get_origin(annotation) is Literal:
        choices = get_args(annotation)
        return f"Takes {', '.join(f'`{choice}`' for choice in choices)}." if len(choices) > 1 else ""
    return "" if get_origin(annotation) is dict else next(filter(None, map(_notes, get_args(annotation))), "")


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    print(reference(), end="")
