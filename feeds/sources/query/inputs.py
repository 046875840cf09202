"""Loads the rows of a source into the locked DuckDB, as a table in which `rowid` is their order."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.base.errors import Failure, Side
from feeds.engine.report import Problem, shorten
from feeds.engine.rows import FILE, ROW, Fault, Request, column_key, faults_of
from feeds.engine.sandbox import ArrowStream
from feeds.engine.values import convert
from feeds.sources.query.joins import quoted

MAX_FAULTY_ROWS = 100_000


class Input:
    """A loaded source. It remembers where each row came from, and what could not be read in it."""

    def __init__(self, source: str, folder: Path) -> None:
        self.source = source
        self.label = source  # what people know it by
        self.count = 0
        self.faults: dict[int, list[Fault]] = {}
        self._files: dict[str | None, None] = {}
        self._origins = folder / f"{source}.origins"

    def load(
        self,
        connection: duckdb.DuckDBPyConnection,
        names: Sequence[str],
        declared: Mapping[str, str],
        request: Request,
        batches: Iterable[pa.RecordBatch],
    ) -> None:
        """The table has all of `names`, so that the query means the same whichever of them were requested."""
        places = {column_key(name): f"c{position}" for position, name in enumerate(request.columns)}
        shown = {column_key(name): quoted(name.strip()) for name in names if name.strip()}
        listed = ", ".join(f"{places.get(key, 'null::text')} as {name}" for key, name in shown.items())
        table = quoted(self.source)

        def store(columns: Mapping[str, pa.Array], count: int) -> None:
            arriving = {place: columns[key] for key, place in places.items()} or {"_": pa.nulls(count, pa.int8())}
            connection.register("arriving rows", ArrowStream(pa.table(arriving)))
            command = f"insert into {table}" if self.count else f"create or replace table {table} as"
            connection.execute(f'{command} select {listed} from "arriving rows"').fetchall()

        types = {column_key(name): column_type for name, column_type in declared.items()}
        store({key: convert(pa.array([], pa.string()), types.get(key, "text"), request.zone) for key in places}, 0)
        with self._origins.open("wb") as origins:
            for rows in batches:
                store(rows, len(rows))
                self._files |= dict.fromkeys(rows[FILE].unique().to_pylist())
                files = pc.index_in(rows[FILE], pa.array(list(self._files), pa.string()))
                origins.write(np.column_stack([files.to_numpy(), rows[ROW].to_numpy()]).astype(np.int64).tobytes())
                self._keep_faults(rows)
                self.count += len(rows)

    def _keep_faults(self, rows: pa.RecordBatch) -> None:
        for position, faults in faults_of(rows).items():
            file, row = rows[FILE][position].as_py() or self.source, rows[ROW][position].as_py()
            placed = [fault if fault.file else fault._replace(file=file, row=row) for fault in faults]
            self.faults[self.count + position] = placed
        if len(self.faults) > MAX_FAULTY_ROWS:
            message = f"Over {MAX_FAULTY_ROWS:,} rows of '{self.source}' cannot be read."
            raise self.failure(message, "Check the types of its columns.")

    def origins(self, places: pa.Array) -> tuple[pa.Array, pa.Array]:
        """The file and row number of some rows. None of them may be missing."""
        found = np.memmap(self._origins, np.int64, "r", shape=(self.count, 2))[places.to_numpy()]
        return pa.array(list(self._files), pa.string()).take(pa.array(found[:, 0])), pa.array(found[:, 1])

    def failure(self, message: str, fix: str) -> Failure:
        """An error that starts with the first fault."""
        fault = next(iter(self.faults.values()))[0]
        first = Problem("", fault.cause, fault.file, fault.row, fault.column, shorten(fault.value))
        return Failure(Side.SOURCE, f"{first.describe()}. {message}", fix)
