"""An open SFTP server."""

import posixpath
import stat
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from queue import Empty, LifoQueue
from typing import IO

from paramiko import SFTPAttributes, SFTPFile

from feeds.base.checks import Check, Outcome
from feeds.base.errors import Failure, Side
from feeds.base.host import Entry, Host
from feeds.destinations.base import Outgoing, Store, Verdict, unfinished_stem
from feeds.destinations.sftp import Sftp
from feeds.destinations.sftp.client import Client
from feeds.destinations.sftp.login import sign_in, ssh_errors

MAX_DEPTH = 30
DIRECT = "set `upload: direct`, and agree with the partner how it tells that a file is whole."


class Refusal(Exception):
    """The server answered, and said no."""

    def __init__(self, error: OSError) -> None:
        super().__init__((error.strerror or str(error))[:200].rstrip("."))
        self.is_missing = isinstance(error, FileNotFoundError)


@contextmanager
def _answered(client: Client) -> Iterator[None]:
    """paramiko raises `OSError` both for the server's refusals and for a broken connection."""
    try:
        yield
    except OSError as error:
        if isinstance(error, TimeoutError | ConnectionError) or client.sock.closed:
            raise
        raise Refusal(error) from None


class SftpStore(Store):
    def __init__(self, settings: Sftp, host: Host, side: Side) -> None:
        self._settings, self._host, self._side = settings, host, side
        # A connection for each thread: paramiko's client serves one, and some servers allow one file at a time.
        self._idle = LifoQueue[Client]()
        self._idle.put(sign_in(settings, host, side))
        self._may_add = True
        self._known_at_upload: dict[str, Verdict] = {}

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().disconnect()

    def _take(self) -> Client:
        with suppress(Empty):
            return self._idle.get_nowait()
        if self._may_add:
            with suppress(Failure):
                return sign_in(self._settings, self._host, self._side)
            self._may_add = False  # the server may allow a user no more connections, so the threads take turns
        return self._idle.get()

    @contextmanager
    def _client(self, doing: str, name: str) -> Iterator[Client]:
        client = self._take()
        try:
            if client.sock.closed:  # it broke, or the server ended it while it was idle
                client.disconnect()
                client = sign_in(self._settings, self._host, self._side)
            with ssh_errors(self._settings, self._side), _answered(client):
                yield client
        except Refusal as refusal:
            message = f"{self._settings.host} would not {doing} {self._settings.path_of(name) or '.'}: {refusal}."
            fix = f"Check the path and the free space, and that {self._settings.username} may {doing} files there."
            raise Failure(self._side, message, fix, retry=str(refusal) == "Failure") from None
        except BaseException:
            client.disconnect()
            raise
        finally:
            self._idle.put(client)

    def put(self, file: Outgoing) -> None:
        path = self._settings.path_of(file.name)
        with self._client("write", file.name) as client:
            if self._settings.upload == "direct":
                self._known_at_upload[file.name] = self._write(client, file, path)
                return
            self._sweep(client, file.name)  # which also stops a worker that has lost the run from finishing
            unfinished = _hidden_beside(path)
            try:
                verdict = self._write(client, file, unfinished)
                self._rename(client, unfinished, path)
            except TimeoutError:
                raise
            except Exception:
                with suppress(Exception):
                    client.remove(unfinished)
                raise
            self._known_at_upload[file.name] = verdict

    def _write(self, client: Client, file: Outgoing, path: str) -> Verdict:
        """The size is asked while the file is open, since the partner may take it the moment that it closes."""
        size = None
        with file.open() as source, self._create(client, path, file.name) as target:
            client.write_file(source, target)
            with suppress(Refusal), _answered(client):
                size = target.stat().st_size
            client.close_file(target)
        if size is not None and size > file.size:
            message = f"{file.name} grew during its upload."
            raise Failure(self._side, message, "Check what else writes there.", retry=True)
        # Servers in front of a bucket tell no true size until the file is closed.
        return Verdict.SAME_SIZE if size == file.size else Verdict.UNKNOWN

    def _create(self, client: Client, path: str, name: str) -> SFTPFile:
        with suppress(Refusal), _answered(client):
            return client.open(path, "wb")
        for folder in reversed(PurePosixPath(name).parents):
            with suppress(Refusal), _answered(client):  # it may be there already
                client.mkdir(posixpath.normpath(self._settings.path_of(str(folder))))
        return client.open(path, "wb")

    def _rename(self, client: Client, unfinished: str, path: str) -> None:
        for rename in (client.posix_rename, client.rename):
            with suppress(Refusal), _answered(client):
                rename(unfinished, path)
                return
        # A plain rename does not replace. The old file is moved rather than removed, in case no rename works.
        aside = _hidden_beside(path)
        try:
            with _answered(client):
                client.rename(path, aside)
                try:
                    client.rename(unfinished, path)
                except OSError:
                    client.rename(aside, path)
                    raise
        except Refusal:
            message = f"{self._settings.host} would not rename the finished upload to {path}."
            raise Failure(self._side, message, f"Have renaming allowed, or {DIRECT}") from None
        client.remove(aside)

    def sweep(self, names: Sequence[str]) -> None:
        for name in names:
            with self._client("delete", name) as client:
                self._sweep(client, name)

    def _sweep(self, client: Client, name: str) -> None:
        folder, last = posixpath.split(self._settings.path_of(name))
        with suppress(Refusal), _answered(client):
            for found in client.listdir(folder or "."):
                if found.startswith(unfinished_stem(last)) and "/" not in found:
                    client.remove(posixpath.join(folder, found))

    def verify(self, file: Outgoing) -> Verdict:
        known = self._known_at_upload.pop(file.name, Verdict.UNKNOWN)
        with self._client("check", file.name) as client:
            try:
                with _answered(client):
                    size = client.stat(self._settings.path_of(file.name)).st_size
            except Refusal as refusal:
                return Verdict.MISSING if refusal.is_missing and self._settings.files_stay else known
        if size not in (file.size, None):
            return Verdict.DIFFERENT
        try:
            return self.read_back(file)
        except Failure as error:
            if error.retry:
                raise
            return known if size is None else Verdict.SAME_SIZE  # reading is not allowed, or it has just been taken

    def entries(self, prefix: str) -> Iterator[Entry]:
        folder = prefix[: prefix.rfind("/") + 1]
        with self._client("list", folder) as client:
            found = list(self._walk(client, folder, prefix))
        return iter(found)

    def _walk(self, client: Client, folder: str, prefix: str) -> Iterator[Entry]:
        listed: list[SFTPAttributes] = []
        with suppress(FileNotFoundError):
            listed = client.listdir_attr(self._settings.path_of(folder) or ".")
        for found in listed:
            name = folder + found.filename
            if not name.startswith(prefix) or "/" in found.filename or found.filename.startswith(".feedport-"):
                continue
            if stat.S_ISDIR(found.st_mode or 0):
                if name.count("/") < MAX_DEPTH:
                    yield from self._walk(client, f"{name}/", prefix)
            else:
                yield Entry(name, found.st_size or 0, found.st_mtime or 0)

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            with self._client("delete", name) as client, suppress(FileNotFoundError):
                client.remove(self._settings.path_of(name))

    def download(self, name: str, target: IO[bytes]) -> None:
        with self._client("read", name) as client:
            client.read_file(self._settings.path_of(name), target)

    def checks(self, probe: str) -> Iterator[Check]:
        yield Check("Host key", Outcome.PASSED, f"It is the confirmed one, {self._settings.host_key}.")
        if self._settings.upload == "direct":
            detail = "Files are written under their final names, so the partner could read half of one."
            yield Check("Whole files only", Outcome.WARNING, detail, "Set `upload: rename` if the server allows it.")


def _hidden_beside(path: str) -> str:
    folder, last = posixpath.split(path)
    return posixpath.join(folder, f"{unfinished_stem(last)}{uuid.uuid4().hex[:8]}.tmp")
