"""Exact conversion to the column types. A value that would change becomes null, for the caller to reject.

In Arrow, text is `string` (never empty), integer `int64`, decimal `decimal128(38, places)`, boolean `bool`,
date `date32` and datetime `timestamp[us, UTC]`.
"""

from collections.abc import Callable
from decimal import Context, Decimal
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.engine.column_types import DEFAULT_PLACES, MAX_PLACES, decimal_places
from feeds.engine.json_text import data_of, offsets_of
from feeds.engine.rows import Fault, filled
from feeds.engine.times import LOCAL_TIME, TIMESTAMP, local_times, localise, within_calendar

NO_TEXT = pa.scalar(None, pa.string())
# Leaves room to multiply and sum within Arrow's 38 digits.
MAX_WHOLE_DIGITS = 20
MANY_VALUES = 200  # enough to repay compiling a pattern twice

TRUE_WORDS = ["true", "t", "yes", "y", "1"]
FALSE_WORDS = ["false", "f", "no", "n", "0"]
DATE = r"\d{4}-\d\d-\d\d"
CLOCK = r"[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"


def convert(values: pa.Array, column_type: str, zone: ZoneInfo) -> pa.Array:
    """Values of any flat Arrow type as `column_type`."""
    if pa.types.is_dictionary(values.type):
        return convert(values.dictionary, column_type, zone).take(values.indices)
    kind, places = values.type, decimal_places(column_type)
    if pa.types.is_timestamp(kind):
        values = within_calendar(values)
    if column_type == "datetime" and pa.types.is_timestamp(kind):
        if kind.tz:
            return values.cast(TIMESTAMP, safe=False)
        return once_each(values.cast(LOCAL_TIME, safe=False), lambda times: localise(times, zone))
    if column_type == "integer" and pa.types.is_signed_integer(kind):
        return values.cast(pa.int64())
    if places is not None and pa.types.is_decimal(kind) and _fits(kind, places):
        return values.cast(pa.decimal128(38, places))
    if column_type == "date" and pa.types.is_timestamp(kind) and kind.tz:
        values = local_times(values.cast(TIMESTAMP, safe=False), zone)
    text = as_text(values)
    if column_type == "text":
        return text
    return once_each(text, lambda distinct: parse(pc.utf8_trim_whitespace(distinct), column_type, zone))


def _fits(kind: pa.DataType, places: int) -> bool:
    return bool(0 <= kind.scale <= places and kind.precision - kind.scale <= 38 - places)


@lru_cache
def natural_type(kind: pa.DataType) -> str:
    """The column type of values that bring a type of their own."""
    if pa.types.is_dictionary(kind):
        return natural_type(kind.value_type)
    if pa.types.is_decimal(kind) and kind.scale > DEFAULT_PLACES:
        return f"decimal({min(kind.scale, MAX_PLACES)})"
    tests = {
        "integer": pa.types.is_integer(kind),
        "decimal": pa.types.is_decimal(kind) or pa.types.is_floating(kind),
        "boolean": pa.types.is_boolean(kind),
        "date": pa.types.is_date(kind),
        "datetime": pa.types.is_timestamp(kind),
    }
    return next((name for name, matches in tests.items() if matches), "text")


def lost_values(given: pa.Array, converted: pa.Array, column_type: str, column: str) -> list[tuple[int, Fault]]:
    """A fault for each value that `convert` could not keep."""
    if converted.null_count == given.null_count or column_type == "text":
        return []
    positions = np.flatnonzero(filled(given) & ~filled(converted))
    texts = given.take(positions).cast(pa.string())
    written = filled(as_text(pc.utf8_trim_whitespace(texts)))
    cause = f"is not {_describe(column_type)}"
    lost = zip(positions[written].tolist(), texts.filter(written).to_pylist(), strict=True)
    return [(position, Fault(cause, column, text)) for position, text in lost]


def _describe(column_type: str) -> str:
    return {
        "integer": "a whole number (an id with leading zeros or over 18 digits must be text)",
        "boolean": "true or false",
        "date": "a date such as 2024-06-13",
        "datetime": "a date and time such as 2024-06-13 12:34:56",
    }.get(column_type, f"a number with at most {decimal_places(column_type)} decimal places")


