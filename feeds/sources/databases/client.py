"""What the reader needs from a database: its catalogue, its dialect, and rows."""

import json
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, ClassVar, Literal

import pyarrow as pa

from feeds.base.errors import Failure, Side
from feeds.engine.values import natural_type

FETCH_ROWS = 20_000
CATALOGUE_SECONDS = 60
# Times that are sure to be readable. A leap day is not among them, so it is always fetched.
DAY_PATTERN = "[1-9][0-9]{3}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
CLOCK_PATTERN = "[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,6})?)?(Z|[+-][01][0-9]:[0-5][0-9])?"

Value = str | date
# How a database compares a column's values: as text, as numbers, as one of three kinds of time, or in another way.
Compared = Literal["text", "number", "date", "local", "instant"] | None
Batches = Generator[Sequence[pa.Array], None, None]


@dataclass(frozen=True)
class Table:
    label: str
    path: tuple[str, ...]
    is_view: bool = False


@dataclass(frozen=True)
class Column:
    name: str
    stored: str  # the database's own word for its type
    type: str = "text"
    compared: Compared = None


@dataclass(frozen=True)
class Description:
    columns: Sequence[Column]
    # SQL that puts the rows in a steady order, such as the primary key.
    order: Sequence[str] = ()
    # SQL for a whole number by which people can find a row.
    number: str | None = None
    # Whether a plain scan gives the rows in `order`.
    scans_in_order: bool = False


class Client(ABC):
    """SQL is written with `t` as the name of the table or query."""

    # Whether several results can be read at once.
    interleaves: ClassVar[bool] = False
    # Whether it pays to ask first if a window leaves anything out.
    probes: ClassVar[bool] = False
    # Whether its types of time hold values that are none, such as infinity or a zero date.
    has_odd_times = True

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def tables(self) -> list[Table]:
        """Those that the user may read."""

    @abstractmethod
    def describe(self, sql: str, table: Table | None) -> Description:
        """`sql` is the table's name, or a query in brackets."""

    @abstractmethod
    def fetch(self, sql: str, values: Mapping[str, Value], seconds: float) -> Batches:
        """Numbers and times may come as ISO text."""

    @abstractmethod
    def parameter(self, name: str, column: Column) -> str:
        """The mark for a bound value that is compared with a column."""

    def rows(self, sql: str, values: Mapping[str, Value] | None = None) -> list[tuple[Any, ...]]:
        """A small result, such as the catalogue's."""
        batches = self.fetch(sql, values or {}, CATALOGUE_SECONDS)
        return [row for batch in batches for row in zip(*(column.to_pylist() for column in batch), strict=True)]

    def keyed(self, columns: Sequence[Column], key: Sequence[Column]) -> Description:
        """That of a table with a primary key, which may be empty."""
        number = self.selected(key[0]) if [column.type for column in key] == ["integer"] else None
        return Description(columns, [self.column(column) for column in key], number)

    def relation(self, table: Table) -> str:
        return ".".join(map(self.quote, table.path))

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def escape(self, sql: str) -> str:
        """A user's query, such that the driver finds no parameter in it."""
        return sql

    def column(self, column: Column) -> str:
        return f"t.{self.quote(column.name)}"

    def selected(self, column: Column) -> str:
        return self.column(column)

    def sortable(self, column: Column) -> str | None:
        return self.column(column)

    def unreadable(self, text: str, dates_only: bool) -> str | None:
        """SQL that is true unless some text is sure to be an ISO date or time. None if the dialect cannot tell."""
        return None


def decimal_type(scale: int) -> str:
    return natural_type(pa.decimal128(38, min(scale, 38)))


def time_pattern(dates_only: bool) -> str:
    return f"^{DAY_PATTERN}$" if dates_only else f"^{DAY_PATTERN}({CLOCK_PATTERN})?$"


def as_columns(rows: Iterable[Sequence[object]]) -> list[pa.Array]:
    """Rows from a driver that has no Arrow of its own."""
    return [_as_array(values) for values in zip(*rows, strict=True)]


def _as_array(values: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pa.array(values, pa.string())
    if kinds == {int}:
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(values, pa.int64())
    return pa.array(map(_as_text, values), pa.string(), size=len(values))


def _as_text(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else str(value)


def timed_out(seconds: float) -> Failure:
    return Failure(
        Side.SOURCE,
        f"The database took over {seconds:g} seconds.",
        "Add indexes on the day's column and the record's key, or raise the source's `timeout`.",
        retry=True,
    )


def unreachable(reason: str) -> Failure:
    fix = "Check the host and port, and that its firewall lets Feedport in."
    return Failure(Side.SOURCE, f"The database could not be reached: {_sentence(reason)}", fix, retry=True)


def refusal(reason: str) -> Failure:
    fix = "Check the source's settings, and the user's rights."
    return Failure(Side.SOURCE, f"The database refused: {_sentence(reason)}", fix)


def _sentence(reason: str) -> str:
    return " ".join(reason.split())[:500].rstrip(".") + "."
