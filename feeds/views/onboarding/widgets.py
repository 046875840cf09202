"""The mapping editor's controls, and the words on them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from feeds.definition.drafting.conditions import Condition
from feeds.definition.drafting.helpers import HelperDraft
from feeds.engine.shape import Shape
from feeds.views.words import TAKES

Choices = list[tuple[str, str]]
COLUMN, CHOICE = "column:", "choice:"
EXPRESSION = ("sql", "An expression…")
REPEATED = "repeated"
FIGURE_TAKES = {"": "Added up or repeated?", "sum": TAKES["sum"], REPEATED: "Repeated: count it once"} | {
    take: text for take, text in TAKES.items() if take
}
TIME_TAKES = {"min": "Take the earliest", "max": "Take the latest"}
KINDS = {"string": "text", "integer": "whole number", "boolean": "yes or no", "array": "list", "object": "group"}
FORMATS = {"date-time": "date and time", "date": "date"}
UNLISTED = {"keep": "Keep other values", "empty": "Leave others empty", "reject": "Reject other values"}
HINTS = {
    "default": ("The value to use", ""),
    "split": ("Split at, such as |", "Part: 1 is the first"),
    "join": ("", "Text between them"),
    "round": ("Decimal places", ""),
}
MAX_CHOICES = 50


def options(selected: str, *groups: tuple[str, Iterable[tuple[str, str]]]) -> SafeString:
    """Written here, since a template would take too long over a hundred columns in each of a hundred rows."""
    written = []
    for title, choices in groups:
        inner = "".join(
            f'<option value="{escape(key)}"{" selected" * (key == selected)}>{escape(label)}</option>'
            for key, label in choices
        )
        written.append(f'<optgroup label="{escape(title)}">{inner}</optgroup>' if title and inner else inner)
    return mark_safe("".join(written))


def kind_of(shape: Shape) -> str:
    return FORMATS.get(shape.format or "") or " or ".join(sorted(KINDS.get(name, name) for name in shape.types))


def as_typed(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class Pick:
    """A list to choose from, and a box where the choice needs text."""

    id: str
    label: str
    options: SafeString
    text: str | None
    is_expression: bool


@dataclass(frozen=True)
class ConditionControls:
    id: str
    condition: Condition
    columns: SafeString
    tests: SafeString


@dataclass(frozen=True)
class HelperControls:
    id: str
    helper: HelperDraft
    names: SafeString
    columns: SafeString
    unlisted: SafeString
    value_hint: str
    option_hint: str
