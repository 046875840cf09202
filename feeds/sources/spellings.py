"""Rewrites numbers and dates, as people and spreadsheets spell them, in the plain forms that the engine converts.

Each function takes trimmed text, and gives null for what is not spelt in that way.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.engine.values import NO_TEXT, matching

SPACES = r" \x{a0}\x{202f}\x{2009}"
CURRENCY = r"(?:\p{Sc}|(?:US|CA|AU|NZ|R)\$|USD|EUR|GBP|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|kr\.?|zł)"
MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
MONTH_NUMBERS = {"sept": 9} | {name[:end]: number for number, name in enumerate(MONTHS, 1) for end in (3, None)}

DAY = r"(?P<day>0?[1-9]|[12]\d|3[01])"
MONTH = r"(?P<month>0?[1-9]|1[0-2])"
MONTH_NAME = r"(?P<month>[a-z]{3,9})\.?"
YEAR = r"(?P<year>\d{4}|\d\d)"
TIME = (
    r"(?:(?:t|,? +(?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?P<half>[ap]\.?m\.?)? ?(?:(?:utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)|(?P<utc>z|utc|gmt))?)?"
)
SURE_DATES = (
    rf"(?P<year>\d{{4}})[-/.]{MONTH}[-/.]{DAY}",
    r"(?P<year>(?:19|20)\d\d)(?P<month>0[1-9]|1[0-2])(?P<day>[0-3]\d)",
    rf"{DAY}(?:st|nd|rd|th|\.)?[-/ ]?{MONTH_NAME},?[-/ ]?{YEAR}",
    rf"{MONTH_NAME}[-/ ]{DAY}(?:st|nd|rd|th)?,?[-/ ]{YEAR}",
)
DATES_BY_ORDER = {
    "dmy": rf"{DAY}(?:[-/]|\. ?){MONTH}(?:[-/]|\. ?){YEAR}",
    "mdy": rf"{MONTH}[-/.]{DAY}[-/.]{YEAR}",
    "ymd": rf"(?P<year>\d\d)[-/.]{MONTH}[-/.]{DAY}",
}
EXCEL_DAYS_BEFORE_1970 = 25_569


def plain_numbers(text: pa.Array, mark: str) -> pa.Array:
    """Numbers whose decimal mark is `mark`, with or without thousands separators and a currency."""
    for pattern, replacement in (
        (r"\x{2212}", "-"),
        (rf"^([-+(]?){CURRENCY}[{SPACES}]?|[{SPACES}]?{CURRENCY}(\)?)$", r"\1\2"),
        (r"^\((.+)\)$|^(.+)-$", r"-\1\2"),  # as accountants write a loss
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    separator = rf"[{'.' if mark == ',' else ','}'\x{{2019}}{SPACES}]"
    grouped = rf"[1-9]\d{{0,2}}({separator}\d{{3}})+|[1-9]\d?({separator}\d\d)+{separator}\d{{3}}"
    numbers = matching(text, rf"[+-]?(({grouped})([{mark}]\d*)?|(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)?)")
    return pc.replace_substring(pc.replace_substring_regex(numbers, separator, ""), mark, ".")


def plain_dates(text: pa.Array, order: str) -> pa.Array:
    """Dates in figures, such as 03/04/2024, whose day, month and year come in that order."""
    return _dates(_simplified(text), DATES_BY_ORDER[order])


def sure_dates(text: pa.Array) -> pa.Array:
    """Dates that can be read in only one way."""
    text = _simplified(text)
    return pc.coalesce(*(_dates(text, pattern) for pattern in SURE_DATES), _serial_dates(text), _unix_times(text))


def _simplified(text: pa.Array) -> pa.Array:
    spaced = pc.replace_substring_regex(pc.ascii_lower(text), f"[{SPACES}]+", " ")
    return pc.replace_substring_regex(spaced, r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", "")


def _dates(text: pa.Array, pattern: str) -> pa.Array:
    found = pc.extract_regex(text, f"^{pattern}{TIME}$")
    if found.null_count == len(found):
        return pa.nulls(len(text), pa.string())
    part = dict(zip(found.type.names, found.flatten(), strict=True))
    year, month = part["year"], part["month"]
    century = pc.if_else(pc.less(year, "69"), "20", "19")  # as POSIX has it
    year = pc.if_else(pc.equal(pc.binary_length(year), 2), _join(century, year), year)
    if MONTH_NAME in pattern:
        month = pa.array(MONTH_NUMBERS.values()).take(pc.index_in(month, pa.array(list(MONTH_NUMBERS))))
    day = _join(year, "-", _two_digits(month), "-", _two_digits(part["day"]))
    fraction = pc.if_else(pc.equal(part["fraction"], ""), "", _join(".", part["fraction"]))
    offset = pc.if_else(pc.equal(part["utc"], ""), part["offset"], "Z")
    clock = _join(_hours(part["hour"], part["half"]), ":", part["minute"], ":", _two_digits(part["second"]), fraction)
    return pc.if_else(pc.equal(part["hour"], ""), day, _join(day, " ", clock, offset))


def _hours(written: pa.Array, half: pa.Array) -> pa.Array:
    hour = _two_digits(written).cast(pa.int64())
    of_half = pc.if_else(pc.less(hour, 12), hour, pc.if_else(pc.equal(hour, 12), 0, pa.scalar(None, pa.int64())))
    of_day = pc.add(of_half, pc.if_else(pc.starts_with(half, "p"), 12, 0))
    return _two_digits(pc.if_else(pc.equal(half, ""), hour, of_day))


def _serial_dates(text: pa.Array) -> pa.Array:
    """Excel's count of days, from 1954 to 2064. Its fraction is too coarse for less than a second."""
    serials = matching(text, r"[2-5]\d{4}([.,]\d+)?")
    days = pc.subtract(pc.replace_substring(serials, ",", ".").cast(pa.float64()), EXCEL_DAYS_BEFORE_1970)
    times = pc.round(pc.multiply(days, np.float64(86_400))).cast(pa.int64()).cast(pa.timestamp("s")).cast(pa.string())
    return pc.if_else(pc.equal(days, pc.floor(days)), pc.utf8_slice_codeunits(times, 0, 10), times)


def _unix_times(text: pa.Array) -> pa.Array:
    """Seconds or milliseconds since 1970, from 2001 to 2033. Before and after, they look like other things."""
    counts = matching(text, r"1\d{9}(\d{3})?")
    if counts.null_count == len(counts):
        return counts
    times = pc.utf8_rpad(counts, 13, "0").cast(pa.int64()).cast(pa.timestamp("ms"))
    return pc.if_else(counts.is_valid(), _join(times.cast(pa.string()), "Z"), NO_TEXT)


def _two_digits(values: pa.Array) -> pa.Array:
    return pc.utf8_lpad(values.cast(pa.string()), 2, "0")


def _join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")
