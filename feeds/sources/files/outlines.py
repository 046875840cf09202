"""Chooses the pieces of a source's files that a window needs, by an outline of each one's times and keys."""

import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import time
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.base.errors import Failure
from feeds.base.host import Entry
from feeds.engine.rows import Batches, Request, column_key, filled
from feeds.engine.values import convert
from feeds.engine.window import local_moment
from feeds.sources.files.cabinet import Cabinet, Piece
from feeds.sources.files.columnar import Hashes, among, distinct, key_hashes
from feeds.sources.files.formats.base import OpenFile
from feeds.sources.files.memory import Memory
from feeds.sources.typed import Raw, Typer, is_text

SERIAL = re.compile(r"[A-Za-z#_-]{0,10}\d[\d/_-]*")
Range = Sequence[Any]  # the least and the greatest


class Outline(NamedTuple):
    times: Range | None  # in microseconds; None if no row has one
    has_undated: bool
    keys: Range | None  # of the first key column; None if that is not known


def overlap(one: Range, other: Range) -> bool:
    return type(one[0]) is not type(other[0]) or (one[0] <= other[1] and other[0] <= one[1])


def times_of(rows: pa.RecordBatch, request: Request) -> pa.Array:
    assert request.time_column
    return convert(rows[column_key(request.time_column)], "datetime", request.zone).cast(pa.int64())


def window_of(request: Request) -> Range:
    """From the start of its first day, since a change that has only a date counts on the whole of that day."""
    window, zone = request.window, request.zone
    assert window
    start = local_moment(window.start.astimezone(zone).date(), time(), zone)
    return int(start.timestamp()) * 10**6, round(window.end.timestamp() * 10**6) - 1 if window.end else 2**63 - 1


def keys_of(rows: pa.RecordBatch, columns: Sequence[str]) -> tuple[Hashes, Any]:
    """A hash for each row, and which rows have a whole key."""
    values = [rows[column_key(name)] for name in columns]
    return key_hashes(values), reduce(np.logical_and, map(filled, values))


