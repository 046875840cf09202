"""Cuts a JSON file into the texts of its records, a block at a time, without parsing them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.engine.rows import Positions, is_true
from feeds.sources.files.columnar import computed
from feeds.sources.files.formats.base import File
from feeds.sources.files.formats.text import LINE_ENDS, blocks, checked, cut, recoded
from feeds.sources.limits import check_line, check_nesting

QUOTE, LF, CR = b'"\n\r'
STEPS = np.zeros(256, np.int8)
STEPS[list(b"[{")], STEPS[list(b"]}")] = 1, -1
IS_SIGN = (STEPS != 0) | (np.arange(256) == QUOTE)
# An array, or an object that is laid out over several lines.
DOCUMENT = re.compile(rb'\s*(\[|\{[ \t]*[\r\n]|\{\s*"[^"]*"\s*:\s*\[[ \t]*[\r\n])')


class Records(NamedTuple):
    texts: pa.Array
    numbers: Positions  # lines in JSON Lines; otherwise the records are counted
    is_garbled: bool


def records(file: File) -> Iterator[Records]:
    start = next((chunk for chunk in recoded(file) if chunk.strip()), None)
    if start is None:
        raise file.empty()
    return _documents(file, start.lstrip().startswith(b"[")) if DOCUMENT.match(start) else _lines(file)


def _lines(file: File) -> Iterator[Records]:
    number = 1
    for data, is_garbled in map(checked, blocks(file)):
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == (LF if LF in data else CR)) + 1
        is_ended = data.endswith(LINE_ENDS)
        lines = cut(data, ends if is_ended else np.append(ends, len(data)))
        kept = ~is_true(pc.ascii_is_space(lines))
        if not is_ended and kept[-1] and not computed("json_valid(c0)", lines[-1:])[0].as_py():
            raise file.damaged(f"it ends in the middle of line {number + len(lines) - 1}, or that line is not JSON")
        yield Records(lines if kept.all() else lines.filter(kept), np.flatnonzero(kept) + number, is_garbled)
        number += len(lines)


def _documents(file: File, is_array: bool) -> Iterator[Records]:
    """The objects in an array, or one after another, wherever the lines end."""
    rest, number, opening = b"", 1, b"[" * is_array
    for chunk in recoded(file):
        data = rest + chunk
        if opening and data.strip():
            data, opening = data.lstrip()[1:], b""
        edges = _edges(data, file)
        end = edges[-1] if len(edges) else 0
        rest, (data, is_garbled) = data[end:], checked(data[:end])
        gaps_and_texts = cut(data, _edges(data, file) if is_garbled else edges)
        if pc.any(pc.match_substring_regex(gaps_and_texts[::2], r"[^\s,]")).as_py():
            raise file.damaged(f"after record {number - 1} it holds something that is not a JSON object")
        check_line(file.name, len(rest))
        yield Records(gaps_and_texts[1::2], np.arange(number, number := number + len(edges) // 2), is_garbled)
    if rest.strip(b", \t\r\n") != b"]" * is_array:
        raise file.damaged(f"it is not JSON after record {number - 1}")


def _edges(data: bytes, file: File) -> Positions:
    """Where each whole record starts and ends."""
    codes = np.frombuffer(data.replace(b"\\\\", b"__").replace(b'\\"', b"__"), np.uint8)
    places = np.flatnonzero(IS_SIGN[codes])
    signs = codes[places]
    steps = STEPS[signs] * ~np.logical_xor.accumulate(signs == QUOTE)
    places, steps = places[steps != 0], steps[steps != 0]
    depths = np.cumsum(steps)
    check_nesting(file.name, depths.max(initial=0))
    is_inside = np.minimum.accumulate(depths) >= 0  # until the array closes
    starts, ends = places[is_inside & (depths == 1) & (steps == 1)], places[is_inside & (depths == 0)] + 1
    return np.column_stack([starts[: len(ends)], ends]).ravel()
