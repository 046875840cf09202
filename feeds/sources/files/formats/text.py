"""A text file as blocks of whole lines in UTF-8."""

import codecs
from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.engine.rows import Fault, Positions, is_true
from feeds.sources.files.formats.base import File
from feeds.sources.files.formats.encoding import encoding_of, is_plain
from feeds.sources.limits import check_line

LINE_ENDS = (b"\n", b"\r")
LOOK_AHEAD = 100_000  # for when the first accent comes at a chunk's very end
UNREADABLE = "\ufffd"


def blocks(file: File) -> Iterator[bytes]:
    """Each ends at a line's end, but for the last of a file that does not."""
    rest = b""
    for chunk in recoded(file):
        # A last CR may be the first half of a CRLF.
        if end := chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1:
            yield b"".join([rest, memoryview(chunk)[:end]])
            rest = b""
        rest += chunk[end:]
        check_line(file.name, len(rest))
    if rest:
        yield rest


def recoded(file: File) -> Iterator[bytes]:
    """Cut anywhere. What the file's encoding cannot read stays unreadable, for `checked` to find."""
    chunks = file.chunks()
    for chunk in chunks:
        if is_plain(chunk):
            yield chunk
            continue
        following = next(chunks, b"")
        encoding = encoding_of(chunk + following[:LOOK_AHEAD], file)
        rest = chain([chunk.removeprefix(codecs.BOM_UTF8), following], chunks)
        if encoding.startswith("utf-8"):
            yield from rest
            return
        for text in codecs.iterdecode(rest, encoding, "replace"):
            yield text.encode(errors="surrogatepass").replace(UNREADABLE.encode(), b"\xff")


def checked(data: bytes) -> tuple[bytes, bool]:
    """Valid UTF-8, and whether that took putting UNREADABLE in the place of some bytes."""
    try:
        cut(data, np.array([len(data)])).validate(full=True)
    except pa.ArrowInvalid:
        return data.decode(errors="replace").encode(), True
    return data, False


def cut(data: bytes, ends: Positions) -> pa.Array:
    """The texts between those places, with no copy."""
    offsets = np.concatenate([[0], ends]).astype(np.int32)
    return pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(data))


def garbled(columns: Mapping[str, pa.Array]) -> list[tuple[int, Fault]]:
    cause = "has bytes that are not in the file's encoding (the source's `encoding` can state it)"
    return [
        (at, Fault(cause, name, values[at].as_py()))
        for name, values in columns.items()
        for at in np.flatnonzero(is_true(pc.match_substring(values, UNREADABLE))).tolist()
    ]