class Outlines:
    """For one request. It can be asked again, as when the engine starts over."""

    def __init__(self, cabinet: Cabinet, request: Request) -> None:
        self._cabinet = cabinet
        self._request = request
        self._typer = Typer(cabinet.source, request)
        settings = cabinet.source.model_dump(mode="json", exclude={"path", "repeats", "key"})
        self._memory = Memory(cabinet.host.cache, [settings, request.zone.key])
        self._spools: dict[Piece, Path] = {}
        self._keys: dict[tuple[Piece, tuple[str, ...]], Hashes] = {}
        self.known: dict[Piece, Outline] = {}

    def choose(self, entries: Sequence[Entry], likely: Sequence[Entry]) -> list[Piece]:
        """Those with rows in the window or with no time, and those that share a record with one of them."""
        for entry in entries:
            if Piece(entry, 0) not in self.known:
                self._outline_file(entry, is_likely=entry in likely)
        window = window_of(self._request)
        # The engine judges a row with no time by the other rows of its file.
        undated = {piece.entry for piece, outline in self.known.items() if outline.has_undated}
        dated = {piece: outline.times for piece, outline in self.known.items() if outline.times}
        chosen = {piece for piece in self.known if piece.entry in undated}
        chosen |= {piece for piece, times in dated.items() if overlap(times, window)}
        if self._request.record_keys:
            chosen |= set(self._sharing_records(chosen, dated.keys() - chosen))
        return [piece for piece in self.known if piece in chosen]

    def rows(self, piece: Piece) -> Batches:
        if piece not in self._spools:
            yield from self._cabinet.typed(piece, self._request.columns, self._typer)
            return
        with pa.OSFile(str(self._spools[piece])) as file:
            yield from pa.ipc.open_stream(file)

    def keys(self, piece: Piece, columns: Sequence[str]) -> Hashes:
        """The distinct keys, sorted."""
        known = self._keys.get((piece, tuple(columns)))
        if known is None:
            known = self._memory.hashes(piece.entry, [piece.part, columns])
        if known is not None:
            return known
        with self._cabinet.glancing_at(piece.entry):
            batches = self.rows(piece) if piece in self._spools else self._cabinet.typed(piece, columns, self._typer)
            return self._keep_keys(piece, columns, [_whole_keys(rows, columns) for rows in batches])

    def _keep_keys(self, piece: Piece, columns: Sequence[str], hashes: list[Hashes]) -> Hashes:
        keys, topic = distinct(hashes), [piece.part, columns]
        self._memory.keep_hashes(piece.entry, topic, keys)
        if self._memory.hashes(piece.entry, topic) is None:
            self._keys[piece, tuple(columns)] = keys
        return keys

    def _sharing_records(self, chosen: set[Piece], others: set[Piece]) -> Iterator[Piece]:
        columns = self._request.record_keys
        ranges = [self.known[piece].keys for piece in chosen]
        wanted = None
        for piece in others:
            own = self.known[piece].keys
            if any(not own or not other or overlap(own, other) for other in ranges):
                wanted = distinct([self.keys(one, columns) for one in chosen]) if wanted is None else wanted
                if among(*sorted([wanted, self.keys(piece, columns)], key=len)).any():
                    yield piece

    @cached_property
    def _columns(self) -> list[str]:
        assert self._request.time_column
        return [self._request.time_column, *self._request.record_keys]

    def _outline_file(self, entry: Entry, is_likely: bool) -> None:
        outlines = self._memory.facts(entry, self._columns)
        if not outlines:
            if is_likely:
                self._cabinet.opened(entry)
            with self._cabinet.glancing_at(entry):
                pieces, stated = self._cabinet.pieces(entry), self._stated(self._cabinet.opened(entry))
                outlines = [stated.get(piece.part) or self._scanned(piece, is_likely) for piece in pieces]
            self._memory.keep_facts(entry, self._columns, outlines)
        self.known |= {Piece(entry, part): Outline(*outline) for part, outline in enumerate(outlines)}

    def _stated(self, opened: OpenFile) -> dict[int, Outline]:
        """From the least and greatest values that a file states for its parts, where typing keeps their order."""
        time_column, *key_columns = self._columns
        stated = opened.bounds(time_column)
        if stated is None or not pa.types.is_temporal(stated.type):
            return {}
        times = times_of(self._typed(time_column, stated), self._request).to_pylist()
        keys = [None] * len(times)
        if key_columns and (stated := opened.bounds(key_columns[0])) is not None:
            with suppress(Failure):  # the ends alone may not show how a column is spelt
                typed = self._typed(key_columns[0], stated).column(0)
                keys = typed.to_pylist() if is_text(typed) == is_text(stated) else keys
        spans = {part: slice(2 * part, 2 * part + 2) for part in range(opened.part_count)}
        return {
            part: Outline(times[span], False, _if_serial(keys[span]))
            for part, span in spans.items()
            if None not in times[span]
        }

    def _typed(self, column: str, values: pa.Array) -> pa.RecordBatch:
        return self._typer.typed(Raw({column: values}, np.arange(len(values))), None)

    def _scanned(self, piece: Piece, is_likely: bool) -> Outline:
        if is_likely:
            # A fault in another column matters only if the piece is chosen, and is then met again.
            with suppress(Failure):
                return self._outline(piece, self._spooled(piece))
        return self._outline(piece, self._cabinet.typed(piece, self._columns, self._typer))

    def _spooled(self, piece: Piece) -> Batches:
        """Keep the typed rows of a new file that is likely to be chosen, so that it is parsed only once."""
        path = self._cabinet.host.scratch / f"{uuid.uuid4()}.arrow"
        batches = self.rows(piece)
        first = next(batches)
        with pa.ipc.new_stream(str(path), first.schema) as spool:
            spool.write(first)
            yield first
            for rows in batches:
                spool.write(rows)
                yield rows
        self._spools[piece] = path

    def _outline(self, piece: Piece, batches: Batches) -> Outline:
        columns = self._request.record_keys
        times, keys, hashes, has_undated = [], [], [], False
        for rows in batches:
            instants = times_of(rows, self._request)
            has_undated |= instants.null_count > 0
            times.append(_ends(instants))
            if columns:
                keys.append(_ends(rows[column_key(columns[0])]))
                hashes.append(_whole_keys(rows, columns))
        if columns:
            self._keep_keys(piece, columns, hashes)
        return Outline(_range(times), has_undated, _if_serial(_range(keys)))


def _whole_keys(rows: pa.RecordBatch, columns: Sequence[str]) -> Hashes:
    hashes, is_whole = keys_of(rows, columns)
    return distinct([hashes[is_whole]])


def _ends(values: pa.Array) -> pa.Array:
    return pa.array(pc.min_max(values).values(), values.type)


def _range(arrays: Iterable[pa.Array]) -> Range | None:
    values = [value for array in arrays for value in array.drop_null().to_pylist()]
    return (min(values), max(values)) if values else None


def _if_serial(ends: Range | None) -> Range | None:
    """Only serial numbers have ranges that keep files apart. Other keys may be personal, and are not written down."""
    return ends if ends and all(isinstance(end, int | str) and SERIAL.fullmatch(str(end)) for end in ends) else None
