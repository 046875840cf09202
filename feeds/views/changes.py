"""Changes of settings, in the words of the pages rather than of the definition file."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from feeds.actions.audit import differences
from feeds.definition.settings import FeedSettings
from feeds.destinations import DESTINATIONS
from feeds.partners import PARTNERS
from feeds.sources import SOURCES
from feeds.views.forms import label_of
from feeds.views.words import COLUMN_TYPES, POLICIES, TAKES, WINDOWS

WORDS = {key: field.title for key, field in FeedSettings.model_fields.items() if field.title} | {
    "changed": "Time of change",
    "day": "Day of a row",
    "each": "One for each",
    "sql": "Expression",
    "take": "From several rows",
    "timezone": "Time zone",
    "type": "Record type",
    "where": "Only rows where",
}
# What follows each of these is a name that a person or a partner chose, and is shown as it is.
NAMED = {"columns": "Column {}", "fields": "{}", "schemas": "Schema of {}", "sources": "Source {}"}
NUMBERED = {"documents": "Document {}", "items": "Item {}"}
VALUES = {"columns": COLUMN_TYPES, "take": TAKES, "window": WINDOWS} | dict.fromkeys(
    ("on_change", "on_empty", "on_odd_volume"), POLICIES
)


def in_words(changes: Iterable[Sequence[Any]]) -> Iterator[tuple[str, str | None, str | None]]:
    """A row for each single value, even where a whole group of settings was added or removed."""
    for place, before, after in changes:
        steps = place.split(".")
        if _is_schema(steps) or not (_is_group(before) or _is_group(after)):
            yield _place(steps), _value(before, steps), _value(after, steps)
            continue
        if single := [side for side in (before, after) if side is not None and not _is_group(side)]:
            said = _value(single[0], steps)
            yield (_place(steps), None, said) if _is_group(before) else (_place(steps), said, None)
        yield from in_words(differences(_members(before), _members(after), place))


def _is_group(value: object) -> bool:
    if isinstance(value, list):
        return any(isinstance(one, dict) for one in value)
    return isinstance(value, dict) and bool(value)


def _members(value: Any) -> dict[Any, Any]:
    return {} if not _is_group(value) else value if isinstance(value, dict) else dict(enumerate(value))


def _is_schema(steps: list[str]) -> bool:
    return (steps[-3:-2], steps[-1]) == (["documents"], "schema") or steps[-2:-1] == ["schemas"]


def _place(steps: list[str]) -> str:
    words, rest = [], iter(steps[1:] if steps[0] == "content" and steps[1:] else steps)
    for step in rest:
        if step in NAMED and (name := next(rest, None)):
            words.append(NAMED[step].format(name))
        elif step in NUMBERED and (position := next(rest, "")).isdecimal():
            words.append(NUMBERED[step].format(int(position) + 1))
        else:
            words.append(f"No. {int(step) + 1}" if step.isdecimal() else WORDS.get(step) or label_of(step))
        if step in ("schema", "schemas") and (inside := ".".join(rest)):
            words.append(inside)
    return " → ".join(words)


def _value(value: object, steps: list[str]) -> str | None:
    if value is None:
        return None
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, dict):
        return "A JSON Schema" if _is_schema(steps) else "None"
    if isinstance(value, list):
        return ", ".join(str(_value(one, steps)) for one in value) or "None"
    if not isinstance(value, str):
        return str(value)
    # Quotes show a tab or a space that would otherwise look like nothing.
    return _choice(value, _settings(steps)) if value.strip() else json.dumps(value, ensure_ascii=False)


def _settings(steps: list[str]) -> list[str]:
    """The steps that name settings. A field may be called `take` too, and a schema or a lookup may hold any key."""
    found, rest = [], iter(steps)
    for step in rest:
        found.append(step)
        if step in ("schema", "schemas", "lookup"):
            break
        if step in NAMED:
            next(rest, None)
    return found


def _choice(value: str, settings: list[str]) -> str:
    *_, owner, setting = "", *settings
    if setting == "partner" and value in PARTNERS:
        return PARTNERS[value].title
    if setting == "kind" and owner == "route":
        return label_of(value)
    kinds = DESTINATIONS if owner in ("destination", "store") else SOURCES
    if setting == "kind" and value in kinds:
        return kinds[value].title
    return VALUES.get(setting, {}).get(value, value)
