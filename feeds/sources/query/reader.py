"""Gives a query's result as typed rows."""

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from feeds.engine.rows import FILE, Batches, Request
from feeds.sources.base import Session
from feeds.sources.query.execution import Execution
from feeds.sources.query.syntax import parse_select
from feeds.sources.typed import Raw, Typer

if TYPE_CHECKING:
    from feeds.sources.query import Query

UTC = ZoneInfo("UTC")


class QueryReader:
    def __init__(self, source: "Query", session: Session) -> None:
        self._source = source
        self._session = session
        self._select = parse_select(source.sql)
        # Opened now, since reading starts in other threads.
        for name in self._select.sources:
            session.reader(name)

    @cached_property
    def _input_names(self) -> dict[str, list[str]]:
        return {name: self._session.source(name).column_names(self._session) for name in self._select.sources}

    @cached_property
    def names(self) -> list[str]:
        if names := self._select.stated_names:
            return names
        with self._execution(Request((), UTC)) as execution:
            return execution.names()

    def __call__(self, request: Request) -> Batches:
        typer = Typer(self._source, request)
        with self._execution(request) as execution:
            for raw, files in execution.results():
                rows = typer.typed(raw, None, self.raw_rows)
                yield rows.set_column(rows.schema.get_field_index(FILE), FILE, files)

    def raw_rows(self, columns: Sequence[str]) -> Generator[Raw, None, None]:
        with self._execution(Request(tuple(columns), UTC)) as execution, closing(execution.results()) as results:
            yield from (raw for raw, _ in results)

    def _execution(self, request: Request) -> Execution:
        return Execution(self._source, self._session, self._select, self._input_names, request)
