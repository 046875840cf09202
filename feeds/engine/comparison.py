"""How two exports of the same records differ. The result holds counts and field names, and no data."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from feeds.engine.mapping import field_path

Lines = Callable[[], Iterator[bytes]]
MAX_PAIRED = 50_000  # past this many differing records, they are counted but not paired by id


@dataclass(frozen=True)
class Comparison:
    same: int
    added: int
    removed: int
    changed: int
    fields: dict[str, int]  # in how many of the changed records each field differs


def compare(before: Lines, after: Lines, id_field: str | None) -> Comparison:
    """Without an `id_field`, a changed record counts as one removed and one added."""
    old, new = _hashes(before), _hashes(after)
    gone, come = _surplus(old, new), _surplus(new, old)
    removed, added, changed, fields = int(gone.sum()), int(come.sum()), 0, Counter[str]()
    if id_field and min(removed, added) > 0 and max(removed, added) <= MAX_PAIRED:
        earlier = {str(record.get(id_field)): record for record in _records(before, gone)}
        for record in _records(after, come):
            if (twin := earlier.pop(str(record.get(id_field)), None)) is not None:
                changed += 1
                fields.update(set(_differing_fields(twin, record, "")))
    return Comparison(len(old) - removed, added - changed, removed - changed, changed, dict(fields.most_common(20)))


def _hashes(lines: Lines) -> NDArray[np.uint64]:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, lines()), np.uint64)


def _surplus(ours: NDArray[np.uint64], theirs: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """Which of our lines have no twin among theirs, when each of theirs can pair only once."""
    order, theirs = np.argsort(ours), np.sort(theirs)
    ranked = ours[order]
    nth_copy = np.arange(len(ranked)) - np.searchsorted(ranked, ranked)
    surplus = np.empty(len(ours), bool)
    surplus[order] = nth_copy >= np.searchsorted(theirs, ranked, "right") - np.searchsorted(theirs, ranked)
    return surplus


def _records(lines: Lines, wanted: NDArray[np.bool_]) -> Iterator[dict[str, Any]]:
    return (json.loads(line, parse_float=str) for line, is_wanted in zip(lines(), wanted, strict=True) if is_wanted)


def _differing_fields(before: object, after: object, path: str) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from _differing_fields(before.get(name), after.get(name), field_path(path, name))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for pair in zip(before, after, strict=True):
            yield from _differing_fields(*pair, f"{path}[]")
    elif before != after:
        yield path
