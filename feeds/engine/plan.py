"""One document's job, with all that can be known before a row is read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from feeds.base.settings import Json
from feeds.engine.evaluator import columns_of
from feeds.engine.mapping import Grouped, Mapping, Term
from feeds.engine.rows import WHOLE, Request, column_key
from feeds.engine.shape import Shape
from feeds.engine.time_style import TimeStyle
from feeds.engine.window import Window

if TYPE_CHECKING:
    from feeds.engine.people import Erased


@dataclass(frozen=True)
class Plan:
    mapping: Mapping
    schema: Json
    zone: ZoneInfo
    window: Window | None = None  # None takes every row
    time_style: TimeStyle = field(default_factory=TimeStyle)
    # Fields that the run itself fills, such as the time of export. The fingerprint ignores them.
    stamps: Json = field(default_factory=dict)
    erased: "Erased | None" = None
    largest_record: int | None = None  # in bytes
    is_verbatim: bool = False  # whether each row brings its finished record

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.schema)

    @property
    def wants_changes(self) -> bool:
        return self.window is not None and self.window.end is None

    @property
    def time(self) -> Term | None:
        """What places a row in the window."""
        if self.window is None:
            return None
        return self.mapping.changed if self.wants_changes else self.mapping.day

    @property
    def places_whole_records(self) -> bool:
        by_day = self.mapping.day is not None and self.mapping.day.take is not None
        return bool(self.window and self.mapping.keys and (self.wants_changes or by_day))

    def _uses(self) -> Iterator[tuple[str, str]]:
        """Each use of a column, with the field or setting that uses it."""
        nodes: list[tuple[str, Grouped]] = [*self.mapping.walk(), ("", self.mapping)]
        for path, node in nodes:
            yield from _uses_of(node, path)
        yield from ((column, "person") for column in self.mapping.person)
        if self.is_verbatim:
            yield WHOLE, ""
        if self.time:
            yield from ((column, self.time_setting) for column in columns_of(self.time))

    @property
    def time_setting(self) -> str:
        return "changed" if self.wants_changes else "day"

    @cached_property
    def field_by_column(self) -> dict[str, str]:
        return {column_key(column): path for column, path in reversed(list(self._uses()))}

    @cached_property
    def request(self) -> Request:
        columns = tuple({column_key(column): column for column, _ in self._uses()}.values())
        keys = self.mapping.keys if self.places_whole_records else []
        key_columns = tuple(key.plain_column for key in keys if key.plain_column)
        # A key that is an expression only splits what the columns gather. Alone, it tells a source nothing.
        time_column = self.time.plain_column if self.time and (key_columns or not keys) else None
        return Request(columns, self.zone, self.window, time_column, key_columns, tuple(self._counted()))

    def _counted(self) -> Iterator[frozenset[str]]:
        for name, top in self.mapping.fields.items():
            nodes: list[Grouped] = [node for _, node in top.walk(name)]
            if self.mapping.keys and any(node.each == "row" or node.take == "sum" for _, node in top.walk(name)):
                yield frozenset(column for node in [self.mapping, *nodes] for column, _ in _uses_of(node, name))


def _uses_of(node: Grouped, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, Term):
        yield from ((column, path) for column in columns_of(node))
    yield from ((column, path or "each") for key in node.keys for column in columns_of(key))
    if node.where:
        yield from ((column, path or "where") for column in columns_of(Term(sql=node.where)))
