"""One run of a query in the locked DuckDB."""

import tempfile
import threading
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
import numpy as np
import pyarrow as pa

from feeds.base.errors import Failure, Side
from feeds.base.units import to_duration
from feeds.engine.column_types import DEFAULT_PLACES, decimal_places
from feeds.engine.rows import Request, column_key
from feeds.engine.sandbox import MEMORY_LIMIT, locked_connection, reason
from feeds.engine.sql_work import WHOLE, check_comparable
from feeds.sources.base import Session
from feeds.sources.query.faults import Carrier
from feeds.sources.query.inputs import Input
from feeds.sources.query.interim import InterimTables, Untraceable, joins_sources_in_parts
from feeds.sources.query.multiplying import JoinGuard
from feeds.sources.query.syntax import Mention, Select
from feeds.sources.query.tracing import Trace, place_column
from feeds.sources.typed import Raw, find_columns

if TYPE_CHECKING:
    from feeds.sources.query import Query

BATCH_ROWS = 32_768
NESTED = ("list", "array", "struct", "map")
PLAIN = ("boolean", "date", "decimal", "varchar", "timestamp", "timestamp with time zone")


class Execution(ExitStack):
    def __init__(
        self, source: "Query", session: Session, select: Select, names: Mapping[str, Sequence[str]], request: Request
    ) -> None:
        super().__init__()
        self._source, self._session, self._select, self._names, self._request = source, session, select, names, request
        self._declared = {column_key(name): column_type for name, column_type in source.columns.items()}
        self._trace = Trace(select, names)
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir=session.host.scratch)))
        self._connection = self.enter_context(locked_connection(request.zone, spill_to=self._folder / "spill"))
        self._inputs: dict[str, Input] = {}
        self.left_out = 0  # rows that the inputs read, and kept from the query

    def names(self) -> list[str]:
        with self._explained():
            for source in self._select.sources:
                types = self._session.source(source).column_types(self._session)
                empty = Input(source, self._folder)
                empty.load(self._connection, self._names[source], types, self._request_for(source), [])
            return list(self._connection.sql(self._select.text).columns)

    def results(self) -> Generator[tuple[Raw, pa.Array], None, None]:
        """Batches, each with the file of every row. There is always one, since it shows the types."""
        with self._explained():
            lead = self._load_inputs()
            described = self._connection.sql(self._select.text)
            self._check_comparisons()
            places = find_columns(self._request.columns, described.columns, "The query")
            values = [self._exact(name, f"c{place}", described.types[place]) for name, place in places.items()]
            aliases = ", ".join(f"c{place}" for place in range(len(described.columns)))
            self._trace.check(self._connection)
            with self._time_limit():
                trace, inputs = self._traced_and_guarded()
            tables = [part.table for part in trace.tables]
            lead_column = place_column(tables.index(lead)) if lead and lead in tables else None
            carrier = Carrier(self._connection, trace, inputs, self._request.columns)
            sql = trace.sql(carrier.faulty)
            hidden = [*carrier.columns, *filter(None, [lead_column])]
            listed = ", ".join([*values, *hidden] or ["1"])
            with self._time_limit():
                reader = self._connection.sql(f"select {listed} from ({sql}) result({aliases})").to_arrow_reader(
                    BATCH_ROWS
                )
                count = 0
                for rows in reader:
                    files, numbers = self._origins(rows, lead, lead_column, count)
                    columns = dict(zip(places, rows.columns, strict=False))
                    yield Raw(columns, numbers, carrier.carried_by(rows)), files
                    count += len(rows)
            yield carrier.left_behind(dict(zip(places, reader.schema.types, strict=False)))

    def _load_inputs(self) -> Mention | None:
        """Returns the table that the result's rows are best known by."""
        request, tables = self._request, [part.table for part in self._trace.tables]
        wanted = [request.time_column, *request.record_keys] if request.time_column else []
        # A type or marker of the query's own could make a row count that its input would leave out.
        is_reread = self._source.empty or self._declared.keys() & set(map(column_key, wanted))
        narrowing = self._trace.narrowable(wanted) if wanted and not is_reread else None
        for source in self._select.sources:
            if not narrowing or source != narrowing[0].source:
                self._load(source, self._request_for(source))
        if narrowing:
            table, (time_column, *keys) = narrowing
            plain = self._request_for(table.source)
            narrow = replace(plain, time_column=time_column, record_keys=tuple(keys))
            # A faulty row of another input finds its day only if the row that it joins is there.
            self._load(table.source, plain if any(part.faults for part in self._inputs.values()) else narrow)
        dated = [table for table in tables if wanted and self._trace.passed_on(wanted[0], table)]
        present = [part.table for part in self._trace.tables if not part.optional]
        return next((table for table in dated + present if table in present), None)

    def _request_for(self, source: str) -> Request:
        used = self._select.named_columns(source, self._select.node)
        used |= set(map(column_key, self._request.columns)) if self._select.plain_stars else set()
        takes_all = self._select.uses_unnamed_columns(source)
        columns = [name for name in self._names[source] if name.strip() and (takes_all or column_key(name) in used)]
        return Request(tuple(columns), self._request.zone, self._request.window)

    def _load(self, source: str, request: Request) -> None:
        loaded = self._inputs[source] = Input(source, self._folder)
        declared = self._session.source(source).columns
        with closing(self._session.reader(source)(request)) as rows:
            loaded.load(self._connection, self._names[source], declared, request, rows)
        self.left_out += self._session.left_out(source, request)

    def _check_comparisons(self) -> None:
        for operands in self._select.comparisons:
            with suppress(duckdb.BinderException):  # an operand may name a column of the result
                check_comparable(self._connection.sql(operands), Side.SOURCE, "The query")

    def _traced_and_guarded(self) -> tuple[Trace, Mapping[str, Input]]:
        guard, parts = JoinGuard(self._source, self._connection, self._request.counted), None
        loses_faults = not all(self._trace.follows(source) for source, one in self._inputs.items() if one.faults)
        if loses_faults or joins_sources_in_parts(self._select):
            with suppress(Untraceable):
                tables = InterimTables(self._connection, self._inputs, self._names, guard, self._folder)
                parts = tables.trace(self._select)
        if not parts:
            guard.mark_rows(self._trace, self._inputs)
        guard.check_all_were_seen()
        return parts or (self._trace, self._inputs)

    def _exact(self, name: str, column: str, kind: duckdb.sqltypes.DuckDBPyType) -> str:
        """A column of the result in one of our types, with no float noise."""
        places = decimal_places(self._declared.get(column_key(name), ""))
        is_passed_on = any(self._trace.passed_on(name, part.table) for part in self._trace.tables)
        is_quotient = kind.id == "decimal" and self._select.has_unrounded_quotient and not is_passed_on
        if kind.id in ("double", "float") or (is_quotient and dict(kind.children)["scale"] >= 15):  # type: ignore[operator]
            exact = column if kind.id == "decimal" else f"exact({column}::text)"
            return f"round({exact}, {max(places or 0, DEFAULT_PLACES)})"
        if kind.id in WHOLE:
            return f"{column}::bigint"
        if kind.id in NESTED:
            return f"to_json({column})::text"
        return column if kind.id in PLAIN else f"{column}::text"

    def _origins(
        self, rows: pa.RecordBatch, lead: Mention | None, column: str | None, count: int
    ) -> tuple[pa.Array, np.ndarray]:
        if not lead or not column or rows[column].null_count:
            return pa.nulls(len(rows), pa.string()), np.arange(count + 1, count + 1 + len(rows))
        files, numbers = self._inputs[lead.source].origins(rows[column])
        return files, numbers.to_numpy()

    @contextmanager
    def _time_limit(self) -> Iterator[None]:
        ran_out = threading.Event()

        def stop() -> None:
            ran_out.set()
            self._connection.interrupt()

        timer = threading.Timer(to_duration(self._source.timeout).total_seconds(), stop)
        timer.daemon = True
        timer.start()
        try:
            yield
        except (duckdb.Error, OSError, pa.ArrowException) as error:
            if not ran_out.is_set():
                raise
            message = f"The query ran for over {self._source.timeout}."
            raise Failure(Side.SOURCE, message, "Check what it joins on, or raise its `timeout`.") from error
        finally:
            timer.cancel()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, OSError, pa.ArrowException) as error:
            if "Out of Memory" in str(error):
                message = f"The query needs over {MEMORY_LIMIT} of memory, or too much room on disk."
                raise Failure(Side.SOURCE, message, "Check what it joins on.") from error
            fix = "Check its names, and the types of its sources' columns."
            raise Failure(Side.SOURCE, f"The query does not work: {reason(duckdb.Error(error))}", fix) from error
