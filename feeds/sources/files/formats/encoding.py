"""A text file's encoding. Unless the source states one, it is UTF-8, or UTF-16 or Windows-1252 if chardet says so.

Any other code page must be stated. chardet tells them apart in a long file, but the next day's may have one accent.
"""

import codecs
import re
from itertools import islice

from feeds.base.errors import Failure, Side
from feeds.sources.files.formats.base import File

MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
WESTERN = "cp1252"
WIDE = ["utf-16", "utf-16-le", "utf-16-be"]
CODE_PAGES = [*(f"cp{page}" for page in [*range(1250, 1258), 874, 932, 949]), "gb18030", "big5hkscs"]
SAMPLE_LINES = 500
# A short Western file can suit another code page this much better, and a lone sign such as £ scores next to nothing.
LEEWAY, NOISE = 2, 0.002


class UnstatedEncoding(Failure):
    def __init__(self, name: str, sample: bytes, likely: str) -> None:
        self.likely = likely
        self.readings = {page: sample.decode(page, "replace")[:60].strip() for page in (likely, WESTERN)}
        ways = " or ".join(f"{page} for '{text}'" for page, text in self.readings.items())
        message = f"The letters of {name} can be read in more than one way."
        super().__init__(Side.SOURCE, message, f"Set the source's `encoding`, such as {ways}.")


def is_plain(data: bytes) -> bool:
    """Whether it reads the same in any encoding, so that the question can wait."""
    return data.isascii() and not _is_wide(data)


def encoding_of(data: bytes, file: File) -> str:
    """`data` is the first of the file that is not plain. A byte-order mark is the file's own statement."""
    if file.source.encoding and not data.startswith(MARKS):
        return file.source.encoding
    if _is_wide(data):
        return _detected(data, WIDE, file)
    # Figures and English names would drown the few values that tell one code page from another.
    lines = b",".join(islice((line for line in data.splitlines() if not line.isascii()), SAMPLE_LINES))
    values = dict.fromkeys(value for value in re.split(rb'[\t,;"]', lines) if not value.isascii())
    # chardet is not asked about UTF-8: it takes 80 ms to load, and one broken letter makes it name a code page.
    if sum("\ufffd" in value.decode(errors="replace") for value in values) * 2 <= len(values):
        return "utf-8"
    return _detected(b" ".join([b"", *values, b""]), CODE_PAGES, file)


def _is_wide(data: bytes) -> bool:
    return data.startswith(MARKS[1:]) or b"\0" in data[:2]


def _detected(sample: bytes, candidates: list[str], file: File) -> str:
    import chardet

    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=candidates, no_match_encoding=None, compat_names=False
    )
    if not (likely := guesses[0]["encoding"]):
        raise Failure(Side.SOURCE, f"{file.name} is not text.", "Give it its proper ending, or state its `encoding`.")
    if likely in WIDE:
        return likely
    western = sample.decode(WESTERN, "replace")
    agreeing = [one["confidence"] for one in guesses if sample.decode(one["encoding"] or "", "replace") == western]
    if agreeing and guesses[0]["confidence"] <= agreeing[0] * LEEWAY + NOISE:
        return WESTERN
    raise UnstatedEncoding(file.name, sample, likely)
