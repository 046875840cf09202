"""A mapping as the editor draws it: a branch for each field, with its controls."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from django.utils.safestring import SafeString

from feeds.definition.drafting.conditions import TESTS, Condition
from feeds.definition.drafting.figures import figures_of
from feeds.definition.drafting.helpers import HelperDraft
from feeds.definition.drafting.sketch import (
    DocumentSketch,
    Slot,
    Trail,
    content_shape,
    has_rows_within,
    is_list,
    is_nested,
    is_object,
)
from feeds.engine.helpers import HELPERS
from feeds.engine.mapping import field_path
from feeds.engine.shape import Shape
from feeds.views.onboarding.widgets import (
    CHOICE,
    COLUMN,
    EXPRESSION,
    FIGURE_TAKES,
    FORMATS,
    HINTS,
    MAX_CHOICES,
    REPEATED,
    TIME_TAKES,
    UNLISTED,
    Choices,
    ConditionControls,
    HelperControls,
    Pick,
    as_typed,
    kind_of,
    options,
)
from feeds.views.words import TAKES


@dataclass(frozen=True)
class Branch:
    document: DocumentSketch
    slot: Slot
    shape: Shape
    trail: Trail = ()
    name: str = ""
    path: str = ""
    is_required: bool = False
    has_rows: bool = False  # whether its place is made of several rows
    figures: frozenset[Trail] = frozenset()  # of the whole record

    @classmethod
    def of_record(cls, document: DocumentSketch, shape: Shape) -> "Branch":
        figures = frozenset(figure.trail for figure in figures_of(document, shape))
        return cls(document, document, shape, has_rows=bool(document.keys), figures=figures)

    @cached_property
    def at(self) -> str:
        return json.dumps(self.trail)

    @cached_property
    def id(self) -> str:
        return f"f{sha256(self.at.encode()).hexdigest()[:10]}"

    @cached_property
    def inner(self) -> Shape:
        return content_shape(self.slot, self.shape) if self.trail else self.shape

    @property
    def has_rows_inside(self) -> bool:
        return has_rows_within(self.slot, self.has_rows)

    @cached_property
    def children(self) -> list["Branch"]:
        """Required fields first, and plain ones before lists and groups."""
        slot, inner = self.slot, self.inner
        path = f"{self.path}[]" if self.trail and slot.each is not None else self.path

        def branch_of(step: str | int, child: Slot) -> Branch:
            if isinstance(step, int):
                name, shape, place = f"item {step + 1}", inner.item, f"{path}[]"
            else:
                name, shape, place = step, inner.field(step), field_path(path, step)
            trail, is_required = (*self.trail, step), step in inner.required
            return Branch(
                self.document, child, shape, trail, name, place, is_required, self.has_rows_inside, self.figures
            )

        branches = [branch_of(step, child) for step, child in slot.children]
        return sorted(branches, key=lambda branch: (not branch.is_required, is_nested(branch.shape)))

    def walk(self) -> Iterator["Branch"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def kind(self) -> str:
        return kind_of(self.shape)

    @property
    def description(self) -> str:
        return str(self.shape.first("description") or "")

    @property
    def example(self) -> str:
        examples = self.shape.first("examples")
        return as_typed(examples[0])[:80] if isinstance(examples, list) and examples else ""

    @property
    def is_item(self) -> bool:
        return isinstance(self.trail[-1], int)

    @property
    def is_group(self) -> bool:
        return self.slot.origin in ("fields", "items")

    @cached_property
    def size(self) -> int:
        return sum(1 + child.size for child in self.children)

    @property
    def aside(self) -> str:
        """What its further options say, for when they are closed."""
        conditions = " and ".join(one.in_words for one in self.slot.where)
        helpers = ", ".join(HELPERS[helper.name].lower() for helper in self.slot.then if self.slot.is_from_rows)
        return " · ".join(filter(None, [conditions and f"Only where {conditions}", helpers and f"Then: {helpers}"]))

    @property
    def has_more_fields(self) -> bool:
        return self.slot.origin == "fields" and (
            not self.inner.names or not set(self.inner.names) <= set(self.slot.fields)
        )

    @property
    def repeat(self) -> str:
        if self.slot.each is None:
            return "items" if self.slot.origin == "items" else "one"
        return "row" if self.slot.each == "row" else "keys"

    @property
    def is_list(self) -> bool:
        return is_list(self.shape) or self.repeat != "one"

    @property
    def repeats(self) -> SafeString | None:
        if self.shape.types and not self.is_list:
            return None
        choices = {
            "row": "One item per row",
            "keys": "One item per…",
            "items": "A fixed list of items",
            "one": "A column that holds the whole list" if is_list(self.shape) else "One value, not a list",
        }
        return options(self.repeat, ("", choices.items()))

    @property
    def constants(self) -> Choices:
        """The values that the schema allows, where it lists them."""
        listed = (
            [True, False]
            if self.inner.types == {"boolean"}
            else self.inner.first("enum") or [self.inner.first("const")]
        )
        allowed = [value for value in listed[:MAX_CHOICES] if isinstance(value, str | int | float)]
        return [(CHOICE + json.dumps(value), f"Always {as_typed(value)}") for value in allowed]

    @property
    def pick(self) -> Pick | None:
        if self.repeat == "items":
            return None
        first = [("", "Choose…" if self.is_required else "Not sent")]
        if self.slot.origin == "fields" or is_object(self.inner) or not self.inner.types:
            first.append(("fields", "Fields of its own"))
        if self.slot.origin == "items":
            first.append(("items", "A fixed list of items"))
        others = [*self.constants, ("value", "A constant…"), EXPRESSION]
        return self.pick_of(self.slot, "pick", f"Where {self.path} comes from", first, others)

    def pick_of(self, slot: Slot, name: str, label: str, first: Choices, others: Choices) -> Pick:
        selected = COLUMN + slot.column if slot.column else slot.origin
        if slot.origin == "value" and (choice := CHOICE + json.dumps(slot.text)) in dict(others):
            selected = choice
        text = as_typed(slot.text) if selected in ("value", "sql") else None
        written = options(selected, ("", first), ("Columns", self._columns(slot.column)), ("Other", others))
        return Pick(f"{self.id}-{name}", label, written, text, selected == "sql")

    def _columns(self, chosen: str | None) -> Choices:
        """A definition may spell a column in another case, or name one that has gone. It must stay chosen."""
        columns = self.document.columns
        return [(COLUMN + name, name) for name in [*columns, *([chosen] if chosen and chosen not in columns else [])]]

    @property
    def keys(self) -> list[Pick]:
        """With a spare one, by which a key is added."""
        picks = []
        for at, key in enumerate([*self.slot.keys, Slot()]):
            none = "Choose a column…" if self.trail else "Row"
            first = [("", none if not at and len(self.slot.keys) < 2 else "Remove" if key.origin else "And per…")]
            picks.append(
                self.pick_of(
                    key, f"key{at}", f"Column {at + 1} that tells {self.path or 'records'} apart", first, [EXPRESSION]
                )
            )
        return picks

    @property
    def is_figure(self) -> bool:
        return self.trail in self.figures

    @property
    def take(self) -> str:
        """As its control has it."""
        return self.slot.take or (REPEATED if self.is_figure and self.slot.is_repeated else "")

    @property
    def awaits_take(self) -> bool:
        return self.is_figure and not self.take

    @property
    def takes(self) -> SafeString | None:
        if self.is_figure:
            return options(self.take, ("", [(key, text) for key, text in FIGURE_TAKES.items() if key or not self.take]))
        if self.slot.is_from_rows and (self.has_rows_inside or self.slot.take):
            return options(self.take, ("", (TAKES | TIME_TAKES if self.inner.format in FORMATS else TAKES).items()))
        return None

    @property
    def shows_take(self) -> bool:
        return self.is_figure or bool(self.slot.take)

    @property
    def filters(self) -> list[ConditionControls]:
        """With a spare one, by which a condition is added."""
        found = []
        for at, condition in enumerate([*self.slot.where, Condition()]):
            selected = "sql" if condition.sql is not None else condition.column and COLUMN + condition.column
            first = [("", "Remove this condition" if selected else "Add a condition…")]
            columns = options(
                selected, ("", first), ("Columns", self._columns(condition.column)), ("Other", [EXPRESSION])
            )
            tests = options(condition.test, ("", [(name, test.label) for name, test in TESTS.items()]))
            found.append(ConditionControls(f"{self.id}-if{at}", condition, columns, tests))
        return found

    @property
    def helpers(self) -> list[HelperControls]:
        """With a spare one, by which a helper is added."""
        found = []
        for at, helper in enumerate([*self.slot.then, HelperDraft()] if self.slot.is_from_rows else []):
            names = options(
                helper.name, ("", [("", "Remove this helper" if helper.name else "Add a helper…"), *HELPERS.items()])
            )
            others = [(name, name) for _, name in self._columns(helper.value)] if helper.name == "join" else []
            columns, unlisted = (
                options(helper.value, ("", [("", "Choose…"), *others])),
                options(helper.option, ("", UNLISTED.items())),
            )
            found.append(
                HelperControls(
                    f"{self.id}-then{at}", helper, names, columns, unlisted, *HINTS.get(helper.name, ("", ""))
                )
            )
        return found

    @property
    def controls(self) -> object:
        """Which controls it has. While this stays the same, the branch is not drawn again under someone's hands."""
        slot = self.slot
        return (
            self.repeat,
            (slot.origin, bool(self.pick and self.pick.text is None), len(slot.items)),
            (bool(slot.take), self.is_figure, self.awaits_take),
            [helper.name for helper in slot.then],
            [key.origin for key in slot.keys],
            [(condition.sql is None, condition.needs_value) for condition in slot.where],
        )
