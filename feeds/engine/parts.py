"""Writes lines into part files: split at line ends by uncompressed size, gzipped and hashed as they go."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from isal import isal_zlib

from feeds.engine.json_text import data_of, offsets_of

GZIP_LEVEL = 1  # nine times as fast as zlib's default, and still 10 to 20 MB for each 100
GZIP_FORMAT = 31


@dataclass(frozen=True)
class Packing:
    gzip: bool = True
    part_size: int | None = None  # None writes one file


@dataclass(frozen=True)
class Part:
    path: Path
    records: int
    raw_size: int
    size: int
    sha256: str


class PartFile:
    def __init__(self, path: Path, gzip: bool) -> None:
        self.records = self.raw_size = 0
        self._path = path
        self._file = path.open("wb")
        self._hash = hashlib.sha256()
        self._compressor = isal_zlib.compressobj(GZIP_LEVEL, wbits=GZIP_FORMAT) if gzip else None

    def write(self, data: bytes | memoryview, records: int) -> None:
        self.records += records
        self.raw_size += len(data)
        self._store(self._compressor.compress(data) if self._compressor else data)

    def _store(self, data: bytes | memoryview) -> None:
        self._hash.update(data)
        self._file.write(data)

    def finish(self) -> Part:
        with self._file:
            if self._compressor:
                self._store(self._compressor.flush())
            return Part(self._path, self.records, self.raw_size, self._file.tell(), self._hash.hexdigest())

    def close(self) -> None:
        self._file.close()


class PartWriter:
    """There is always at least one part, so that an empty day can be sent."""

    def __init__(self, folder: Path, packing: Packing) -> None:
        self._folder = folder
        self._packing = packing
        self._parts: list[Part] = []
        self._current = self._open()

    def _open(self) -> PartFile:
        return PartFile(self._folder / f"part-{len(self._parts)}", self._packing.gzip)

    def write(self, lines: pa.Array) -> None:
        while len(lines):
            fitting = self._count_fitting(lines)
            if fitting:
                self._current.write(data_of(lines[:fitting]), fitting)
                lines = lines[fitting:]
            else:
                self._parts.append(self._current.finish())
                self._current = self._open()

    def _count_fitting(self, lines: pa.Array) -> int:
        if self._packing.part_size is None:
            return len(lines)
        offsets = offsets_of(lines)
        room = self._packing.part_size - self._current.raw_size
        fitting = int(np.searchsorted(offsets[1:], offsets[0] + room, side="right"))
        # A line that is longer than a part gets a part to itself.
        return fitting if self._current.records else max(fitting, 1)

    def finish(self) -> list[Part]:
        return [*self._parts, self._current.finish()]

    def close(self) -> None:
        self._current.close()
