"""Which of a schema's fields the editor shows, and how the others are found."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from feeds.base.errors import Refused
from feeds.definition.drafting.conditions import ColumnTypes
from feeds.definition.drafting.sketch import (
    MAX_DEPTH,
    MAX_SLOTS,
    DocumentSketch,
    Slot,
    content_shape,
    empty_slot,
    has_rows_within,
    is_list,
    is_nested,
    required_names,
)
from feeds.definition.drafting.suggestions import suggest_field
from feeds.engine.mapping import field_path
from feeds.engine.shape import Shape

SMALL_SCHEMA = 25  # up to this many fields, all are shown
MAX_SEARCHED = 5000
MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class KnownField:
    """A field of the schema, with the names that lead to it."""

    names: tuple[str, ...]
    shape: Shape

    @property
    def description(self) -> str:
        return str(self.shape.first("description") or "")


def known_fields(shape: Shape) -> Iterator[KnownField]:
    """The shallowest first."""
    waiting = deque([KnownField((), shape)])
    while waiting:
        parent = waiting.popleft()
        inner = parent.shape.item if is_list(parent.shape) else parent.shape
        for name in inner.names:
            yield (known := KnownField((*parent.names, name), inner.field(name)))
            if len(known.names) < MAX_DEPTH:
                waiting.append(known)


def show_expected(record: Slot, shape: Shape, stamped: set[str]) -> None:
    """Make room for what is required, and in a small schema for everything."""
    is_small = len(list(islice(known_fields(shape), SMALL_SCHEMA + 1))) <= SMALL_SCHEMA
    waiting, count = deque([(record, shape, 0)]), 0
    while waiting and count < MAX_SLOTS:
        slot, inner, depth = waiting.popleft()
        if slot.origin == "fields" and depth < MAX_DEPTH:
            for name in required_names(inner) + (inner.names if is_small else []):
                if name not in slot.fields and (depth or name not in stamped):
                    slot.fields[name] = empty_slot(inner.field(name))
        below = [(child, inner.field(name)) for name, child in slot.fields.items()]
        for child, place in below + [(item, inner.item) for item in slot.items]:
            waiting.append((child, content_shape(child, place), depth + 1))
            count += 1


def missing_fields(slot: Slot, shape: Shape, columns: ColumnTypes, stamped: set[str], path: str = "") -> list[str]:
    """The paths of required fields that send nothing. `shape` is that of the slot's content."""
    if isinstance(slot, DocumentSketch) and slot.is_unmapped:
        return []
    if slot.origin == "items":
        items = [(item, content_shape(item, shape.item)) for item in slot.items if item.written(columns)]
        return [found for item, inner in items for found in missing_fields(item, inner, columns, set(), f"{path}[]")]
    missing = []
    for name in dict.fromkeys([*required_names(shape), *slot.fields]) if slot.origin == "fields" else []:
        child, place = slot.fields.get(name, Slot()), field_path(path, name)
        is_sent = bool(child.written(columns))
        if is_sent or (name in shape.required and name not in stamped):
            inner = content_shape(child, shape.field(name))
            below = missing_fields(child, inner, columns, set(), f"{place}[]" if child.each else place)
            missing += below or ([] if is_sent else [place])
    return missing


def search(slot: Slot, shape: Shape, words: str) -> list[KnownField]:
    """Fields below a slot that are not shown. Without words, those directly in it."""
    wanted = words.casefold().split()
    by_name, by_description = [], []
    for known in islice(known_fields(shape), MAX_SEARCHED):
        if not wanted and len(known.names) > 1:
            break
        if _is_shown(slot, known.names):
            continue
        path = " ".join(known.names).casefold()
        if all(word in path for word in wanted):
            by_name.append(known)
        elif all(word in f"{path} {known.description.casefold()}" for word in wanted):
            by_description.append(known)
    return by_name + by_description


def _is_shown(slot: Slot, names: Sequence[str]) -> bool:
    if slot.origin == "items" and names:
        return all(_is_shown(item, names) for item in slot.items)
    return not names or (names[0] in slot.fields and _is_shown(slot.fields[names[0]], names[1:]))


def add_field(
    slot: Slot, shape: Shape, names: Sequence[str], parent: str, columns: ColumnTypes, has_rows: bool
) -> None:
    """Show a field at any depth below a slot, with a suggestion for it. `shape` is that of the slot's content."""
    if len(names) > MAX_DEPTH or not all(0 < len(name) <= MAX_NAME_LENGTH and name.isprintable() for name in names):
        raise Refused(f"Give the field a name of up to {MAX_NAME_LENGTH} letters.")
    if slot.origin == "items":
        for item in slot.items:
            add_field(item, content_shape(item, shape.item), names, parent, columns, has_rows)
        return
    if slot.origin not in ("", "fields"):
        raise Refused(f"{parent} is filled as a whole.", "Set it to be made of its fields first.")
    slot.origin = "fields"
    name, place = names[0], shape.field(names[0])
    if name not in slot.fields:
        slot.fields[name] = (
            empty_slot(place) if is_nested(place) else suggest_field(name, parent, place, columns, has_rows)
        )
    if names[1:]:
        child = slot.fields[name]
        add_field(child, content_shape(child, place), names[1:], name, columns, has_rows_within(child, has_rows))
