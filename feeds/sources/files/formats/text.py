"""A text file as blocks of whole lines in UTF-8."""

import codecs
import re
from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from chardetng_py import EncodingDetector

from feeds.engine.rows import Fault, Positions, is_true
from feeds.sources.files.formats.base import File
from feeds.sources.files.formats.regions import domain_of
from feeds.sources.limits import check_line

SAMPLE_SIZE = 256 << 10
# By these names, browsers mean Windows' wider code pages.
CODECS = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "GBK": "gb18030", "Big5": "big5hkscs", "windows-874": "cp874"}
LINE_ENDS = (b"\n", b"\r")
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
        # Plain ASCII is the same in all these encodings but UTF-16, whose first letters have a zero byte.
        if chunk.isascii() and b"\0" not in chunk[:2]:
            yield chunk
            continue
        chunk += next(chunks, b"")
        rest = chain([chunk.removeprefix(codecs.BOM_UTF8)], chunks)
        if (encoding := _encoding(chunk, file)) == "utf-8":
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


def _encoding(data: bytes, file: File) -> str:
    if file.source.encoding and not data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return file.source.encoding
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in data[:2]:
        return "utf-16-le" if data[0] else "utf-16-be"
    start = int(np.argmax(np.frombuffer(data, np.uint8) > 127))
    if re.match(f"[^\0-\x7f{UNREADABLE}]", data[start : start + 4].decode(errors="replace")):
        return "utf-8"
    detector = EncodingDetector()
    detector.feed(data[max(start - 1000, 0) : start + SAMPLE_SIZE], last=False)
    guess = detector.guess(tld=domain_of(file.timezone), allow_utf8=False)
    return CODECS.get(guess, guess)


def garbled(columns: Mapping[str, pa.Array]) -> list[tuple[int, Fault]]:
    cause = "has bytes that are not in the file's encoding (the source's `encoding` can state it)"
    return [
        (at, Fault(cause, name, values[at].as_py()))
        for name, values in columns.items()
        for at in np.flatnonzero(is_true(pc.match_substring(values, UNREADABLE))).tolist()
    ]
