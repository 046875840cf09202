"""Files that repeat each other's rows. Identical rows within one file are real, and are never touched."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pyarrow as pa

from feeds.base.errors import FeedportError
from feeds.base.host import Entry
from feeds.engine.rows import Mask, Request, column_key
from feeds.sources.base import Remark
from feeds.sources.files.cabinet import Cabinet, Piece
from feeds.sources.files.columnar import Hashes, among, distinct, key_hashes, row_hashes
from feeds.sources.files.outlines import Outline, Outlines, keys_of, overlap, times_of, window_of
from feeds.sources.typed import Typer

FIX = "Remove one and re-export, or set the source's `repeats` to let the newest win. Release it if the rows are real."


def may_repeat(pieces: Sequence[Piece], known: Mapping[Piece, Outline]) -> bool:
    """Identical rows have the same time, so files of different hours need no comparing."""
    if not known:
        return len({piece.entry for piece in pieces}) > 1
    for one, other in combinations(pieces, 2):
        (times, undated, _), (other_times, other_undated, _) = known[one], known[other]
        is_near = (undated and other_undated) or (times and other_times and overlap(times, other_times))
        if one.entry != other.entry and is_near:
            return True
    return False


class RepeatWatch:
    """Compares files by the columns that are read, as typed, so that another spelling hides no repeat."""

    def __init__(self, cabinet: Cabinet, request: Request) -> None:
        self._cabinet = cabinet
        self._request = request
        self._is_timed = bool(request.window and request.time_column)
        self._inside: dict[Entry, list[Hashes]] = {}
        # A row outside the window counts if its record has one inside.
        self._outside: dict[Entry, list[tuple[Hashes, Hashes]]] = {}
        self._keys_inside: list[Hashes] = []

    def see(self, entry: Entry, rows: pa.RecordBatch) -> pa.RecordBatch:
        request = self._request
        values = [rows[column_key(name)] for name in request.columns]
        hashes = row_hashes(values) if values else np.zeros(len(rows), np.uint64)
        inside = self._is_inside(rows)
        self._inside.setdefault(entry, []).append(hashes[inside])
        if self._is_timed and request.record_keys:
            keys, _ = keys_of(rows, request.record_keys)
            self._keys_inside.append(distinct([keys[inside]]))
            self._outside.setdefault(entry, []).append((hashes[~inside], keys[~inside]))
        return rows

    def remark(self) -> Remark | None:
        keys = distinct(self._keys_inside)
        for entry, outside in self._outside.items():
            self._inside[entry] += [hashes[among(their_keys, keys)] for hashes, their_keys in outside]
        repeats = list(_repeats({entry: distinct(hashes) for entry, hashes in self._inside.items()}))
        if repeats and not self._is_timed:
            # With no time among them, a few columns can agree by right, as brands do. Whole rows cannot.
            involved = dict.fromkeys(entry for *pair, _ in repeats for entry in pair)
            repeats = list(_repeats(self._whole_rows(list(involved))))
        if not repeats:
            return None
        one, other, count = max(repeats, key=lambda repeat: repeat[2])
        more = f", and {len(repeats) - 1:,} more pairs of files have rows in common" if len(repeats) > 1 else ""
        message = f"{other.name} repeats {count:,} row{'s' * (count > 1)} of {one.name}{more}."
        return Remark(message, doubt=FeedportError(message, FIX))

    def _is_inside(self, rows: pa.RecordBatch) -> Mask:
        if not self._is_timed:
            return np.ones(len(rows), bool)
        start, end = window_of(self._request)
        times = times_of(rows, self._request)
        instants = times.fill_null(start).to_numpy()
        inside: Mask = (start <= instants) & (instants <= end)
        return inside

    def _whole_rows(self, entries: list[Entry]) -> dict[Entry, Hashes]:
        cabinet = self._cabinet
        common = sorted(set.intersection(*(set(map(column_key, cabinet.opened(entry).names())) for entry in entries)))
        columns = list(dict.fromkeys([*common, *map(column_key, self._request.columns)]))
        typer = Typer(cabinet.source, self._request)

        def hashes(entry: Entry) -> Iterator[Hashes]:
            for piece in cabinet.pieces(entry):
                yield from (key_hashes(rows.select(columns).columns) for rows in cabinet.typed(piece, columns, typer))

        return {entry: distinct(list(hashes(entry))) for entry in entries}


def _repeats(hashes: Mapping[Entry, Hashes]) -> Iterator[tuple[Entry, Entry, int]]:
    """Pairs of files, and how many distinct rows they share."""
    entries = list(hashes)
    together = np.sort(np.concatenate(list(hashes.values())))
    repeated = distinct([together[1:][together[1:] == together[:-1]]])
    first_holder = np.full(len(repeated), -1)
    for place, entry in enumerate(entries if len(repeated) else []):
        held = among(repeated, hashes[entry])
        for earlier, count in zip(
            *np.unique(first_holder[held & (first_holder >= 0)], return_counts=True), strict=True
        ):
            yield entries[earlier], entry, int(count)
        first_holder[held & (first_holder < 0)] = place


class NewestWins:
    """Leaves out each row whose key is also in a newer file, whatever day that file puts it on."""

    def __init__(
        self, outlines: Outlines, by_age: Sequence[Piece], chosen: Sequence[Piece], key: Sequence[str]
    ) -> None:
        self._key = key
        self._left_out = Counter[str]()
        read = {piece.entry for piece in chosen}
        oldest = next((place for place, piece in enumerate(by_age) if piece.entry in read), len(by_age))
        # Each key belongs to the newest file that has it.
        owned = [(piece.entry, outlines.keys(piece, key)) for piece in reversed(by_age[oldest:])]
        self._ranks = {entry: rank for rank, entry in enumerate(dict.fromkeys(entry for entry, _ in owned))}
        ranks = np.repeat([self._ranks[entry] for entry, _ in owned], [len(keys) for _, keys in owned])
        self._keys, firsts = np.unique(np.concatenate([keys for _, keys in owned]), return_index=True)
        self._owners = ranks[firsts]

    def see(self, entry: Entry, rows: pa.RecordBatch) -> pa.RecordBatch:
        hashes, is_whole = keys_of(rows, self._key)
        is_replaced = np.zeros(len(rows), bool)
        owners = self._owners.take(np.searchsorted(self._keys, hashes[is_whole]), mode="clip")
        is_replaced[is_whole] = owners < self._ranks[entry]
        self._left_out[entry.name] += int(is_replaced.sum())
        return rows.filter(~is_replaced) if is_replaced.any() else rows

    def remark(self) -> Remark | None:
        if not (count := self._left_out.total()):
            return None
        names = list(+self._left_out)
        files = names[0] + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")
        return Remark(f"Left out {count:,} row{'s' * (count > 1)} of {files}, which newer files replace.", count)
