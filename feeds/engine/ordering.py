"""Brings each record's rows together. Most sources give them that way already, so that is tried first."""

import tempfile
from collections.abc import Iterable
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import NDArray

from feeds.base.errors import Failure, Side
from feeds.engine.groups import Groups
from feeds.engine.json_text import VALUES_IN_MEMORY, bytes_of
from feeds.engine.rows import Batches
from feeds.engine.selection import KEY, RECORD
from feeds.engine.threads import in_own_thread

MAX_ROWS_PER_RECORD = 1_000_000
PILES = 256  # one must fit in memory
DEALT_BYTES, GATHERED_BYTES = 24 << 20, 4 << 20
# Beyond this the keys seen would take over 160 MB, and gathering on disk keeps memory flat.
MAX_REMEMBERED_KEYS = 20_000_000
MAX_UNHASHED_BYTES = 32 << 20


class Scattered(Exception):
    """A key came back after other keys. The pass must start again, and gather them."""


def whole_records(batches: Batches) -> Batches:
    """Batches that never end within a record, from rows that are next to the others of their key."""
    unfinished: pa.RecordBatch | None = None
    for rows in batches:
        if unfinished is not None:
            rows = pa.concat_batches([unfinished, rows])
        records = Groups.runs(rows[KEY])
        last = int(records.bounds[-2]) if len(records) else 0
        unfinished = rows[last:]
        if len(unfinished) > MAX_ROWS_PER_RECORD:
            message = f"The record '{rows[KEY][last]}' has over {MAX_ROWS_PER_RECORD:,} rows."
            raise Failure(Side.MAPPING, message, "Check that `each` names the record's id.")
        yield rows.append_column(RECORD, pa.array(records.owners))[:last]
    if unfinished is not None:
        yield unfinished.append_column(RECORD, pa.array(np.zeros(len(unfinished), np.int64)))


def unless_scattered(batches: Batches) -> Batches:
    """Pass whole records on, and raise `Scattered`, at the latest after the last, if a key came twice."""
    seen = _Seen()
    for rows in batches:
        seen.add(rows[KEY].take(Groups.runs(rows[RECORD]).bounds[:-1]).drop_null())
        yield rows
    seen.check()


class _Seen:
    """Keys that only ascend cannot repeat, so they are hashed once they stop doing so, or take much room."""

    def __init__(self) -> None:
        self._ascending: list[pa.Array] = []
        self._hashes: list[NDArray[np.uint64]] = []
        self._count = self._bytes = 0

    def add(self, keys: pa.Array) -> None:
        if not len(keys):
            return
        self._count, self._bytes = self._count + len(keys), self._bytes + keys.nbytes
        if self._count > MAX_REMEMBERED_KEYS:
            raise Scattered
        if not self._hashes and self._bytes < MAX_UNHASHED_BYTES and self._ascend(keys):
            self._ascending.append(keys)
            return
        self._hashes += map(_hashes, [*self._ascending, keys])
        self._ascending = []
        if self._count >= 2 * len(self._hashes[0]) or len(self._hashes) == 1:
            self.check()

    def _ascend(self, keys: pa.Array) -> bool:
        keys = pa.concat_arrays([self._ascending[-1][-1:], keys]) if self._ascending else keys
        return bool(pc.all(pc.less(keys[:-1], keys[1:]), min_count=0).as_py())

    def check(self) -> None:
        """Two keys with one hash cost only a needless second pass."""
        if self._hashes:
            self._hashes = [merged := np.concatenate(self._hashes)]
            merged.sort()
            if (merged[1:] == merged[:-1]).any():
                raise Scattered


def _hashes(keys: pa.Array) -> NDArray[np.uint64]:
    keys, starts = keys.fill_null(""), range(0, len(keys), VALUES_IN_MEMORY)
    texts = chain.from_iterable(bytes_of(keys[start : start + VALUES_IN_MEMORY]) for start in starts)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, texts), np.uint64, len(keys))


def gathered_by_key(batches: Batches, scratch: Path) -> Batches:
    """Whole records, whose rows keep the source's order. Many rows are first dealt into piles on disk, by key."""
    blocks = _in_blocks(batches, DEALT_BYTES)
    first, second = next(blocks, None), next(blocks, None)
    if second is None:
        yield from [] if first is None else [_gather(first)]
        return
    with tempfile.NamedTemporaryFile(dir=scratch) as spool:
        with (
            pa.ipc.new_file(spool.name, second.schema) as writer,
            in_own_thread(_deal(rows) for rows in chain([first, second], blocks)) as hands,
        ):
            for pile in chain.from_iterable(hands):
                writer.write(pile)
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


def _deal(rows: pa.RecordBatch) -> list[pa.RecordBatch]:
    """One batch for each pile, in the piles' order."""
    piles = (_hashes(rows[KEY]) % PILES).astype(np.uint16)
    rows, ends = rows.take(np.argsort(piles, kind="stable")), np.cumsum(np.bincount(piles, minlength=PILES))
    return [rows[start:end] for start, end in pairwise([0, *ends.tolist()])]


def _gather(rows: pa.RecordBatch) -> pa.RecordBatch:
    keys = rows[KEY].dictionary_encode(null_encoding="encode")
    return rows.take(np.argsort(keys.indices.to_numpy(), kind="stable"))
