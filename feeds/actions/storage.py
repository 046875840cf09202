"""The archive, and each customer's share of the host."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files import File
from django.core.files.storage import storages

from feeds.base.addresses import AddressRule
from feeds.base.errors import Failure, Side
from feeds.base.host import Host
from feeds.destinations.folder import LocalFolder
from feeds.models import Customer


def inbox_of(customer: Customer) -> Path:
    return Path(settings.HOME, "inbox", customer.slug)


def scratch_root() -> Path:
    return Path(settings.HOME, "scratch")


@contextmanager
def host_for(customer: Customer, scratch_name: str | None = None) -> Iterator[Host]:
    """The host, with a scratch folder that lasts as long as the block."""
    scratch = scratch_root() / (scratch_name or f"task-{uuid.uuid4()}")
    scratch.mkdir(parents=True)
    try:
        yield Host(
            inbox=LocalFolder(inbox_of(customer), "", Side.SOURCE),
            outbox=Path(settings.HOME, "outbox", customer.slug),
            scratch=scratch,
            addresses=AddressRule(settings.ALLOWED_NETWORKS),
        )
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


class _Movable(File):  # type: ignore[type-arg]
    """Django moves a file that has this method into a local storage, where it would copy another."""

    def temporary_file_path(self) -> str:
        return str(self.name)


def archive(path: Path, name: str) -> str:
    with path.open("rb") as file:
        return storages["archive"].save(name, _Movable(file))


def open_archived(name: str) -> IO[bytes]:
    try:
        return storages["archive"].open(name)
    except FileNotFoundError:
        raise Failure(Side.FEEDPORT, "The file is no longer in the archive.", "Re-export it.") from None
