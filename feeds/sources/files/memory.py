"""What is remembered about files between runs. It is only a cache: what is lost or damaged is worked out again."""

import hashlib
import io
import json
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from feeds.base.host import Entry
from feeds.sources.files.columnar import HASH_VERSION, Hashes

VERSION = 3  # raise it when the same file would now be read differently
KEPT_SECONDS = 30 * 86_400


class Memory:
    """Each fact is about one file at one size and time, read with one set of `settings`."""

    def __init__(self, folder: Path | None, settings: object) -> None:
        self._folder = folder
        self._settings = settings
        self._has_swept = False

    def facts(self, entry: Entry, topic: object) -> Any:
        with suppress(OSError, ValueError):
            return json.loads(path.read_bytes()) if (path := self._find(entry, topic)) else None

    def hashes(self, entry: Entry, topic: object) -> Hashes | None:
        with suppress(OSError, ValueError, EOFError):
            return np.load(path, mmap_mode="r") if (path := self._find(entry, topic)) else None
        return None

    def keep_facts(self, entry: Entry, topic: object, facts: object) -> None:
        self._keep(entry, topic, json.dumps(facts).encode())

    def keep_hashes(self, entry: Entry, topic: object, hashes: Hashes) -> None:
        np.save(data := io.BytesIO(), hashes)
        self._keep(entry, topic, data.getvalue())

    def _path(self, entry: Entry, topic: object) -> Path | None:
        if not self._folder or not entry.modified:
            return None
        key = json.dumps([VERSION, HASH_VERSION, self._settings, entry.name, entry.size, entry.modified, topic])
        return self._folder / hashlib.sha256(key.encode()).hexdigest()

    def _find(self, entry: Entry, topic: object) -> Path | None:
        if not (path := self._path(entry, topic)) or not path.exists():
            return None
        path.touch()
        return path

    def _keep(self, entry: Entry, topic: object, data: bytes) -> None:
        # Where times are told in whole seconds, a file that has only just come can change without its time doing so.
        is_settled = entry.modified % 1 or abs(time.time() - entry.modified) > 2
        if not (path := self._path(entry, topic)) or not is_settled:
            return
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_name(uuid.uuid4().hex)
            unfinished.write_bytes(data)
            unfinished.replace(path)
            if not self._has_swept:
                self._has_swept = True
                _sweep(path.parent, before=path.stat().st_mtime - KEPT_SECONDS)


def _sweep(folder: Path, before: float) -> None:
    for path in folder.iterdir():
        if path.stat().st_mtime < before:
            path.unlink(missing_ok=True)
