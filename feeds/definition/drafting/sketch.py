"""A feed that may be unfinished. Its settings are what remains when the unfinished parts are left out."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, Self

from pydantic import BaseModel

from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.definition.drafting.conditions import ColumnTypes, Condition, read_filter, write_filter
from feeds.definition.drafting.helpers import HelperDraft
from feeds.engine.mapping import Constant, Take, field_path
from feeds.engine.shape import Shape
from feeds.partners.base import Partner

Origin = Literal["", "column", "value", "sql", "fields", "items"]
Trail = tuple[str | int, ...]  # fields' names and positions in fixed lists, from the record down
# A schema may hold itself, many times over.
MAX_DEPTH = 8
MAX_SLOTS = 1000
TIMES = ("date", "datetime")
NUMBERS = ("integer", "decimal")


class Slot(BaseModel):
    """A node of a mapping. With no origin, or no text, it is shown but sends nothing."""

    origin: Origin = ""
    text: Constant = ""  # the column's name, the constant or the expression
    then: list[HelperDraft] = []
    take: Take | None = None
    is_repeated: bool = False  # whether someone has said that each row repeats the value, where no `take` is set
    each: "Literal['row'] | list[Slot] | None" = None
    where: list[Condition] = []
    fields: "dict[str, Slot]" = {}
    items: "list[Slot]" = []

    @classmethod
    def of_column(cls, name: str | None, take: Take | None = None) -> "Slot":
        return Slot(origin="column", text=name, take=take) if name else Slot()

    @classmethod
    def read(cls, declared: Any, columns: ColumnTypes) -> "Slot":
        given = declared if isinstance(declared, dict) else {"column": declared}
        origin: Any = next((key for key in ("column", "value", "sql", "fields", "items") if key in given), "")
        each = given.get("each")
        if each not in (None, "row"):
            each = [Slot.read(key, columns) for key in (each if isinstance(each, list) else [each])]
        return Slot(
            origin=origin if declared is not None else "",
            text=given[origin] if origin in ("column", "value", "sql") and declared is not None else "",
            then=[HelperDraft.read(step) for step in given.get("then") or []],
            take=given.get("take"),
            each=each,
            where=read_filter(given.get("where"), columns),
            fields={name: Slot.read(node, columns) for name, node in given.get("fields", {}).items()},
            items=[Slot.read(node, columns) for node in given.get("items", [])],
        )

    @property
    def keys(self) -> "list[Slot]":
        return self.each if isinstance(self.each, list) else []

    @property
    def is_from_rows(self) -> bool:
        return self.origin in ("column", "sql")

    @property
    def column(self) -> str | None:
        return str(self.text) if self.origin == "column" else None

    def written(self, columns: ColumnTypes) -> Json | None:
        """As a definition would hold it, or None when it sends nothing."""
        content: object
        if self.origin == "fields":
            content = {name: node for name, slot in self.fields.items() if (node := slot.written(columns))} or None
        elif self.origin == "items":
            content = [node for slot in self.items if (node := slot.written(columns))] or None
        else:
            content = self.text if self.origin and str(self.text).strip() else None
        if content is None:
            return None
        keys = [term for key in self.keys if (term := key.written(columns))]
        options: Json = {
            "each": (keys or "row") if self.each is not None else None,
            "where": write_filter(self.where, columns),
        }
        if self.is_from_rows:
            options |= {"then": [step for helper in self.then if (step := helper.written())], "take": self.take}
        return {self.origin: content} | {key: value for key, value in options.items() if value}

    def walk(self, path: str = "") -> "Iterator[tuple[str, Slot]]":
        """The slots below this one, with paths as findings name them."""
        inner = f"{path}[]" if self.each is not None and path else path
        named = [(field_path(inner, name), slot) for name, slot in self.fields.items() if self.origin == "fields"]
        for child_path, slot in named + [(f"{inner}[]", slot) for slot in self.items if self.origin == "items"]:
            yield child_path, slot
            yield from slot.walk(child_path)

    @property
    def children(self) -> "list[tuple[str | int, Slot]]":
        if self.origin == "items":
            return list(enumerate(self.items))
        return list(self.fields.items()) if self.origin == "fields" else []

    def take_from(self, origin: Origin, text: Constant = "") -> None:
        """Whether the earlier column was added up or repeated says nothing of this one."""
        if (origin, text) != (self.origin, self.text):
            self.origin, self.text, self.is_repeated = origin, text, False
            self.take = None if self.take == "sum" else self.take

    def settle(self, has_rows: bool) -> None:
        """A saved mapping has said how several rows give one value, if only by saying nothing."""
        self.is_repeated = has_rows and self.is_from_rows and not self.take
        for _, child in self.children:
            child.settle(has_rows_within(child, has_rows))


class DocumentSketch(Slot):
    origin: Origin = "fields"
    type: str
    source: str
    columns: dict[str, str] = {}  # the source's, as last seen
    own_schema: Json | None = None
    day: Slot = Slot()
    changed: Slot = Slot()
    is_unmapped: bool = False  # whether the rows go as they are, whatever `fields` holds
    awaits_refunds: bool = False  # whether nobody has said yet how refunds appear
    wants_corrections: bool = False  # whether that answer needs changed days to be sent again
    refund_column: str = ""
    others: Json = {}  # settings that the editor keeps as they are

    @classmethod
    def of(cls, declared: Json, columns: ColumnTypes) -> Self:
        edited = ("type", "source", "schema", "day", "changed", "each", "where", "fields")
        root = Slot.read({"fields": {}} | declared, columns)
        root.settle(bool(root.keys))
        return cls(
            type=declared["type"],
            source=declared["source"],
            columns=dict(columns),
            own_schema=declared.get("schema"),
            day=Slot.read(declared.get("day"), columns),
            changed=Slot.read(declared.get("changed"), columns),
            is_unmapped=not root.fields,
            each=root.each,
            where=root.where,
            fields=root.fields,
            others={key: value for key, value in declared.items() if key not in edited},
        )

    @property
    def sends_something(self) -> bool:
        return self.is_unmapped or bool(self.written(self.columns))

    def declared(self) -> Json:
        mapping = {"where": write_filter(self.where, self.columns)}
        mapping |= {} if self.is_unmapped else self.written(self.columns) or {}
        times = {"day": self.day.written(self.columns), "changed": self.changed.written(self.columns)}
        given = {"type": self.type, "source": self.source, "schema": self.own_schema, **times, **mapping}
        return {key: value for key, value in given.items() if value is not None} | self.others

    def schema_for(self, partner: Partner) -> Json:
        if self.own_schema is None and self.type in partner.record_types:
            return partner.record_types[self.type].schema
        return self.own_schema or {}

    def shape_for(self, partner: Partner) -> Shape:
        return Shape(self.schema_for(partner))

    def leave_out_empty(self, column: str) -> None:
        if column and (condition := Condition(column=column, test="filled")) not in self.where:
            self.where.append(condition)

    def group_by(self, keys: list[Slot]) -> None:
        """A record made of several rows stays whole, on the day of its earliest."""
        was_grouped = any(key.origin for key in self.keys)
        self.each = keys or None
        if was_grouped != any(key.origin for key in keys):
            self.day.take = None if was_grouped else "min"


class Sketch(BaseModel):
    settings: Json = {}  # all but the documents
    documents: list[DocumentSketch] = []

    @classmethod
    def of(cls, declared: Json, columns_of: Callable[[str], ColumnTypes]) -> Self:
        return cls(
            settings={key: value for key, value in declared.items() if key != "documents"},
            documents=[DocumentSketch.of(one, columns_of(one["source"])) for one in declared["documents"]],
        )

    @property
    def window(self) -> str:
        return str(self.settings.get("window", "day"))

    def declared(self) -> Json:
        policy = {"on_change": "correct"} if any(document.wants_corrections for document in self.documents) else {}
        return self.settings | policy | {"documents": [document.declared() for document in self.documents]}

    def stored(self) -> Json:
        return self.model_dump(mode="json", exclude_defaults=True)

    def document(self, record_type: str | None) -> DocumentSketch:
        """The first, if no type is named."""
        for document in self.documents:
            if document.type == (record_type or document.type):
                return document
        raise Refused(f"This feed has no {record_type} records any more.")


def content_shape(slot: Slot, shape: Shape) -> Shape:
    return shape.item if slot.each is not None else shape


def has_rows_within(slot: Slot, has_rows: bool) -> bool:
    """Whether a slot's content is made of several rows, given whether its place is."""
    return has_rows and slot.each != "row"


def is_list(shape: Shape) -> bool:
    return "array" in shape.types


def is_object(shape: Shape) -> bool:
    return "object" in shape.types or (not shape.types and bool(shape.names))


def is_nested(shape: Shape) -> bool:
    return is_list(shape) or is_object(shape)


def empty_slot(shape: Shape) -> Slot:
    """In the form that the schema calls for."""
    slot = Slot(each="row" if is_list(shape) else None)
    slot.origin = "fields" if is_object(content_shape(slot, shape)) else ""
    return slot


def required_names(shape: Shape) -> list[str]:
    return [name for name in shape.names if name in shape.required] + sorted(shape.required - set(shape.names))
