"""A first mapping for any schema, from the names and types of a source's columns."""

from feeds.base.settings import Json
from feeds.definition.drafting.conditions import Columns, quote_name
from feeds.definition.drafting.meanings import NAMES, meaning_of, plain
from feeds.definition.drafting.sketch import (
    MAX_DEPTH,
    DocumentSketch,
    Slot,
    content_shape,
    empty_slot,
    is_list,
    is_object,
    required_names,
)
from feeds.engine.shape import Shape

TIMES = ("date", "datetime")
NUMBERS = ("integer", "decimal")
SCHEMAS = {
    "text": {"type": "string"},
    "integer": {"type": "integer"},
    "decimal": {"type": "number"},
    "boolean": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
}
KINDS = {"time": TIMES, "changed": TIMES} | dict.fromkeys(("quantity", "price", "revenue", "total"), NUMBERS)


def column_for(meaning: str, columns: Columns) -> str | None:
    """The column that best carries a meaning."""
    suited = {
        plain(name): name for name, kind in reversed(list(columns.items())) if kind.startswith(KINDS.get(meaning, ""))
    }
    return next((suited[name] for name in NAMES[meaning] if name in suited), None)


def day_column(columns: Columns) -> str | None:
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
    columns = document.columns
    is_as_it_is = set(shape.names) <= set(columns)
    if (
        not (document.written(columns) or is_as_it_is)
        and (order := column_for("order", columns))
        and _is_one_order(document, shape)
    ):
        document.group_by([Slot.of_column(order)])
    found = _Suggester(columns, document.day.column).fields(shape, document.type, bool(document.keys))
    for name, slot in found.items():
        if name not in stamped and not (name in document.fields and document.fields[name].written(columns)):
            document.fields[name] = slot


def schema_of_columns(columns: Columns) -> Json:
    """For a partner that takes the rows as they are."""
    return {"type": "object", "properties": {name: SCHEMAS[kind.partition("(")[0]] for name, kind in columns.items()}}


def suggest_field(name: str, parent: str, shape: Shape, columns: Columns, has_rows: bool) -> Slot:
    return _Suggester(columns, None).slot(name, parent, shape, has_rows)


def _is_one_order(document: DocumentSketch, shape: Shape) -> bool:
    """Whether a record is a whole order, rather than one of its lines."""
    meanings = {_meaning(name, document.type) for name in shape.names}
    return "order" in meanings and ("lines" in meanings or not meanings & {"sku", "quantity"})


def _meaning(name: str, parent: str) -> str | None:
    return meaning_of(name) or meaning_of(f"{parent} {name}")


class _Suggester:
    """`has_rows` says that a place is made of several rows, which must come to one value."""

    def __init__(self, columns: Columns, day: str | None) -> None:
        self._columns = columns
        self._day = day or day_column(columns)
        self._by_name = {plain(name): name for name in reversed(list(columns))}

    def fields(self, shape: Shape, parent: str, has_rows: bool, depth: int = 0, named: bool = False) -> dict[str, Slot]:
        """With `named`, a column must bear the parent's name too: a store's `name` is not the column `Name`."""
        found = {}
        for name in dict.fromkeys([*shape.names, *required_names(shape)]):
            inner, is_required = shape.field(name), name in shape.required
            is_nested = is_list(inner) or is_object(inner)
            if is_nested and not is_required and (named or (is_list(inner) and meaning_of(name) != "lines")):
                continue
            slot = self.slot(name, parent, inner, has_rows, depth, named, is_required)
            if is_required or slot.written(self._columns):
                found[name] = slot
        if not shape.required and (shape.first("anyOf") or shape.first("oneOf")):
            return dict(list(found.items())[:1])  # the fields belong to forms that exclude each other
        return found

    def slot(
        self,
        name: str,
        parent: str,
        shape: Shape,
        has_rows: bool,
        depth: int = 0,
        named: bool = False,
        is_required: bool = True,
    ) -> Slot:
        slot = empty_slot(shape, depth)
        inner = content_shape(slot, shape)
        if slot.origin != "fields":
            value = self._value(f"{parent} {name}" if named else name, parent, inner, has_rows and not slot.each)
            choices = inner.first("enum") or [inner.first("const")]
            if not value.origin and is_required and len(choices) == 1 and isinstance(choices[0], str | int | float):
                value = Slot(origin="value", text=choices[0])
            return value.model_copy(update={"each": slot.each})
        if depth < MAX_DEPTH:
            slot.fields = self.fields(
                inner, name, has_rows and not slot.each, depth + 1, named or (not is_required and not slot.each)
            )
            needed = [slot.fields[name] for name in inner.required]
            if not is_required and not all(one.written(self._columns) for one in needed):
                return Slot()  # half an object would reject every record
        return slot

    def _value(self, name: str, parent: str, shape: Shape, has_rows: bool) -> Slot:
        meaning = _meaning(name, parent)
        choices = [name if name in self._columns else None]
        choices += [self._by_name.get(plain(f"{parent} {name}")), self._by_name.get(plain(name))]
        if meaning:
            choices.append(self._day if meaning == "time" else column_for(meaning, self._columns))
        column = next((choice for choice in choices if choice and _suits(self._columns[choice], shape)), None)
        if column:
            is_time = self._columns[column] in TIMES
            if has_rows and meaning in ("revenue", "quantity"):
                return Slot.of_column(column, "sum")
            return Slot.of_column(column, ("max" if meaning == "changed" else "min") if has_rows and is_time else None)
        return self._amount(has_rows) if meaning in ("revenue", "total") and _suits("decimal", shape) else Slot()

    def _amount(self, has_rows: bool) -> Slot:
        if revenue := column_for("revenue", self._columns):
            return Slot.of_column(revenue, "sum" if has_rows else None)
        quantity, price = column_for("quantity", self._columns), column_for("price", self._columns)
        if not (quantity and price):
            return Slot()
        return Slot(
            origin="sql", text=f"{quote_name(quantity)} * {quote_name(price)}", take="sum" if has_rows else None
        )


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
