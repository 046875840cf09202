"""A first mapping for any schema, from the names and types of a source's columns."""

from dataclasses import dataclass, replace

from feeds.base.settings import Json
from feeds.definition.drafting.conditions import ColumnTypes
from feeds.definition.drafting.meanings import NAMES, meaning_of, plain
from feeds.definition.drafting.sketch import (
    MAX_DEPTH,
    MAX_SLOTS,
    NUMBERS,
    TIMES,
    DocumentSketch,
    Slot,
    content_shape,
    empty_slot,
    is_nested,
    is_object,
    required_names,
)
from feeds.engine.shape import SCHEMA_OF_TYPE, Shape
from feeds.sources.query.joins import quoted

KINDS = {"time": TIMES, "changed": TIMES} | dict.fromkeys(("quantity", "price", "revenue", "total"), NUMBERS)


def column_for(meaning: str, columns: ColumnTypes) -> str | None:
    """The column that best carries a meaning."""
    suited = {
        plain(name): name for name, kind in reversed(list(columns.items())) if kind.startswith(KINDS.get(meaning, ""))
    }
    return next((suited[name] for name in NAMES[meaning] if name in suited), None)


def day_column(columns: ColumnTypes) -> str | None:
    times = [name for name, kind in columns.items() if kind in TIMES]
    return column_for("time", columns) or next((name for name in times if meaning_of(name) != "changed"), None)


def suggest_times(document: DocumentSketch, window: str) -> None:
    columns = document.columns
    if window == "day" and not document.day.origin:
        document.day = Slot.of_column(day_column(columns), "min" if document.keys else None)
    if window == "changes" and not document.changed.origin:
        document.changed = Slot.of_column(column_for("changed", columns) or day_column(columns))


def suggest_document(document: DocumentSketch, shape: Shape, stamped: set[str]) -> None:
    """Fill the fields that are not mapped yet. `stamped` are those that the run fills."""
    columns, names = document.columns, set(shape.names)
    objects = {name for name in names if is_object(shape.field(name))}
    tops = {top if (top := name.partition(".")[0]) in objects else name for name in columns}
    if columns and tops <= names and shape.required - stamped <= tops:  # the rows are records already
        found = {name: Slot.of_column(name) for name in columns if name in names}
        is_flat = not any(is_nested(shape.field(name)) for name in tops)
        document.is_unmapped |= not is_flat and not document.written(columns)
    else:
        order = column_for("order", columns)
        if order and not document.written(columns) and not names <= set(columns) and _is_one_order(document, shape):
            document.group_by([Slot.of_column(order)])
        place = _Place(document.type, shape, has_rows=bool(document.keys))
        found = _Suggester(columns, document.day.column).fields(place)
    for name, slot in found.items():
        if name not in stamped and not (name in document.fields and document.fields[name].written(columns)):
            document.fields[name] = slot


def columns_used(document: DocumentSketch) -> set[str]:
    """By the suggestions, which quote every column in an expression."""
    if document.is_unmapped:
        return set(document.columns)
    texts = [quoted(slot.column) if slot.column else str(slot.text) for _, slot in document.walk()]
    return {name for name in document.columns if any(quoted(name) in text for text in texts)}


def schema_of_columns(columns: ColumnTypes) -> Json:
    """For a partner that takes the rows as they are."""
    return {
        "type": "object",
        "properties": {name: SCHEMA_OF_TYPE[kind.partition("(")[0]] for name, kind in columns.items()},
    }


def suggest_field(name: str, parent: str, shape: Shape, columns: ColumnTypes, has_rows: bool) -> Slot:
    return _Suggester(columns, None).slot(_Place(name, shape, parent, has_rows))


def _is_one_order(document: DocumentSketch, shape: Shape) -> bool:
    """Whether a record is a whole order, rather than one of its lines."""
    meanings = {_meaning(name, document.type) for name in shape.names}
    return "order" in meanings and ("lines" in meanings or not meanings & {"sku", "quantity"})


def _meaning(name: str, parent: str) -> str | None:
    return meaning_of(name) or meaning_of(f"{parent} {name}")


@dataclass(frozen=True)
class _Place:
    name: str
    shape: Shape
    parent: str = ""
    has_rows: bool = False  # it is made of several rows, which must come to one value
    is_required: bool = True
    is_aside: bool = False  # in an optional object, whose name a column must bear: a store's `name` is not `Name`
    depth: int = 0

    def field(self, name: str) -> "_Place":
        is_required = name in self.shape.required
        return _Place(
            name, self.shape.field(name), self.name, self.has_rows, is_required, self.is_aside, self.depth + 1
        )

    @property
    def is_worth_a_look(self) -> bool:
        if self.is_required or not is_nested(self.shape):
            return self.depth <= MAX_DEPTH
        return not self.is_aside and (is_object(self.shape) or meaning_of(self.name) == "lines")


