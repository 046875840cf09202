"""Brings each record's rows together. Most sources give them that way already, so that is tried first."""

from itertools import chain
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from feeds.base.errors import Failure, Side
from feeds.engine.groups import Groups
from feeds.engine.rows import Batches
from feeds.engine.sandbox import NO_DOWNLOADS, ArrowStream, reason
from feeds.engine.selection import KEY

MAX_ROWS_PER_RECORD = 1_000_000
SORT_MEMORY = "384MB"
SORTED_BATCH_ROWS = 32_768
# Beyond this the keys seen would take over 160 MB, and sorting on disk keeps memory flat.
MAX_REMEMBERED_KEYS = 20_000_000


class Scattered(Exception):
    """A key came back after other keys. The pass must start again, sorted."""


def whole_records(batches: Batches) -> Batches:
    """Batches that never end within a record, from rows that are next to the others of their key."""
    unfinished: pa.RecordBatch | None = None
    for rows in batches:
        if unfinished is not None:
            rows = pa.concat_batches([unfinished, rows])
        last = Groups.runs(rows[KEY]).bounds[-2] if len(rows) else 0
        unfinished = rows[last:]
        if len(unfinished) > MAX_ROWS_PER_RECORD:
            message = f"The record '{rows[KEY][last]}' has over {MAX_ROWS_PER_RECORD:,} rows."
            raise Failure(Side.MAPPING, message, "Check that `each` names the record's id.")
        yield rows[:last]
    if unfinished is not None:
        yield unfinished


def unless_scattered(batches: Batches) -> Batches:
    """Pass whole records on, and raise `Scattered`, at the latest after the last, if a key came twice."""
    seen: list[NDArray[np.uint64]] = [np.zeros(0, np.uint64)]
    count = 0
    for rows in batches:
        keys = rows[KEY].take(Groups.runs(rows[KEY]).bounds[:-1]).drop_null().cast(pa.binary())
        # Two keys with one hash cost only a needless sort.
        seen.append(np.fromiter(map(xxhash.xxh3_64_intdigest, keys.to_numpy(zero_copy_only=False)), np.uint64))
        count += len(keys)
        if count >= 2 * len(seen[0]):
            _merge(seen)
        if count > MAX_REMEMBERED_KEYS:
            raise Scattered
        yield rows
    _merge(seen)


def _merge(seen: list[NDArray[np.uint64]]) -> None:
    seen[:] = [np.concatenate(seen)]
    seen[0].sort()
    if (seen[0][1:] == seen[0][:-1]).any():
        raise Scattered


def sorted_by_key(batches: Batches, scratch: Path) -> Batches:
    """Sort on disk, keeping the source's order within each key."""
    first = next(batches, None)
    if first is None:
        return
    # DuckDB ignores case in names, so it sees only positions.
    names = [f"c{position}" for position in range(first.num_columns)] + ["place"]
    spool = scratch / "unsorted.arrow"
    count = 0
    with pa.ipc.new_stream(str(spool), _numbered(first, 0, names).schema) as writer:
        for rows in chain([first], batches):
            writer.write(_numbered(rows, count, names))
            count += len(rows)
    config = {**NO_DOWNLOADS, "memory_limit": SORT_MEMORY, "temp_directory": str(scratch / "sorting")}
    try:
        with duckdb.connect(config=dict(config)) as connection, pa.OSFile(str(spool)) as file:
            connection.register("rows", ArrowStream(pa.ipc.open_stream(file)))
            query = f"select * exclude (place) from rows order by c{first.schema.get_field_index(KEY)}, place"
            for rows in connection.sql(query).to_arrow_reader(SORTED_BATCH_ROWS):
                yield rows.rename_columns(first.schema.names).cast(first.schema)
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        message = f"The rows could not be sorted: {reason(error)}"
        raise Failure(Side.FEEDPORT, message, "Check the worker's free disk space.", retry=True) from error
    finally:
        spool.unlink()


def _numbered(rows: pa.RecordBatch, start: int, names: list[str]) -> pa.RecordBatch:
    return pa.record_batch([*rows.columns, pa.array(np.arange(start, start + len(rows)))], names)
