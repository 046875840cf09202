"""A route is how a partner gets its files. It owns deliver, verify and notify."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, ClassVar, Protocol
from urllib.parse import urlsplit

from pydantic import AfterValidator

from feeds.base.checks import Check
from feeds.base.host import Host
from feeds.base.settings import Json, Settings
from feeds.destinations.base import Destination, Outgoing, Verdict
from feeds.partners.naming import Names
from feeds.partners.rules import Rules
from feeds.partners.suffixes import FIRST_SUFFIX


def _check_url(url: str) -> str:
    """It is sent credentials."""
    parts = urlsplit(url)
    is_private = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost"))
    if not is_private or not parts.hostname or parts.port == 0 or parts.username or parts.query or parts.fragment:
        raise ValueError("Give an address that starts with https://, and has no user name or query.")
    return url.rstrip("/")


ApiUrl = Annotated[str, AfterValidator(_check_url)]


@dataclass(frozen=True)
class Occasion:
    """What names and stamps can say about a run. A retry keeps all of it."""

    feed: str
    date: date  # the business date, or the local date of a delivery that is due at a moment
    started: datetime  # in UTC
    is_delta: bool = False
    is_test: bool = False
    suffix: str = FIRST_SUFFIX  # what {version} gives


@dataclass(frozen=True)
class Parcel:
    """One document's files."""

    record_type: str
    files: Sequence[Outgoing]
    names: Names  # every name that a part of this document could have in this delivery
    records: Sequence[int] = ()  # in each file


@dataclass(frozen=True)
class Shipment:
    occasion: Occasion
    parcels: Sequence[Parcel]
    destination: Destination | None
    host: Host
    replaces: bool  # whether the partner's rule is that these files take the place of the earlier ones
    earlier_names: Sequence[str]  # what earlier runs of the delivery put, or meant to put, in this destination

    @property
    def files(self) -> list[Outgoing]:
        return [file for parcel in self.parcels for file in parcel.files]


@dataclass(frozen=True)
class Announcement:
    """An e-mail to the partner's contact."""

    to: str
    subject: str
    text: str


class Journal(Protocol):
    """A route's line to the run. Call it only from the thread that called the route.

    Each method raises when the worker has lost the run, or the run was cancelled.
    """

    def before_write(self) -> None:
        """Call before each change that the partner could see."""

    def note(self, text: str) -> None:
        """Add a line to the run's timeline."""

    def verified(self, file: Outgoing, verdict: Verdict) -> None: ...

    def recall(self, step: str) -> Json | None:
        """What an earlier attempt of this run recorded for a step."""

    def record(self, step: str, outcome: Json, *, in_doubt: bool | None = None) -> None:
        """Set `in_doubt` before a step whose outcome could be lost, and clear it once that is known to have failed.

        Until then, or until it is delivered, the run is tried again without limit and nothing in its lane passes it.
        """


class Route(Settings, Rules, ABC):
    title: ClassVar[str]
    needs_destination: ClassVar[bool] = True
    destination_kinds: ClassVar[tuple[str, ...]] = ()  # the only ones that will do, if any will not
    is_pulled: ClassVar[bool] = False  # whether the partner fetches the files from Feedport
    kind: str

    @abstractmethod
    def deliver(self, shipment: Shipment, journal: Journal) -> None:
        """Return only when the partner has it all. It is called again after a failure, and must resume."""

    def announcement(self, shipment: Shipment) -> Announcement | None:
        """Whom to tell, once it is delivered."""
        return None

    def address(self, customer: str) -> str | None:
        """For a route with no destination, the place in which two feeds must not use the same names."""
        return None

    def other_names(self, names: Names) -> list[Names]:
        """What the route writes beside a document's own files."""
        return []

    def connection_checks(self, destination: Destination | None, host: Host) -> Iterable[Check]:
        """The route's own lines of the connection test, such as for its own credentials. It may raise a `Failure`."""
        return ()

    def inspect(self, shipment: Shipment) -> list[str]:
        """What is no longer as it was delivered, where the route can tell."""
        return []
