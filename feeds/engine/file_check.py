"""Validates a JSON Lines file that was made elsewhere."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from feeds.base.errors import Refused
from feeds.engine.report import Finding, Findings, Problem
from feeds.engine.validation import Validator

MAX_LINE_BYTES = 100_000_000
BLOCK_BYTES = 1 << 20
GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class FileReport:
    records: int
    invalid: int
    findings: list[Finding]


def check_file(path: Path, validator: Validator, name: str | None = None) -> FileReport:
    name = name or str(path)
    findings, seen, blank, invalid = Findings(), 0, 0, 0
    for lines in _lines(path, name):
        for position in validator.failing(lines):
            if not lines[position].strip():
                blank += 1
                continue
            invalid += 1
            for found in validator.explain(lines[position]):
                findings.add(Problem(found.field, found.cause, name, seen + position + 1, value=found.value))
        seen += len(lines)
    return FileReport(seen - blank, invalid, findings.commonest_first())


def _lines(path: Path, name: str) -> Iterator[list[bytes]]:
    try:
        with path.open("rb") as raw:
            file: io.BufferedIOBase = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw
            block = file.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
            while block:
                rest = file.readline(MAX_LINE_BYTES)
                if len(rest) == MAX_LINE_BYTES:
                    raise Refused(f"{name} has a line of over {MAX_LINE_BYTES // 10**6} MB.", "Put one record on each.")
                yield (block + rest).removesuffix(b"\n").split(b"\n")
                block = file.read(BLOCK_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise Refused(f"{name} cannot be read: {reason}.", "Check the path, and that the file is complete.") from None
