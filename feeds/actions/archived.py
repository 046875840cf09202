"""Reading what a run has archived."""

import gzip
import json
from collections.abc import Generator, Iterator

from feeds.actions.storage import open_archived
from feeds.base.settings import Json
from feeds.models import Result


def archived_lines(path: str) -> Generator[bytes, None, None]:
    with open_archived(path) as stored:
        yield from gzip.GzipFile(fileobj=stored) if path.endswith(".gz") else stored


def rejects_of(result: Result) -> Iterator[Json]:
    return map(json.loads, archived_lines(result.rejects_path))
