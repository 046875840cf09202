"""Values as the JSON that the partner's schema asks for."""

from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from feeds.engine.column_types import ANY_DECIMAL
from feeds.engine.groups import Groups
from feeds.engine.json_text import Fragments, Piece, escape, gather, on_one_line
from feeds.engine.rows import filled
from feeds.engine.shape import Shape
from feeds.engine.time_style import TimeStyle
from feeds.engine.times import local_times
from feeds.engine.values import as_text, natural_type, once_each, trim_fraction


def conversion_for(kind: pa.DataType, shape: Shape) -> str | None:
    """The column type that values of this kind must first become, if any, to suit the schema."""
    given = natural_type(kind)
    if shape.format == "date-time" and given in ("text", "date"):
        return "datetime"
    if given == "text" and shape.format == "date":
        return "date"
    if not shape.types or "string" in shape.types:
        return None
    if given == "text" and shape.types & {"number", "integer"}:
        return ANY_DECIMAL if "number" in shape.types else "integer"
    if given == "boolean" or "boolean" not in shape.types or shape.types & {"number", "integer"}:
        return None
    return "boolean"


def holds_json(kind: pa.DataType, shape: Shape) -> bool:
    """Text that is mapped to an object or a list is taken to be that value's JSON."""
    return pa.types.is_string(kind) and bool(shape.types) and shape.types <= {"object", "array"}


def encode(values: pa.Array, shape: Shape, zone: ZoneInfo, style: TimeStyle) -> Fragments:
    if pa.types.is_list(values.type):
        items = encode(values.flatten(), shape.item, zone, style)
        lists = Groups.of_sizes(values.value_lengths().fill_null(0).to_numpy())
        return gather(items, lists.keeping(items.present).bounds)
    present = filled(values)
    return Fragments(_pieces(values, shape, zone, style), present, present)


def _pieces(values: pa.Array, shape: Shape, zone: ZoneInfo, style: TimeStyle) -> list[Piece]:
    given = natural_type(values.type)
    if holds_json(values.type, shape):
        return [on_one_line(values)]
    if given == "text":
        return ['"', escape(values), '"']
    if given == "datetime" and shape.format == "date":
        return ['"', as_text(local_times(values, zone).cast(pa.date32())), '"']
    if given == "datetime":
        return ['"', once_each(values, lambda times: _time_text(times, style)), style.suffix + '"']
    if given == "boolean" and shape.types and not shape.types & {"boolean", "string"}:
        values = values.cast(pa.int8())
    own_types = {"boolean"} if given == "boolean" else {"number", "integer"}
    quoted = given == "date" or ("string" in shape.types and not shape.types & own_types)
    return ['"', as_text(values), '"'] if quoted else [as_text(values)]


def _time_text(times: pa.Array, style: TimeStyle) -> pa.Array:
    text = trim_fraction(local_times(times, ZoneInfo(style.zone)).cast(pa.string()))
    return pc.replace_substring(text, " ", style.separator)
