"""JSON text, built a column at a time."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.engine.rows import Mask, Positions

# Some readers split lines at these, though JSON allows them in text.
LINE_BREAKS = ("\x85", "\u2028", "\u2029")
CONTROLS = tuple(map(chr, range(32)))
VALUES_IN_MEMORY = 1000  # few enough for Python to use the same memory again

Piece: TypeAlias = str | pa.Array


@dataclass(frozen=True)
class Fragments:
    """A JSON value for each group, as pieces that are joined as late as possible, to copy them once."""

    pieces: Sequence[Piece]
    present: Mask
    # Where a column gave something. None when there are only constants, which never count as data.
    has_data: Mask | None

    def only(self, present: Mask) -> "Fragments":
        has_data = None if self.has_data is None else self.has_data & present
        return Fragments(self.pieces, self.present & present, has_data)

    def unless_empty(self) -> "Fragments":
        return self if self.has_data is None else self.only(self.has_data)

    def joined(self) -> pa.Array:
        return join(self.pieces, len(self.present))


def join(pieces: Sequence[Piece], count: int) -> pa.Array:
    merged: list[Piece] = []
    for is_constant, run in groupby(pieces, lambda piece: isinstance(piece, str)):
        neighbours = list(run)
        merged += ["".join(neighbours)] if is_constant else neighbours
    if len(merged) == 1:
        return pa.repeat(merged[0], count) if isinstance(merged[0], str) else merged[0]
    return pc.binary_join_element_wise(*merged, "")


def enclose(opening: str, members: Sequence[tuple[str, Fragments]], closing: str) -> Fragments:
    """An object or a fixed list, from each member's key text and value. Absent members are left out."""
    count = len(members[0][1].present)
    pieces: list[Piece] = []
    for key, member in members:
        if member.present.all():
            pieces += [",", key, *member.pieces]
        elif member.present.any():
            pieces.append(pc.if_else(member.present, join([",", key, *member.pieces], count), ""))
    if pieces and isinstance(pieces[0], str):
        del pieces[0]
    elif pieces:
        pieces = [pc.utf8_replace_slice(join(pieces, count), 0, 1, "")]
    data = [member.has_data for _, member in members if member.has_data is not None]
    return Fragments([opening, *pieces, closing], np.ones(count, bool), np.any(data, axis=0) if data else None)


def gather(items: Fragments, bounds: Positions) -> Fragments:
    """A list for each stretch of the items that are present. `bounds` counts only those."""
    text = items.joined()
    kept = text if items.present.all() else text.filter(items.present)
    lists = pa.ListArray.from_arrays(pa.array(bounds, pa.int32()), kept)
    return Fragments(["[", pc.binary_join(lists, ","), "]"], np.ones(len(lists), bool), np.diff(bounds) > 0)


def escape(text: pa.Array) -> pa.Array:
    """Text as it stands between JSON's quotes. One look at the raw bytes spares most columns any change."""
    raw = bytes(data_of(text))
    has_controls = bool(raw) and np.frombuffer(raw, np.uint8).min() < 32
    # Looking for one byte is many times as quick as looking for several.
    breaks = [character for character in LINE_BREAKS if character.encode()[0] in raw]
    suspects = ("\\", '"', *(CONTROLS if has_controls else ()), *breaks)
    return replace_with_escapes(text, [character for character in suspects if character.encode() in raw])


def replace_with_escapes(text: pa.Array, characters: Sequence[str]) -> pa.Array:
    for character in characters:
        text = pc.replace_substring(text, character, json.dumps(character)[1:-1])
    return text


def on_one_line(values: pa.Array) -> pa.Array:
    """In well-formed JSON a raw line break can only be white space."""
    return replace_with_escapes(pc.replace_substring_regex(values, r"[\r\n]", " "), LINE_BREAKS)


def quote(text: pa.Array) -> pa.Array:
    return join(['"', escape(text), '"'], len(text))


def bytes_of(text: pa.Array) -> list[bytes]:
    """For Python to work on. Give it `VALUES_IN_MEMORY` at a time."""
    values: list[bytes] = text.view(pa.binary()).to_pylist()
    return values


def offsets_of(text: pa.Array) -> Positions:
    """Where each value starts in the array's buffer, and where the last one ends."""
    return np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, text.offset * 4).astype(np.int64)


def data_of(text: pa.Array) -> memoryview:
    """The values' bytes end to end, without a copy."""
    if not len(text) or text.buffers()[2] is None:
        return memoryview(b"")
    offsets = np.frombuffer(text.buffers()[1], np.int32)
    return memoryview(text.buffers()[2])[offsets[text.offset] : offsets[text.offset + len(text)]]
