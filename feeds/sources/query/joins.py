"""Ordinary joins, built from choices: the columns to propose, the SQL, and the SQL that counts what a join does."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from feeds.engine.column_types import decimal_places

KEY_WORDS = ("id", "no", "nr", "number", "code", "key", "sku")
SHOWN_KEYS = 5


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Place(NamedTuple):
    source: str
    column: str

    @property
    def sql(self) -> str:
        return f"{quoted(self.source)}.{quoted(self.column.strip())}"


@dataclass(frozen=True)
class Join:
    source: str
    # Each pair is a column of an earlier source, and the column of this one that must equal it.
    pairs: Sequence[tuple[Place, Place]]
    keeps_unmatched: bool
    is_lookup: bool  # a row may have only one match


@dataclass(frozen=True)
class Chain:
    first: str
    joins: Sequence[Join]
    types: Mapping[str, Mapping[str, str]]  # of each source's columns

    @property
    def sources(self) -> list[str]:
        return [self.first, *(join.source for join in self.joins)]

    def places(self, *sources: str) -> list[Place]:
        return [Place(source, column) for source in sources for column in self.types[source] if column.strip()]

    @property
    def columns(self) -> dict[str, Place]:
        """The result's columns. A name that is taken gets its source's name before it."""
        same = {
            right for join in self.joins for left, right in join.pairs if _words(left.column) == _words(right.column)
        }
        places = [place for place in self.places(*self.sources) if place not in same]
        own_names = {place.column.strip().casefold() for place in places}
        named: dict[str, Place] = {}
        for place in places:
            name, taken = place.column.strip(), {known.casefold() for known in named}
            while name.casefold() in taken:
                name, taken = f"{place.source}_{name}", taken | own_names
            named[name] = place
        return named

    @property
    def sql(self) -> str:
        listed = [
            place.sql if name == place.column.strip() else f"{place.sql} as {quoted(name)}"
            for name, place in self.columns.items()
        ]
        return "select\n  " + ",\n  ".join(listed) + f"\n{self._from(len(self.joins))}"

    def _from(self, count: int) -> str:
        lines = [f"from {quoted(self.first)}"]
        for join in self.joins[:count]:
            condition = " and ".join(" = ".join(self._compared(*pair)) for pair in join.pairs)
            lines.append(f"{'left ' * join.keeps_unmatched}join {quoted(join.source)} on {condition}")
        return "\n".join(lines)

    def _compared(self, *pair: Place) -> list[str]:
        """Left to itself, DuckDB would turn the text into a number, and stop at the first that is none."""
        kinds = [self.types[place.source][place.column] for place in pair]
        if kinds.count("text") != 1:
            return [place.sql for place in pair]
        return [_as_text(place.sql, kind) for place, kind in zip(pair, kinds, strict=True)]

    def counting_sql(self, position: int) -> str:
        """Gives one row with the fields of `Effect`, for one of the joins."""
        join = self.joins[position]
        lefts, rights = zip(*(self._compared(*pair) for pair in join.pairs), strict=True)
        keys = [f"k{number}" for number in range(len(lefts))]

        def examples(condition: str, side: str) -> str:
            label = ", ".join(f"coalesce({side}.{key}::text, '(empty)')" for key in keys)
            return f"coalesce(min(concat_ws(', ', {label}), {SHOWN_KEYS}) filter ({condition}), [])"

        return f"""
            with "so far"({", ".join(keys)}, n) as (
                select {", ".join(lefts)}, count(*) {self._from(position)} group by all
            ), "to join"({", ".join(keys)}, m) as (
                select {", ".join(rights)}, count(*) from {quoted(join.source)} group by all
            )
            select
                coalesce(sum(n), 0) as before,
                coalesce(sum(n * coalesce(m, {int(join.keeps_unmatched)})), 0) as after,
                coalesce(sum(n) filter (m is null), 0) as unmatched,
                coalesce(sum(n) filter (m > 1), 0) as multiplied,
                coalesce(sum(m) filter (n is null), 0) as unused,
                coalesce(bool_or(n > 1 and m > 0), false) as shares_keys,
                {examples("m is null", "l")} as unmatched_keys,
                {examples("n > 0 and m > 1", "l")} as multiplied_keys,
                {examples("n is null", "r")} as unused_keys
            from "so far" l full join "to join" r on {" and ".join(f"l.{key} = r.{key}" for key in keys)}
        """


@dataclass(frozen=True)
class Effect:
    """What one join does to the rows before it."""

    before: int
    after: int
    unmatched: int
    multiplied: int
    unused: int  # rows of the joined source that match nothing
    shares_keys: bool  # whether some rows before it have the same key, as lines of one product do
    unmatched_keys: list[str]
    multiplied_keys: list[str]
    unused_keys: list[str]

    @property
    def is_one_to_many(self) -> bool:
        """As when orders meet their lines, which is meant to give more rows."""
        return bool(self.multiplied) and not self.shares_keys


def propose_pair(earlier: Sequence[Place], added: Sequence[Place]) -> tuple[Place, Place] | None:
    """The two columns that most look like the same id."""
    lefts, rights = ([place for place in side if _words(place.column).endswith(KEY_WORDS)] for side in (earlier, added))
    alike = [pair for pair in product(lefts, rights) if _likeness(*pair)]
    return max(alike, key=lambda pair: _likeness(*pair), default=None)


def _likeness(left: Place, right: Place) -> int:
    if refers_to(left, right) or refers_to(right, left):
        return 2
    return int(_words(left.column) == _words(right.column) != "id")


def refers_to(reference: Place, key: Place) -> bool:
    """As lines.order_id does to orders.id, or to orders.order_id."""
    name, thing = _words(reference.column), _words(key.source).removesuffix("s")
    subject = next((name.removesuffix(word) for word in KEY_WORDS if name.endswith(word)), "")
    return bool(subject) and thing.endswith(subject) and _words(key.column) in (name, name.removeprefix(subject))


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _as_text(sql: str, kind: str) -> str:
    if decimal_places(kind):
        return f"rtrim(rtrim({sql}::text, '0'), '.')"
    return sql if kind == "text" else f"{sql}::text"
