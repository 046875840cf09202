"""The small interface that every destination has."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import IO, TYPE_CHECKING, Annotated, ClassVar, Self, cast
from urllib.parse import urlsplit

from pydantic import AfterValidator

from feeds.base.checks import Check
from feeds.base.errors import Failure, Side
from feeds.base.host import Entry, Host, Keyring, Shelf
from feeds.base.settings import Settings
from feeds.destinations.policy import Audience, Instruction, Policy

FILES_STAY = "The partner leaves files where they are, so Feedport checks each day that recent ones still are."


@dataclass(frozen=True)
class Outgoing:
    """An archived file and the name that it is to have. `open` gives a new stream each time."""

    name: str
    size: int
    sha256: str
    open: Callable[[], IO[bytes]]
    sending: str = ""  # what its retries share, and a later sending of the same bytes does not

    @classmethod
    def of(cls, name: str, content: bytes, sending: str = "") -> Self:
        return cls(name, len(content), hashlib.sha256(content).hexdigest(), partial(BytesIO, content), sending)

    def blocks(self, size: int = 2**20) -> Iterator[bytes]:
        with self.open() as stream:
            yield from iter(partial(stream.read, size), b"")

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

    can_delete = True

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

    def sweep(self, names: Sequence[str]) -> None:  # noqa: B027
        """Remove what killed uploads of these files left."""

    def checks(self, probe: str) -> Iterable[Check]:
        """What else a connection test can learn here. `probe` is a file that it has just written, where it may."""
        return ()

    def read_back(self, file: Outgoing) -> Verdict:
        """Verify by fetching the whole file, where the destination tells no checksum."""
        digest = hashlib.sha256()
        self.download(file.name, cast(IO[bytes], SimpleNamespace(write=digest.update)))
        return Verdict.SAME if digest.hexdigest() == file.sha256 else Verdict.DIFFERENT

    def settle_race(self, file: Outgoing, side: Side) -> None:
        """After a conditional write was refused. The other writer may have been our own first try, unanswered."""
        if self.verify(file) != Verdict.SAME:
            message = f"Something else wrote {file.name} during its upload."
            raise Failure(side, message, "Check what else writes there.", retry=True) from None


def unfinished_stem(name: str) -> str:
    """How the hidden names of a file's unfinished uploads start, so that a later upload can find them."""
    return f".feedport-{hashlib.sha256(name.encode()).hexdigest()[:16]}-"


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
    takes_probes: ClassVar[bool] = True  # whether a file can be written as a test without the partner acting on it
    kind: str
    if TYPE_CHECKING:  # each kind declares it, with a default of its own and after its other settings
        files_stay: bool = True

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

    @property
    def if_absent(self) -> Verdict:
        """A file that the partner may have collected must not be sent a second time."""
        return Verdict.MISSING if self.files_stay else Verdict.UNKNOWN

    @abstractmethod
    def facts(self) -> dict[str, str]:
        """What a partner needs to find the place, by label. No secrets."""

    def path_of(self, name: str) -> str:
        """A file's name as the partner sees it there."""
        return name

    def instructions(self, audience: Audience, keyring: Keyring) -> list[Instruction]:
        """What the place's owner must set up, for the partner and for Feedport."""
        return []


class Bucket(Destination):
    """A destination whose policy says who may read it."""

    bucket: str
    prefix: str

    @property
    def key_prefix(self) -> str:
        return f"{self.prefix.strip('/')}/".lstrip("/")

    def path_of(self, name: str) -> str:
        return self.key_prefix + name

    @abstractmethod
    def policy(self, host: Host) -> AbstractContextManager[Policy]: ...


def check_url(url: str) -> str:
    parts = urlsplit(url)
    is_plain = url.isprintable() and " " not in url and "@" not in parts.netloc
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not is_plain:
        raise ValueError("Give an address such as https://files.example.com, with no user name and no spaces.")
    return url


Url = Annotated[str, AfterValidator(check_url)]
Endpoint = Annotated[Url, AfterValidator(lambda url: url.rstrip("/"))]
