"""Gives a query's result as typed rows."""

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from feeds.engine.rows import FILE, Batches, Request, column_key
from feeds.sources.arrival import has_rows
from feeds.sources.base import Remark, Session
from feeds.sources.query.execution import Execution
from feeds.sources.query.syntax import parse_select
from feeds.sources.query.tracing import Trace
from feeds.sources.typed import Raw, Typer, find_columns

if TYPE_CHECKING:
    from feeds.sources.query import Query

UTC = ZoneInfo("UTC")


class QueryReader:
    def __init__(self, source: "Query", session: Session) -> None:
        self._source = source
        self._session = session
        self._select = parse_select(source.sql)
        self._folder = Path(session.enter_context(TemporaryDirectory(dir=session.host.scratch)))
        self._kept_results: dict[Request, tuple[Path, int]] = {}
        self._keeping = threading.Lock()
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
        with closing(self._results(request)) as results:
            for raw, files in results:
                rows = typer.typed(raw, None, self.raw_rows)
                yield rows.set_column(rows.schema.get_field_index(FILE), FILE, files)

    def check_arrived(self, request: Request) -> None:
        """The inputs that hold the time count, and not a list of products, unless rows of the day joined nothing."""
        session = self._session
        asked = {name: replace(request, time_column=column) for name, column in self._times(request.time_column)}
        if not asked or any(has_rows(session.reader(name), one) for name, one in asked.items()):
            others = self._select.sources.keys() - asked
            asked = dict.fromkeys(sorted(others), replace(request, time_column=None))
        for name, one in asked.items():
            session.source(name).check_arrived(session, one)

    def _times(self, name: str | None) -> list[tuple[str, str | None]]:
        """The inputs that a column of times may come from, each with its own name for it if that is known."""
        trace = Trace(self._select, self._input_names)
        for part in trace.tables:
            if column := name and trace.passed_on(name, part.table):
                return [(part.table.source, column)]
        return [
            (source, name if name and column_key(name) in map(column_key, types) else None)
            for source in self._select.sources
            if {"date", "datetime"} & set((types := self._session.source(source).column_types(self._session)).values())
        ]

    def _results(self, request: Request) -> Generator[tuple[Raw, pa.Array], None, None]:
        if not self._can_keep:
            with self._execution(request) as execution:
                yield from execution.results()
            self._count_left_out(request, execution.left_out)
            return
        find_columns(request.columns, self.names, "The query")
        count = 0
        path, left_out = self._kept(request)
        self._count_left_out(request, left_out)
        with pa.OSFile(str(path)) as file:
            for rows in pa.ipc.open_stream(file):
                columns = {name: rows[column_key(name)] for name in request.columns}
                yield Raw(columns, np.arange(count + 1, count + 1 + len(rows))), pa.nulls(len(rows), pa.string())
                count += len(rows)

    def _count_left_out(self, request: Request, count: int) -> None:
        if count:
            self._session.remark(self._source, request, Remark(left_out=count))

    @cached_property
    def _can_keep(self) -> bool:
        """A query that cannot be traced carries no faults and passes no window on, so one result serves all."""
        if Trace(self._select, self._input_names).tables:
            return False
        reads_all = all(map(self._select.uses_unnamed_columns, self._select.sources)) or not self._select.plain_stars
        return reads_all and len(set(map(column_key, self.names))) == len(self.names)

    def _kept(self, request: Request) -> tuple[Path, int]:
        """The whole result on disk. The query's memory is free again before its rows are mapped."""
        whole = Request(tuple(self.names), request.zone, request.window)
        with self._keeping:
            if whole not in self._kept_results:
                path = self._folder / f"{len(self._kept_results)}.arrow"
                with self._execution(whole) as execution, closing(execution.results()) as results:
                    _write(path, (raw for raw, _ in results))
                self._kept_results[whole] = path, execution.left_out
            return self._kept_results[whole]

    def raw_rows(self, columns: Sequence[str]) -> Generator[Raw, None, None]:
        with self._execution(Request(tuple(columns), UTC)) as execution, closing(execution.results()) as results:
            yield from (raw for raw, _ in results)

    def _execution(self, request: Request) -> Execution:
        return Execution(self._source, self._session, self._select, self._input_names, request)


def _write(path: Path, results: Iterator[Raw]) -> None:
    batches = (pa.record_batch({column_key(name): values for name, values in raw.columns.items()}) for raw in results)
    first = next(batches)
    with pa.ipc.new_stream(str(path), first.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as file:
        for rows in chain([first], batches):
            file.write(rows)
