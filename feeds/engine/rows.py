"""Rows, as sources hand them to the engine.

A batch is an Arrow record batch. It holds the columns that were asked for, each under its `column_key` and in
one of the types of `values.py`, and the three columns named below. A value that could not be read is null, and
its row carries a fault.
"""

import json
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from feeds.engine.window import Window

# In capitals, so that no column key can be the same.
FILE = "FILE"  # null for a database
ROW = "ROW"  # as people count in that file: the header of a CSV file is row 1
FAULTS = "FAULTS"
WHOLE = "$"  # a column that JSON sources can give: each record's own text

Positions = NDArray[np.int64]
Mask = NDArray[np.bool_]


def column_key(name: str) -> str:
    """A column's name matches whatever its case or outer spaces."""
    return name.strip().casefold()


@dataclass(frozen=True)
class Request:
    """What the engine needs from a source.

    A source may give more rows than the window holds, and never fewer. It may leave out a row whose
    `time_column` lies outside the window, unless that row shares its `record_keys` with one that does not.
    Rows whose time is empty or unreadable are always wanted. Without a `time_column`, every row is.

    `counted` has the columns behind each field that lists or adds up a record's rows. A join must not repeat those.
    """

    columns: tuple[str, ...]
    zone: ZoneInfo
    window: Window | None = None
    time_column: str | None = None
    record_keys: tuple[str, ...] = ()
    counted: tuple[frozenset[str], ...] = ()


Batches = Generator[pa.RecordBatch, None, None]
Reader = Callable[[Request], Batches]


class Fault(NamedTuple):
    """Why a row cannot be used. `cause` holds no data, so that faults can be counted by it."""

    cause: str
    column: str | None = None  # None when the whole row is in doubt
    value: str | None = None
    field: str | None = None
    # Where the value is, when a query has carried it into another row.
    file: str | None = None
    row: int | None = None
    spreads: bool = False  # other columns may have been worked out from it


Faults = list[tuple[int, Fault]]  # each with its position in a batch


def make_batch(
    columns: Mapping[str, pa.Array],
    file: str | None,
    numbers: Positions,
    faults: Iterable[tuple[int, Fault]] = (),
) -> pa.RecordBatch:
    """Build a batch. `faults` pairs a position in it with what is wrong there."""
    count = len(numbers)
    origin = {FILE: pa.repeat(pa.scalar(file, pa.string()), count), ROW: pa.array(numbers, pa.int64())}
    named = {column_key(name): values for name, values in columns.items()}
    return add_faults(pa.record_batch({**named, **origin, FAULTS: pa.nulls(count, pa.string())}), faults)


def add_faults(rows: pa.RecordBatch, faults: Iterable[tuple[int, Fault]]) -> pa.RecordBatch:
    found: dict[int, list[Fault]] = {}
    for position, fault in faults:
        found.setdefault(int(position), []).append(fault)
    if not found:
        return rows
    earlier = faults_of(rows)
    positions = sorted(found)
    texts = [json.dumps(earlier.get(position, []) + found[position]) for position in positions]
    mask = np.zeros(len(rows), bool)
    mask[positions] = True
    column = pc.replace_with_mask(rows[FAULTS], pa.array(mask), pa.array(texts, pa.string()))
    return rows.set_column(rows.schema.get_field_index(FAULTS), FAULTS, column)


def faults_of(rows: pa.RecordBatch) -> dict[int, list[Fault]]:
    """The faults of each position that has any."""
    column = rows[FAULTS]
    if column.null_count == len(column):
        return {}
    texts = column.drop_null().to_pylist()
    positions = np.flatnonzero(filled(column)).tolist()
    return {at: [Fault(*fault) for fault in json.loads(text)] for at, text in zip(positions, texts, strict=True)}


def filled(values: pa.Array) -> Mask:
    return is_true(values.is_valid()) if values.null_count else np.ones(len(values), bool)


def is_true(flags: pa.Array) -> Mask:
    flags = flags.fill_null(False) if flags.null_count else flags
    # Many times as quick as Arrow's own conversion.
    bits = np.unpackbits(np.frombuffer(flags.buffers()[1] or b"", np.uint8), bitorder="little")
    return bits[flags.offset : flags.offset + len(flags)].view(bool)
