"""The small interface that every destination has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, ClassVar

from feeds.base.errors import Side
from feeds.base.host import Entry, Host, Shelf
from feeds.base.settings import Settings


@dataclass(frozen=True)
class Outgoing:
    """An archived file and the name that it is to have. `open` gives a new stream each time."""

    name: str
    size: int
    sha256: str
    open: Callable[[], IO[bytes]]

    @property
    def content_type(self) -> str:
        # Never with a Content-Encoding, or clients would unpack the file and keep its .gz name.
        return "application/gzip" if self.name.endswith(".gz") else "application/x-ndjson"


class Verdict(StrEnum):
    """How a stored file compares with the one that was sent."""

    SAME = "checksum"
    SAME_SIZE = "size"  # the destination tells no checksum
    UNKNOWN = "unknown"  # the destination tells nothing
    DIFFERENT = "different"
    MISSING = "missing"

    @property
    def is_bad(self) -> bool:
        return self in (Verdict.DIFFERENT, Verdict.MISSING)


class Store(ABC):
    """An open destination. Several threads may use it at once. What goes wrong is raised as a `Failure`."""

    @abstractmethod
    def put(self, file: Outgoing) -> None:
        """Create or replace a file, so that no reader ever sees a part of it."""

    @abstractmethod
    def verify(self, file: Outgoing) -> Verdict: ...

    @abstractmethod
    def entries(self, prefix: str) -> Iterator[Entry]:
        """Every file, at any depth, whose name starts with `prefix`."""

    @abstractmethod
    def delete(self, names: Sequence[str]) -> None:
        """Remove files. One that is already gone is no error."""

    @abstractmethod
    def download(self, name: str, target: IO[bytes]) -> None:
        """Copy a file's bytes, as they are stored."""


@dataclass(frozen=True)
class StoreShelf:
    store: Store
    scratch: Path

    def entries(self, prefix: str) -> Iterator[Entry]:
        return self.store.entries(prefix)

    @contextmanager
    def fetch(self, name: str) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.scratch) as folder:
            # Readers go by a file's ending. The rest of its name is the server's text, and stays off our disk.
            path = Path(folder, "fetched" + "".join(PurePosixPath(name).suffixes[-2:])[-40:])
            with path.open("wb") as target:
                self.store.download(name, target)
            yield path


class Destination(Settings, ABC):
    title: ClassVar[str]
    kind: str

    @abstractmethod
    def open(self, host: Host, side: Side = Side.DESTINATION) -> AbstractContextManager[Store]: ...

    @contextmanager
    def shelf(self, host: Host) -> Iterator[Shelf]:
        """The same place, for a source to read."""
        with self.open(host, Side.SOURCE) as store:
            yield StoreShelf(store, host.scratch)

    @abstractmethod
    def address(self, customer: str) -> str:
        """What file names are added to. Two destinations that reach the same place give the same text."""
