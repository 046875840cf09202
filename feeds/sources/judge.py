"""Works out how a column spells its numbers or dates, from its own values.

Each way to read the column is tried, and the one that fails on the fewest values is taken. Where ways that give
different results fit equally well, the column is ambiguous, and only a setting can settle it.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import combinations
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.base.errors import Failure, Side
from feeds.engine.rows import filled, is_true
from feeds.engine.values import NO_TEXT, as_text, matching, parse
from feeds.sources.base import Source
from feeds.sources.spellings import plain_dates, plain_numbers, sure_dates

MEANINGS = {
    ".": "a decimal point",
    ",": "a decimal comma",
    "dmy": "the day first",
    "mdy": "the month first",
    "ymd": "the year first",
}
Readings = dict[str, pa.Array]


class Ambiguous(Failure):
    def __init__(self, message: str, setting: str, choices: Sequence[str], *, is_mixed: bool = False) -> None:
        ways = " or ".join(f'"{choice}" for {MEANINGS[choice]}' for choice in choices)
        super().__init__(Side.SOURCE, message, f"Set the source's `{setting}` to {ways}.")
        self.setting = setting
        self.choices = list(choices)
        self.is_mixed = is_mixed


class Judge:
    """Reads one column, given the distinct values of one batch after another."""

    def __init__(self, source: Source, column_type: str, zone: ZoneInfo, subject: str) -> None:
        self._type = column_type
        self._zone = zone
        self._subject = subject
        self._is_time = column_type in ("date", "datetime")
        self.setting = "date_order" if self._is_time else "decimal_mark"
        self._stated = source.date_order if self._is_time else source.decimal_mark
        ways = [self._stated] if self._stated else ["dmy", "mdy", "ymd"] if self._is_time else [".", ","]
        self._misses: dict[str, int] = dict.fromkeys(ways, 0)
        # For each pair of ways, a value that they read differently.
        self._doubts: dict[tuple[str, str], str] = {}
        self.favours_commas = False
        # Each gives more values to judge by. They are heard in turn, while there is a doubt.
        self.witnesses: list[Callable[[], Iterable[pa.Array]]] = []

    def read(self, distinct: pa.Array) -> pa.Array:
        readings = self.weigh(distinct)
        while self.witnesses and self._rivals():
            for values in self.witnesses.pop(0)():
                self.weigh(values)
        return readings[self.verdict()]

    def read_native(self, distinct: pa.Array) -> pa.Array:
        """Values that were stored as numbers or dates. A number in a column of dates counts days or seconds."""
        plain = parse(distinct, self._type, self._zone)
        if not self._is_time or plain.null_count == distinct.null_count:
            return plain
        return pc.coalesce(plain, parse(sure_dates(distinct), self._type, self._zone))

    def weigh(self, distinct: pa.Array) -> Readings:
        """Take some values into account, and give them as each way reads them."""
        text = as_text(pc.utf8_trim_whitespace(distinct))
        plain = parse(text, self._type, self._zone)
        is_plain = plain.null_count == text.null_count
        if self._type == "boolean" or (is_plain and (self._is_time or self._is_plain_number(text))):
            return dict.fromkeys(self._misses, plain)
        if self._is_time:
            rest = pc.if_else(plain.is_null(), text, NO_TEXT)
            plain = pc.coalesce(plain, parse(sure_dates(rest), self._type, self._zone))
            spelt = {way: plain_dates(self._open_to(way, rest), way) for way in self._misses}
            readings = {way: pc.coalesce(plain, parse(spelt[way], self._type, self._zone)) for way in spelt}
            self._compare(text, readings)
            return readings
        spelt = {way: plain_numbers(text, way) for way in self._misses}
        # As decimals, since a fraction shows the mark even where the column's type has no room for it.
        self._compare(text, {way: parse(spelt[way], "decimal(18)", self._zone) for way in spelt})
        return {way: parse(spelt[way], self._type, self._zone) for way in spelt}

    def _is_plain_number(self, text: pa.Array) -> bool:
        if self.proven == "." or not (with_point := pc.match_substring(text, ".").true_count):
            return True
        if self.proven or pc.match_substring_regex(text, r"\.\d{3}(\D|$)").true_count:
            return False
        self._misses[","] += with_point  # no point here can part thousands
        return True

    def _open_to(self, way: str, text: pa.Array) -> pa.Array:
        """No country writes the month first between dots, and only dashes follow a short year, unless it is stated."""
        if self._stated or way == "dmy":
            return text
        return matching(text, r"\d+[-/].*" if way == "mdy" else r"\d\d-.*")

    def _compare(self, text: pa.Array, readings: Readings) -> None:
        readable = reduce(np.logical_or, map(filled, readings.values()))
        for way, values in readings.items():
            self._misses[way] += int(np.count_nonzero(readable & ~filled(values)))
        for one, other in combinations(readings, 2):
            differing = text.filter(is_true(pc.not_equal(readings[one], readings[other])))
            # One with a comma is the graver doubt, so it takes the place of one without.
            for value in (*differing[:1], *matching(differing, ".*,.*").drop_null()[:1]):
                if "," not in self._doubts.get((one, other), ""):
                    self._doubts[one, other] = value.as_py()

    @property
    def _best(self) -> list[str]:
        return [way for way, misses in self._misses.items() if misses == min(self._misses.values())]

    @property
    def proven(self) -> str | None:
        """The way that the values so far have singled out."""
        return self._best[0] if len(self._best) == 1 else None

    def _rivals(self) -> list[tuple[str, str]]:
        return [pair for pair in self._doubts if set(pair) <= set(self._best)]

    def verdict(self) -> str:
        way = self._best[0]
        doubts = [(pair, value) for pair, value in self._doubts.items() if way in pair]
        if way == "." and (self.proven or not self.favours_commas):  # then 1.234 is the plain number that it seems
            doubts = [(pair, value) for pair, value in doubts if "," in value]
        for pair, value in doubts:
            if self._misses[way]:
                message = f"{self._subject} mixes {' with '.join(map(MEANINGS.__getitem__, pair))}, so '{value}' is"
                raise Ambiguous(f"{message} ambiguous.", self.setting, pair, is_mixed=True)
            if pair in self._rivals():
                message = f"{self._subject} is ambiguous: '{value}' can be read in more than one way."
                raise Ambiguous(message, self.setting, self._best)
        return way
