"""An area in the home folder."""

import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import IO

from feeds.base.errors import Side
from feeds.base.host import Entry
from feeds.destinations.folder import LocalFolder


class DiskArea:
    def __init__(self, root: Path, side: Side) -> None:
        self._root = root
        self._fenced = LocalFolder(root, "", side)

    def __str__(self) -> str:
        return str(self._root)

    def prepare(self) -> None:
        self._root.mkdir(parents=True, exist_ok=True)

    def check(self) -> None:
        self.prepare()

    def entries(self, prefix: str) -> Iterator[Entry]:
        return self._fenced.entries(prefix)

    def fetch(self, name: str) -> AbstractContextManager[Path]:
        return self._fenced.fetch(name)

    def open(self, name: str) -> IO[bytes]:
        with self.fetch(name) as path:
            return path.open("rb")

    def save(self, name: str, content: IO[bytes]) -> None:
        with self.fetch(name) as path:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Sources pass over hidden names.
            unfinished = path.with_name(f".{uuid.uuid4().hex}")
            try:
                with unfinished.open("wb") as file:
                    shutil.copyfileobj(content, file, 1 << 20)
                unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)

    def move_in(self, path: Path, name: str) -> None:
        with self.fetch(name) as target:
            target.parent.mkdir(parents=True, exist_ok=True)
            path.chmod(0o600)
            shutil.move(path, target)

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            (self._root / name).unlink(missing_ok=True)
            with suppress(OSError):  # at the first folder that still holds something
                for folder in Path(name).parents[:-1]:
                    (self._root / folder).rmdir()

    def clear(self) -> None:
        if self._root.is_symlink():  # what it leads to is the operator's
            self._root.unlink()
        elif self._root.exists():
            shutil.rmtree(self._root)
