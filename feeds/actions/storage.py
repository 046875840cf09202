"""The archive, and each customer's share of the host. With FEEDPORT_BUCKET, archive and inboxes are in a bucket."""

import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from django.conf import settings

from feeds.actions.destinations.keyring import keyring_of
from feeds.base.addresses import AddressRule
from feeds.base.errors import Failure, Side
from feeds.base.host import Host
from feeds.models import Customer
from feeds.storage.area import Area
from feeds.storage.disk import DiskArea


def area(folder: str, side: Side = Side.FEEDPORT) -> Area:
    if settings.BUCKET:
        from feeds.storage.bucket import BucketArea

        return BucketArea(settings.BUCKET, folder, scratch_root())
    return DiskArea(Path(settings.HOME, folder), side)


def the_archive() -> Area:
    """Names in it start with the customer's slug."""
    return area("archive")


def inbox(customer: Customer) -> Area:
    return area(f"inbox/{customer.slug}", Side.SOURCE)


def outboxes(slug: str = "") -> Area | None:
    return DiskArea(root / slug, Side.DESTINATION) if (root := _outbox_root()) else None


def _outbox_root() -> Path | None:
    # With a bucket, each worker's home would hold some of a partner's files.
    root: Path | None = settings.OUTBOX or (None if settings.BUCKET else settings.HOME / "outbox")
    return root


def scratch_root() -> Path:
    return Path(settings.HOME, "scratch")


def cache_of(customer: Customer) -> Path:
    return Path(settings.HOME, "cache", customer.slug)


@contextmanager
def host_for(customer: Customer, scratch_name: str | None = None) -> Iterator[Host]:
    """The host, with a scratch folder that lasts as long as the block."""
    scratch = scratch_root() / (scratch_name or f"job-{uuid.uuid4()}")
    scratch.mkdir(parents=True)
    handle = os.open(scratch, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_SH)  # see `is_abandoned`
        yield Host(
            inbox=inbox(customer),
            outbox=root / customer.slug if (root := _outbox_root()) else None,
            scratch=scratch,
            addresses=AddressRule(settings.ALLOWED_NETWORKS),
            keyring=keyring_of(customer),
            cache=cache_of(customer),
        )
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os.close(handle)


def is_abandoned(scratch: Path) -> bool:
    """Whether the process that `host_for` made this folder for has died."""
    handle = os.open(scratch, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    finally:
        os.close(handle)
    return True


def archive(path: Path, name: str) -> str:
    """Move a finished file into the archive."""
    the_archive().move_in(path, name)
    return name


def open_archived(name: str) -> IO[bytes]:
    with suppress(FileNotFoundError):
        if name:  # retention and erasure blank it
            return the_archive().open(name)
    raise Failure(Side.FEEDPORT, "The file is no longer in the archive.", "Re-export it.")
