"""A file's bytes, and the small interface that every format gives them."""

import tempfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import pyarrow as pa
from isal import igzip, isal_zlib

from feeds.base.errors import Failure, Side, SourceNotReady
from feeds.base.settings import Json
from feeds.engine.rows import column_key
from feeds.sources.files import Files
from feeds.sources.limits import check_size
from feeds.sources.typed import Raw, find_columns

if TYPE_CHECKING:
    from feeds.sources.survey import Question

CHUNK_SIZE = 4 << 20
GZIP_MARK = b"\x1f\x8b"
# zipfile raises RuntimeError for a password, and its subclass NotImplementedError for an unknown method.
UNPACKING_ERRORS: tuple[Any, ...] = (EOFError, BadZipFile, igzip.BadGzipFile, isal_zlib.error, zlib.error, RuntimeError)


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    source: Files
    scratch: Path

    @cached_property
    def ending(self) -> str:
        name = self._member.filename if self._member else self.name
        return name.lower().removesuffix(".gz").rpartition(".")[2]

    def chunks(self) -> Iterator[bytes]:
        """The bytes, unpacked. A packed file's checksum is checked at its end."""
        stored, size = self.path.stat().st_size, 0
        with self._unpacking(), self._open() as stream:
            while chunk := stream.read(CHUNK_SIZE):
                check_size(self.name, size := size + len(chunk), stored)
                yield chunk

    @contextmanager
    def unpacked(self) -> Iterator[Path]:
        """For formats that are not read from start to end."""
        if not self._member and not self._is_gzipped:
            yield self.path
            return
        with tempfile.NamedTemporaryFile(dir=self.scratch) as copy:
            copy.writelines(self.chunks())
            copy.flush()
            yield Path(copy.name)

    def damaged(self, how: object) -> Failure:
        message = f"{self.name} is damaged or incomplete: {str(how).strip().partition(chr(10))[0].rstrip('.')}."
        return Failure(Side.SOURCE, message, "Export it again, and replace it.")

    def empty(self) -> Failure:
        return SourceNotReady(f"{self.name} is empty.", "A day with no rows still needs its header, or `[]` in JSON.")

    @cached_property
    def _is_gzipped(self) -> bool:
        with self.path.open("rb") as stream:
            return stream.read(len(GZIP_MARK)) == GZIP_MARK

    @cached_property
    def _member(self) -> ZipInfo | None:
        if not self.name.lower().endswith(".zip"):
            return None
        with self._unpacking(), ZipFile(self.path) as archive:
            files = [member for member in archive.infolist() if not member.is_dir()]
        shown = [member for member in files if not member.filename.rpartition("/")[2].startswith(".")]
        if len(shown) != 1:
            raise Failure(Side.SOURCE, f"{self.name} holds {len(shown)} files.", "Put one file in each zip.")
        check_size(self.name, shown[0].file_size, shown[0].compress_size)
        return shown[0]

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            if self._member:
                yield stack.enter_context(stack.enter_context(ZipFile(self.path)).open(self._member))
            elif self._is_gzipped:
                yield stack.enter_context(igzip.open(self.path))  # type: ignore[no-untyped-call]
            else:
                yield stack.enter_context(self.path.open("rb"))

    @contextmanager
    def _unpacking(self) -> Iterator[None]:
        try:
            yield
        except UNPACKING_ERRORS as error:
            raise self.damaged(error) from error


class OpenFile(ABC):
    """An open file. Its rows are in one or more parts, each of which can be read alone."""

    part_count = 1

    def __init__(self, file: File) -> None:
        self.file = file

    def close(self) -> None:  # noqa: B027 (most formats keep nothing open)
        """Let go of what is kept open between reads."""

    @abstractmethod
    def names(self) -> list[str]:
        """The columns, as the file spells them."""

    @abstractmethod
    def rows(self, columns: Sequence[str], part: int) -> Iterator[Raw]:
        """At least one batch, which may have no rows."""

    def bounds(self, column: str) -> pa.Array | None:
        """The least and the greatest value of each part in turn, where the file states them and none is empty."""
        return None

    def proposals(self) -> "tuple[Json, list[Question]]":
        """Settings for this format, and what a person must choose."""
        return {}, []

    def find(self, columns: Sequence[str], present: Sequence[str]) -> dict[str, int]:
        """The position of each column among those present. Optional ones that are absent are left out."""
        absent = set(map(column_key, self.file.source.optional)) - set(map(column_key, present))
        return find_columns([name for name in columns if column_key(name) not in absent], present, self.file.name)

    def expected(self, columns: Sequence[str]) -> set[str]:
        """The keys of the columns that the file should have, which help to find its header."""
        return set(map(column_key, [*columns, *self.file.source.columns]))
