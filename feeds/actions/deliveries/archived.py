"""Reading what a run has archived."""

import gzip
import json
from collections.abc import Generator, Iterator
from typing import IO

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.storage import open_archived
from feeds.base.settings import Json
from feeds.models import File, Result


def archived_lines(path: str) -> Generator[bytes, None, None]:
    with open_archived(path) as stored:
        yield from gzip.GzipFile(fileobj=stored) if path.endswith(".gz") else stored


def rejects_of(result: Result) -> Iterator[Json]:
    return read_rejects(open_archived(result.rejects_path))


def download_file(actor: Actor, file: File) -> IO[bytes]:
    return _download(actor, file.result, file.archive_path, file.name)


def download_rejects(actor: Actor, result: Result) -> IO[bytes]:
    """Gzipped JSON Lines."""
    return _download(actor, result, result.rejects_path, "the rejects")


def read_rejects(stored: IO[bytes]) -> Iterator[Json]:
    with stored:
        yield from map(json.loads, gzip.GzipFile(fileobj=stored))


def _download(actor: Actor, result: Result, path: str, what: str) -> IO[bytes]:
    actor.require(Right.SEE_DATA, result.customer)
    stored = open_archived(path)
    audit(actor, "downloaded", f"{what} of {result.run}", result.customer)
    return stored
