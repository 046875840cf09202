"""All that a customer's sources and destinations may use of the machine that they run on."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from feeds.base.addresses import AddressRule


@dataclass(frozen=True)
class Entry:
    """A stored file. `modified` is in seconds since 1970."""

    name: str
    size: int
    modified: float


class Shelf(Protocol):
    """Files that can be read. Names are relative, with '/' between folders."""

    def entries(self, prefix: str) -> Iterator[Entry]:
        """Every file, at any depth, whose name starts with `prefix`."""

    def fetch(self, name: str) -> AbstractContextManager[Path]:
        """The file on the local disk, for as long as the block lasts."""


@dataclass(frozen=True)
class Keyring:
    """What Feedport generated for one customer, and what an admin lends. Secrets are decrypted when called for."""

    external_id: str = ""
    ssh_key: Callable[[], str] | None = None
    accounts: Mapping[str, Callable[[], dict[str, Any]]] = field(default_factory=dict)
    # Hosted buckets and service accounts that belong to a customer, and whether that is this one.
    claims: Mapping[str, bool] = field(default_factory=dict)


@dataclass(frozen=True)
class Host:
    inbox: Shelf
    outbox: Path | None  # None where workers share no disk
    scratch: Path
    addresses: AddressRule
    keyring: Keyring = field(default_factory=Keyring)
    cache: Path | None = None  # for what sources remember between runs, and can work out again
