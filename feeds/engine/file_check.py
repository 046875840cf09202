"""Validates a JSON Lines file that was made elsewhere."""

import codecs
import io
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

from isal import igzip, igzip_lib

from feeds.base.errors import Refused
from feeds.engine.report import Finding, Findings, Problem
from feeds.engine.threads import in_own_thread
from feeds.engine.validation import NOT_ALLOWED, Validator

MAX_LINE_BYTES = 100_000_000
BLOCK_BYTES = 1 << 18
GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class FileReport:
    records: int
    invalid: int
    findings: list[Finding]
    unknown: list[Finding]  # keys that pass, though the partner does not know them


def check_file(path: Path, validator: Validator, name: str, closed: Validator | None) -> FileReport:
    """`closed` is the same schema with unknown keys forbidden."""
    findings, unknown, seen, blank, invalid = Findings(), Findings(), 0, 0, 0
    for block in _read_ahead(path, name):
        lines = io.BytesIO(block).readlines()
        for position in (closed or validator).failing(lines):
            line, number = lines[position], seen + position + 1
            if not line.strip():
                blank += 1
                continue
            violations = validator.explain(line)
            invalid += bool(violations)
            if violations and number == 1 and (mistake := _layout_mistake(line)):
                findings.add(Problem("", mistake, name, number))
            for found in violations:
                findings.add(Problem(found.field, found.cause, name, number, value=found.value))
            for found in closed.explain(line) if closed else []:
                if found.cause == NOT_ALLOWED and found not in violations:
                    unknown.add(Problem(found.field, "is not a field that the partner knows", name, number))
        seen += len(lines)
    return FileReport(seen - blank, invalid, findings.commonest_first(), unknown.commonest_first())


def _layout_mistake(first_line: bytes) -> str | None:
    if first_line.lstrip().startswith(b"[") or first_line.strip() == b"{":
        return "opens a JSON array or an indented object, but JSON Lines has one bare record on each line"
    return "ends records with a bare carriage return, not a line feed" if b"}\r{" in first_line else None


def _read_ahead(path: Path, name: str) -> Generator[bytes, None, None]:
    with in_own_thread(_blocks(path, name)) as blocks:
        yield from blocks


def _blocks(path: Path, name: str) -> Generator[bytes, None, None]:
    """Of whole lines."""
    try:
        with path.open("rb") as raw:
            is_gzipped = raw.peek(2).startswith(GZIP_MAGIC)
            file: io.BufferedIOBase = igzip.open(raw) if is_gzipped else raw  # type: ignore[no-untyped-call]
            block = file.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
            while block:
                rest = file.readline(MAX_LINE_BYTES)
                if len(rest) == MAX_LINE_BYTES:
                    raise Refused(f"{name} has a line of over {MAX_LINE_BYTES // 10**6} MB.", "Put one record on each.")
                yield block + rest
                block = file.read(BLOCK_BYTES)
    except (OSError, EOFError, igzip_lib.IsalError) as error:  # type: ignore[misc]
        reason = getattr(error, "strerror", None) or error
        raise Refused(f"{name} cannot be read: {reason}.", "Check the path, and that the file is complete.") from None