def once_each(values: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Prices, quantities and times repeat, so change only the distinct ones."""
    encoded = values.dictionary_encode()
    return change(encoded.dictionary).take(encoded.indices)


def as_text(values: pa.Array) -> pa.Array:
    """Values as plain text: no exponent or padding on decimals, and null for the empty string."""
    if pa.types.is_decimal(values.type):
        return once_each(values, _decimal_text)
    if pa.types.is_list(values.type):
        return pa.array(
            [None if items is None else repr(items) for items in values.cast(pa.list_(pa.string())).to_pylist()],
            pa.string(),
        )
    text = values.cast(pa.string())
    if not len(text) or (has_letters := np.diff(offsets_of(text)) > 0).all():
        return text
    # Only the mark of which are null changes, so the letters need no copy.
    validity = np.packbits(np.concatenate([np.zeros(text.offset, bool), has_letters & filled(text)]), bitorder="little")
    return pa.StringArray.from_buffers(len(text), *text.buffers()[1:], pa.py_buffer(validity), offset=text.offset)


def _decimal_text(values: pa.Array) -> pa.Array:
    text = values.cast(pa.string())
    if not 0 <= values.type.scale <= DEFAULT_PLACES:  # only then does Arrow write exponents
        text = _redo(text, pc.match_substring(text, "E"), lambda tiny: format(Decimal(tiny), "f"))
    return trim_fraction(text) if values.type.scale > 0 else text


def trim_fraction(text: pa.Array) -> pa.Array:
    """Drop the zeros that pad a fraction. Every value must have a decimal point."""
    return pc.ascii_rtrim(pc.ascii_rtrim(text, "0"), ".")


def parse(text: pa.Array, column_type: str, zone: ZoneInfo) -> pa.Array:
    """Trimmed text in its plain form as any type but text."""
    if (places := decimal_places(column_type)) is not None:
        return _parse_decimals(text, places)
    if column_type == "integer":
        if matching(text, r"-?(0|[1-9]\d{0,17})").null_count == text.null_count:
            return text.cast(pa.int64())
        whole = matching(text, r"[+-]?(0|[1-9]\d{0,18})(\.0+)?")
        return _cast(pc.replace_substring_regex(whole, r"^\+|\.0+$", ""), pa.int64())
    if column_type == "boolean":
        place = pc.index_in(pc.ascii_lower(text), pa.array(TRUE_WORDS + FALSE_WORDS))
        return pc.less(place, len(TRUE_WORDS))
    if column_type == "date":
        days = matching(text, DATE + r"([T ]00:00(:00(\.0+)?)?)?")
        return _cast(pc.utf8_slice_codeunits(days, 0, 10), pa.date32())
    return _parse_times(text, zone)


def _parse_decimals(text: pa.Array, places: int) -> pa.Array:
    whole = rf"-?\d{{1,{MAX_WHOLE_DIGITS}}}"
    plain = matching(text, whole + (rf"(\.\d{{1,{places}}})?" if places else ""))
    if plain.null_count > text.null_count:
        other = matching(text, r"[+-]?(\d{1,40}\.?\d{0,60}|\.\d{1,60})([eE][+-]?\d{1,3})?")
        unusual = pc.and_(other.is_valid(), plain.is_null())
        plain = _redo(other, unusual, lambda number: _plain_decimal(Decimal(number), places))
    return plain.cast(pa.decimal128(38, places))


def _plain_decimal(number: Decimal, places: int) -> str | None:
    number = number.normalize(Context(prec=100))
    # A binary float is good for 15 digits, so 2.5499999999999998 is a program's way to print 2.55.
    denoised = number.normalize(Context(prec=15))
    is_noise = len(number.as_tuple().digits) > 15 and len(denoised.as_tuple().digits) <= 12
    for candidate in (number, denoised) if is_noise else (number,):
        if -int(candidate.as_tuple().exponent) <= places and candidate.adjusted() < MAX_WHOLE_DIGITS:
            return format(candidate, "f")
    return None


def without_noise(text: pa.Array) -> pa.Array:
    """Numbers whose column states no places, with 0.30000000000000004 as the 0.3 that a program meant."""

    def denoised(distinct: pa.Array) -> pa.Array:
        suspects = pc.match_substring_regex(distinct, r"^-?\d{1,20}\.\d{0,6}(0{5,20}|9{5,20})\d\d?$")
        return _redo(distinct, suspects, lambda number: _plain_decimal(Decimal(number), DEFAULT_PLACES) or number)

    return once_each(text, denoised)


def _parse_times(text: pa.Array, zone: ZoneInfo) -> pa.Array:
    local = matching(text, DATE + CLOCK)
    if local.null_count == text.null_count:
        return localise(_cast(local, LOCAL_TIME), zone)
    for pattern, replacement in (
        (rf"^({DATE})$", r"\1 12:00"),  # noon, so that a date stays on its day in UTC
        (r"(\.\d{6})\d+", r"\1"),
        (r" ?(UTC|GMT|z)$", "Z"),
        (r" (Z|[+-]\d\d(:?\d\d)?)$", r"\1"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    zoned = _cast(matching(text, DATE + CLOCK + r"(Z|[+-]\d\d(:?\d\d)?)"), TIMESTAMP)
    return pc.coalesce(zoned, localise(_cast(matching(text, DATE + CLOCK), LOCAL_TIME), zone))


def matching(text: pa.Array, pattern: str) -> pa.Array:
    """Arrow's own casts take forms that change a value, such as 0x10, so the form is checked first.

    The pattern must not match a line feed.
    """
    if len(text) >= MANY_VALUES and _all_match(text, pattern):
        return text
    return pc.if_else(pc.match_substring_regex(text, f"^(?:{pattern})$"), text, NO_TEXT)


def _all_match(text: pa.Array, pattern: str) -> bool:
    """One match over all the values, a line for each, is several times as quick as a match for each."""
    values = pa.concat_arrays([text.drop_null(), pa.array([""], text.type)])
    if b"\n" in bytes(data_of(values)):
        return False
    lines = pc.binary_join(pa.ListArray.from_arrays([0, len(values)], values), "\n")
    return bool(pc.match_substring_regex(lines, f"^(?:(?:{pattern})\n)*$").true_count)


def _cast(text: pa.Array, kind: pa.DataType) -> pa.Array:
    """One impossible value, such as 30 February, fails Arrow's whole cast. Halving finds it."""
    try:
        return text.cast(kind)
    except pa.ArrowInvalid:
        if len(text) == 1:
            return pa.nulls(1, kind)
        middle = len(text) // 2
        return pa.concat_arrays([_cast(text[:middle], kind), _cast(text[middle:], kind)])


def _redo(text: pa.Array, rare: pa.Array, change: Callable[[str], str | None]) -> pa.Array:
    rare = rare.fill_null(False)
    changed = pa.array([change(value) for value in text.filter(rare).to_pylist()], pa.string())
    return pc.replace_with_mask(text, rare, changed)