class _Suggester:
    def __init__(self, columns: ColumnTypes, day: str | None) -> None:
        self._columns = columns
        self._visits = 0
        self._day = day or day_column(columns)
        self._by_name = {plain(name): name for name in reversed(list(columns))}

    def fields(self, place: _Place) -> dict[str, Slot]:
        shape = place.shape
        found: dict[str, Slot] = {}
        self._visits += len(shape.names)
        if place.depth and self._visits > MAX_SLOTS:
            return found
        for inner in map(place.field, dict.fromkeys([*shape.names, *required_names(shape)])):
            if inner.is_worth_a_look and ((slot := self.slot(inner)).written(self._columns) or inner.is_required):
                found[inner.name] = slot
        if place.depth and not shape.required and (shape.first("anyOf") or shape.first("oneOf")):
            return dict(list(found.items())[:1])  # the fields belong to forms that exclude each other
        return found

    def slot(self, place: _Place) -> Slot:
        slot = empty_slot(place.shape)
        inner = replace(place, shape=content_shape(slot, place.shape), has_rows=place.has_rows and not slot.each)
        if slot.origin != "fields":
            return (self._value(inner) or self._constant(inner) or Slot()).model_copy(update={"each": slot.each})
        slot.fields = self.fields(replace(inner, is_aside=place.is_aside or not (place.is_required or slot.each)))
        is_whole = all(slot.fields.get(name, Slot()).written(self._columns) for name in inner.shape.required)
        has_data = any(child.is_from_rows for _, child in slot.walk())
        # Half an object would reject every record.
        return slot if place.is_required or (is_whole and has_data) else Slot()

    def _value(self, place: _Place) -> Slot | None:
        whole_name = f"{place.parent} {place.name}"
        name = whole_name if place.is_aside else place.name
        meaning = _meaning(name, place.parent)
        choices = [
            name if name in self._columns else None,
            *(self._by_name.get(plain(one)) for one in (whole_name, name)),
        ]
        if meaning:
            choices.append(self._day if meaning == "time" else column_for(meaning, self._columns))
        column = next((choice for choice in choices if choice and _suits(self._columns[choice], place.shape)), None)
        if not column:
            is_amount = meaning in ("revenue", "total") and _suits("decimal", place.shape)
            return self._amount(place.has_rows) if is_amount else None
        if place.has_rows and _is_of_one_line(column):
            return Slot.of_column(column, "sum")
        if place.has_rows and self._columns[column] in TIMES:
            return Slot.of_column(column, "max" if meaning == "changed" else "min")
        return Slot.of_column(column)

    def _constant(self, place: _Place) -> Slot | None:
        """The only value allowed, or the one that says what its object is, as `sku` does for a product's id."""
        choices = place.shape.first("enum") or [place.shape.first("const")]
        value = choices[0] if len(choices) == 1 else meaning_of(place.parent)
        is_sure = place.is_required and value in choices and isinstance(value, str | int | float)
        return Slot(origin="value", text=value) if is_sure else None

    def _amount(self, has_rows: bool) -> Slot | None:
        if revenue := column_for("revenue", self._columns):
            return Slot.of_column(revenue, "sum" if has_rows and _is_of_one_line(revenue) else None)
        quantity, price = column_for("quantity", self._columns), column_for("price", self._columns)
        if not (quantity and price):
            return None
        return Slot(origin="sql", text=f"{quoted(quantity)} * {quoted(price)}", take="sum" if has_rows else None)


def _is_of_one_line(column: str) -> bool:
    """Such as `Line Total`. Other figures may be the whole record's, repeated: see `figures.py`."""
    return meaning_of(column) in ("revenue", "quantity") and plain(column).startswith(("line ", "product "))


def _suits(column_type: str, shape: Shape) -> bool:
    if shape.format in ("date", "date-time"):
        return column_type in TIMES
    if shape.first("enum"):
        return column_type == "text"
    if not shape.types or "string" in shape.types:
        return True
    if shape.types & {"number", "integer"}:
        return column_type.startswith(NUMBERS)
    return column_type == "boolean" and "boolean" in shape.types
