"""A text file as blocks of whole lines in UTF-8."""

import codecs
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.engine.rows import Fault, is_true
from feeds.sources.formats.base import File
from feeds.sources.limits import check_line

# Those that a few words tell apart. With more to choose from, chardet takes Western text for its neighbours'.
ENCODINGS = ["utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251", "cp1253", "cp932", "gb18030", "cp949"]
LINE_ENDS = (b"\n", b"\r")
UNREADABLE = "\ufffd"


class Block(NamedTuple):
    data: bytes
    is_garbled: bool  # some of its bytes were not in the file's encoding, and are now UNREADABLE


def blocks(file: File) -> Iterator[Block]:
    """Each ends at a line's end, but for the last of a file that does not."""
    rest, is_garbled = b"", False
    for chunk in recoded(file):
        data = rest + chunk.data
        # A last CR may be the first half of a CRLF.
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
        rest, is_garbled = data[end:], is_garbled or chunk.is_garbled
        check_line(file.name, len(rest))
        if end:
            yield Block(data[:end], is_garbled)
            is_garbled = chunk.is_garbled
    if rest:
        yield Block(rest, is_garbled)


def recoded(file: File) -> Iterator[Block]:
    """The text, cut anywhere between two letters."""
    chunks = file.chunks()
    for chunk in chunks:
        # Plain ASCII is the same in all these encodings but UTF-16, whose first letters have a zero byte.
        if chunk.isascii() and b"\0" not in chunk[:2]:
            yield Block(chunk, False)
            continue
        chunk += next(chunks, b"")
        encoding = _encoding(chunk, file)
        decoder = codecs.getincrementaldecoder(encoding)("replace")
        for data in chain([chunk.removeprefix(codecs.BOM_UTF8)], chunks, [b""]):
            text = decoder.decode(data, final=not data)
            # A file may hold that sign in its own right.
            is_garbled = UNREADABLE in text and text.count(UNREADABLE) > data.count(UNREADABLE.encode())
            yield Block(text.encode(errors="replace"), is_garbled)


def _encoding(data: bytes, file: File) -> str:
    if file.source.encoding and not data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return file.source.encoding
    start = 0 if b"\0" in data[:2] else int(np.argmax(np.frombuffer(data, np.uint8) > 127))
    if re.match(f"[^\0-\x7f{UNREADABLE}]", data[start : start + 4].decode(errors="replace")):
        return "utf-8"
    import chardet  # slow to load, and UTF-8 does not need it

    return chardet.detect(data[max(start - 1000, 0) :], include_encodings=ENCODINGS)["encoding"] or "utf-8"


def garbled(columns: Mapping[str, pa.Array]) -> list[tuple[int, Fault]]:
    cause = "has bytes that are not in the file's encoding (the source's `encoding` can state it)"
    return [
        (at, Fault(cause, name, values[at].as_py()))
        for name, values in columns.items()
        for at in np.flatnonzero(is_true(pc.match_substring(values, UNREADABLE))).tolist()
    ]
