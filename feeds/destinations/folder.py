"""A folder on the host, inside the customer's outbox."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path, PurePosixPath
from typing import IO

from pydantic import Field

from feeds.base.errors import Failure, Side
from feeds.base.host import Entry, Host
from feeds.base.settings import RelativePath
from feeds.destinations.base import FILES_STAY, Destination, Outgoing, Store, Verdict, unfinished_stem

UNFINISHED = ".feedport-unfinished"


class Folder(Destination):
    title = "Folder on this server"
    path: RelativePath = Field(description="A folder inside the customer's outbox.")
    files_stay: bool = Field(True, description=FILES_STAY)

    def open(self, host: Host, side: Side = Side.DESTINATION) -> AbstractContextManager[Store]:
        if not host.outbox:
            message = "Feedport's workers share no disk here, so it has no folders to deliver to."
            raise Failure(side, message, "Choose another destination, or ask an operator to set FEEDPORT_OUTBOX.")
        return nullcontext(LocalFolder(host.outbox, self.path, side, self.if_absent))

    def address(self, customer: str) -> str:
        return f"{PurePosixPath('outbox', customer, self.path)}/"

    def facts(self) -> dict[str, str]:
        return {"Folder": f"{self.path}, in the customer's outbox"}


class LocalFolder(Store):
    """Files under `fence / path`. No name or link leads outside `fence`."""

    def __init__(self, fence: Path, path: str, side: Side, if_absent: Verdict = Verdict.MISSING) -> None:
        self._fence = fence.resolve()
        self._root = self._fence / path
        self._side = side
        self._if_absent = if_absent

    @contextmanager
    def _reach(self, name: str) -> Iterator[Path]:
        try:
            path = self._root / name
            if not path.resolve().is_relative_to(self._fence):
                message = f"'{name}' leads outside the customer's folder."
                raise Failure(self._side, message, "Use the file itself, not a link to it.")
            yield path
        except OSError as error:
            message = f"'{name}' cannot be used: {error.strerror}."
            raise Failure(self._side, message, "Check the folder's rights and free space.", retry=True) from error

    def put(self, file: Outgoing) -> None:
        self.sweep([file.name])  # which also stops a worker that has lost the run from finishing its own upload
        with self._reach(file.name) as path:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Beside the folder that the partner reads, where the rename is still one step.
            unfinished = self._fence / UNFINISHED / (unfinished_stem(str(path)) + uuid.uuid4().hex)
            unfinished.parent.mkdir(exist_ok=True)
            try:
                with file.open() as source, unfinished.open("wb") as target:
                    shutil.copyfileobj(source, target, 1 << 20)
                    target.flush()
                    os.fsync(target.fileno())
                unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)

    def sweep(self, names: Sequence[str]) -> None:
        for name in names:
            with self._reach(name) as path:
                for unfinished in (self._fence / UNFINISHED).glob(f"{unfinished_stem(str(path))}*"):
                    unfinished.unlink(missing_ok=True)

    def verify(self, file: Outgoing) -> Verdict:
        with self._reach(file.name) as path:
            if not path.is_file():
                return self._if_absent
            with path.open("rb") as stored:
                same = hashlib.file_digest(stored, "sha256").hexdigest() == file.sha256
        return Verdict.SAME if same else Verdict.DIFFERENT

    def entries(self, prefix: str) -> Iterator[Entry]:
        with self._reach(prefix.rpartition("/")[0]) as folder:
            for path in folder.rglob("*"):
                name = path.relative_to(self._root).as_posix()
                if name.startswith(prefix) and path.is_file() and path.parent.name != UNFINISHED:
                    status = path.stat()
                    yield Entry(name, status.st_size, status.st_mtime)

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            with self._reach(name) as path:
                path.unlink(missing_ok=True)

    def download(self, name: str, target: IO[bytes]) -> None:
        with self._reach(name) as path, path.open("rb") as stored:
            shutil.copyfileobj(stored, target, 1 << 20)

    def fetch(self, name: str) -> AbstractContextManager[Path]:
        with self._reach(name) as path:
            return nullcontext(path)
