"""The small interface that every destination has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import StrEnum
from typing import IO, ClassVar

from feeds.base.host import Entry, Host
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


class Destination(Settings, ABC):
    title: ClassVar[str]
    kind: str

    @abstractmethod
    def open(self, host: Host) -> AbstractContextManager[Store]: ...

    @abstractmethod
    def address(self, customer: str) -> str:
        """What file names are added to. Two destinations that reach the same place give the same text."""
