"""A text file's encoding, by chardet. UTF-8, UTF-16 and Windows-1252 are taken on its word.

Any other code page must be stated. chardet tells them apart in a long file, but the next day's may have one accent.
"""

import io
import re
from itertools import islice

from feeds.base.errors import Failure, Side
from feeds.sources.files.formats.base import File

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
WESTERN = "cp1252"
CANDIDATES = [*UNICODE, *(f"cp{page}" for page in [*range(1250, 1258), 874, 932, 949]), "gb18030", "big5hkscs"]
SAMPLE_LINES = 500
SEPARATORS = rb'\t,;"\r\n\0'
# A short Western file can suit another code page this much better, and a lone sign such as £ scores next to nothing.
LEEWAY, NOISE = 2, 0.002
# UTF-8's Latin letters and quotes. One broken letter among them makes chardet name a code page, which garbles all.
UTF8_LETTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2[\x80\x82]")


class UnstatedEncoding(Failure):
    def __init__(self, name: str, sample: bytes, likely: list[str]) -> None:
        self.readings = {page: sample.decode(page, "replace")[:60].strip() for page in (*likely, WESTERN)}
        self.likely = likely[0]
        ways = " or ".join(f"{page} for '{text}'" for page, text in self.readings.items())
        message = f"The letters of {name} can be read in more than one way."
        super().__init__(Side.SOURCE, message, f"Set the source's `encoding`, such as {ways}.")


def is_plain(data: bytes) -> bool:
    """Whether it reads the same in any encoding, so that the question can wait."""
    return data.isascii() and b"\0" not in data[:2]


def encoding_of(data: bytes, file: File) -> str:
    """`data` is the first of the file that is not plain."""
    import chardet  # slow to load

    sample = _sample(data)
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=CANDIDATES, no_match_encoding=None, compat_names=False
    )
    likely = guesses[0]["encoding"]
    if likely in UNICODE:  # even against the setting, since exports get upgraded
        return likely
    if file.source.encoding:
        return file.source.encoding
    if not likely:
        raise Failure(Side.SOURCE, f"{file.name} is not text.", "Give it its proper ending, or state its `encoding`.")
    if UTF8_LETTER.search(sample):
        raise UnstatedEncoding(file.name, sample, ["utf-8", likely])
    western = sample.decode(WESTERN, "replace")
    agreeing = [one["confidence"] for one in guesses if sample.decode(one["encoding"] or "", "replace") == western]
    if not agreeing or guesses[0]["confidence"] > agreeing[0] * LEEWAY + NOISE:
        raise UnstatedEncoding(file.name, sample, [likely])
    return WESTERN


def _sample(data: bytes) -> bytes:
    """Only values with accents, since figures and English names would drown them. UTF-16 cannot be cut up so."""
    if b"\0" in data[:4]:
        return data[:4096]
    lines = b"".join(islice((line for line in io.BytesIO(data) if not line.isascii()), SAMPLE_LINES))
    values = dict.fromkeys(value for value in re.findall(b"[^%s]+.?" % SEPARATORS, lines, re.S) if not value.isascii())
    return re.sub(b"[%s]" % SEPARATORS, b" ", b"".join(values))
