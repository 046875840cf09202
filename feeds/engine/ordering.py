"""Brings each record's rows together. Most sources give them that way already, so that is tried first."""

import tempfile
from collections.abc import Iterable
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from feeds.base.errors import Failure, Side
from feeds.engine.groups import Groups
from feeds.engine.rows import Batches
from feeds.engine.selection import KEY

MAX_ROWS_PER_RECORD = 1_000_000
PILES = 256  # one must fit in memory
DEALT_BYTES, GATHERED_BYTES = 24 << 20, 4 << 20
# Beyond this the keys seen would take over 160 MB, and gathering on disk keeps memory flat.
MAX_REMEMBERED_KEYS = 20_000_000


class Scattered(Exception):
    """A key came back after other keys. The pass must start again, and gather them."""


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
        keys = rows[KEY].take(Groups.runs(rows[KEY]).bounds[:-1]).drop_null()
        # Two keys with one hash cost only a needless second pass.
        seen.append(_hashes(keys))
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


def _hashes(keys: pa.Array) -> NDArray[np.uint64]:
    texts = keys.cast(pa.binary()).fill_null(b"").to_numpy(zero_copy_only=False)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, texts), np.uint64, len(keys))


def gathered_by_key(batches: Batches, scratch: Path) -> Batches:
    """Whole records, whose rows keep the source's order. Many rows are first dealt into piles on disk, by key."""
    blocks = _in_blocks(batches, DEALT_BYTES)
    first, second = next(blocks, None), next(blocks, None)
    if second is None:
        yield from [] if first is None else [_gather(first)]
        return
    with tempfile.NamedTemporaryFile(dir=scratch) as spool:
        with pa.ipc.new_file(spool.name, second.schema) as writer:
            for rows in chain([first, second], blocks):
                _deal(rows, writer)
        with pa.OSFile(spool.name) as file:
            reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))
            dealt = reader.num_record_batches
            piles = (pa.concat_batches(map(reader.get_batch, range(pile, dealt, PILES))) for pile in range(PILES))
            yield from map(_gather, _in_blocks(piles, GATHERED_BYTES))


def _in_blocks(batches: Iterable[pa.RecordBatch], size: int) -> Batches:
    waiting, held = [], 0
    for rows in batches:
        waiting.append(rows)
        if (held := held + rows.nbytes) >= size:
            yield pa.concat_batches(waiting)
            waiting, held = [], 0
    if waiting:
        yield pa.concat_batches(waiting)


def _deal(rows: pa.RecordBatch, writer: pa.ipc.RecordBatchFileWriter) -> None:
    """Write one batch for each pile, in the piles' order."""
    piles = (_hashes(rows[KEY]) % PILES).astype(np.uint16)
    rows, ends = rows.take(np.argsort(piles, kind="stable")), np.cumsum(np.bincount(piles, minlength=PILES))
    for start, end in pairwise([0, *ends.tolist()]):
        writer.write(rows[start:end])


def _gather(rows: pa.RecordBatch) -> pa.RecordBatch:
    keys = rows[KEY].dictionary_encode(null_encoding="encode")
    return rows.take(np.argsort(keys.indices.to_numpy(), kind="stable"))
