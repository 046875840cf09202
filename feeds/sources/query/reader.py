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

from feeds.engine.rows import FILE, Batches, Fault, Request, column_key
from feeds.sources.base import Remark, Session
from feeds.sources.query.execution import Execution
from feeds.sources.query.faults import column_of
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
        self._kept_results: dict[Request, _KeptResult] = {}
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

    def _results(self, request: Request) -> Generator[tuple[Raw, pa.Array], None, None]:
        if not self._can_keep:
            with self._execution(request) as execution:
                yield from execution.results()
            self._count_left_out(request, execution.left_out)
            return
        find_columns(request.columns, self.names, "The query")
        kept, wanted = self._kept(request), {None, *map(column_key, request.columns)}
        self._count_left_out(request, kept.left_out)
        for raw in kept.read(request.columns):
            faults = [(at, one) for at, one in raw.faults if one.spreads or column_of(one) in wanted]
            yield replace(raw, faults=faults), pa.nulls(len(raw.numbers), pa.string())

    def _count_left_out(self, request: Request, count: int) -> None:
        if count:
            self._session.remark(self._source, request, Remark(left_out=count))

    @cached_property
    def _can_keep(self) -> bool:
        """A query that cannot be traced whole passes no window on, so one result serves all."""
        if Trace(self._select, self._input_names).tables:
            return False
        reads_all = all(map(self._select.uses_unnamed_columns, self._select.sources)) or not self._select.plain_stars
        return reads_all and len(set(map(column_key, self.names))) == len(self.names)

    def _kept(self, request: Request) -> "_KeptResult":
        whole = Request(tuple(self.names), request.zone, request.window, counted=request.counted)
        with self._keeping:
            if whole not in self._kept_results:
                path = self._folder / f"{len(self._kept_results)}.arrow"
                with self._execution(whole) as execution:
                    self._kept_results[whole] = _KeptResult(path, execution)
            return self._kept_results[whole]

    def raw_rows(self, columns: Sequence[str]) -> Generator[Raw, None, None]:
        with self._execution(Request(tuple(columns), UTC)) as execution, closing(execution.results()) as results:
            yield from (raw for raw, _ in results)

    def _execution(self, request: Request) -> Execution:
        return Execution(self._source, self._session, self._select, self._input_names, request)


class _KeptResult:
    """A whole result on disk. The query's memory is free again before its rows are mapped."""

    def __init__(self, path: Path, execution: Execution) -> None:
        self._path = path
        self._faults: list[Sequence[tuple[int, Fault]]] = []  # of each batch
        with closing(execution.results()) as results:
            batches = (self._batch(raw) for raw, _ in results)
            first = next(batches)
            with pa.ipc.new_stream(str(path), first.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as file:
                for rows in chain([first], batches):
                    file.write(rows)
        self.left_out = execution.left_out

    def _batch(self, raw: Raw) -> pa.RecordBatch:
        self._faults.append(raw.faults)
        return pa.record_batch({column_key(name): values for name, values in raw.columns.items()})

    def read(self, columns: Sequence[str]) -> Iterator[Raw]:
        count = 0
        with pa.OSFile(str(self._path)) as file:
            for rows, faults in zip(pa.ipc.open_stream(file), self._faults, strict=True):
                values = {name: rows[column_key(name)] for name in columns}
                yield Raw(values, np.arange(count + 1, count + 1 + len(rows)), faults)
                count += len(rows)
