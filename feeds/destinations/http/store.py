"""An open web server."""

import base64
import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from datetime import timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, urlsplit

import httpx

from feeds.base.checks import Check, Outcome
from feeds.base.errors import Failure, Side
from feeds.base.host import Entry, Host
from feeds.base.http import explained, http_client, http_failure, retry_after
from feeds.destinations.base import Outgoing, Store, StoreShelf, Verdict
from feeds.destinations.http import Http

TRIES = 3
SHORT_WAIT = timedelta(seconds=20)  # a longer one is left to the run's next attempt, which frees the worker
MAX_DOWNLOAD = 50 * 10**9
GONE = (404, 410)


class Gone(Failure):
    """The server has no such file."""


class HttpStore(Store):
    def __init__(self, settings: Http, host: Host, side: Side) -> None:
        self._settings, self._side = settings, side
        self._who = urlsplit(settings.url).hostname or ""
        self._is_in_the_open = urlsplit(settings.url).scheme == "http" and any(
            ip_address(address).is_global for address in host.addresses.resolve(self._who, side)
        )
        if self._is_in_the_open and settings.secret:
            raise Failure(side, "The secret would cross the internet unencrypted.", "Use an https:// address.")
        self.can_delete = settings.method == "PUT"
        name, secret = settings.auth_name or "", settings.secret.get_secret_value() if settings.secret else ""
        headers = {"bearer": {"Authorization": f"Bearer {secret.strip()}"}, "header": {name: secret.strip()}}
        self._query = {name: secret.strip()} if settings.auth == "query" else {}
        self._client = http_client(
            host.addresses,
            side,
            headers=headers.get(settings.auth),
            auth=(name, secret) if settings.auth == "basic" else None,
            follow_redirects=side == Side.SOURCE and not secret,
        )

    def close(self) -> None:
        self._client.close()

    def _url(self, name: str) -> httpx.URL:
        url = httpx.URL(self._settings.url_of(name))
        return url.copy_merge_params(self._query) if self._query else url

    def _ask(self, method: str, name: str, **options: Any) -> httpx.Response:
        """The reply's status and headers. Its body, which may be of any size, is not read."""
        with explained(self._side, self._who), self._client.stream(method, self._url(name), **options) as reply:
            return reply

    def put(self, file: Outgoing) -> None:
        headers = {
            "Content-Type": file.content_type,
            "Content-Length": str(file.size),
            "Content-Disposition": f'attachment; filename="{quote(file.name)}"',
            "Content-Digest": f"sha-256=:{base64.b64encode(bytes.fromhex(file.sha256)).decode()}:",
            "Idempotency-Key": hashlib.sha256(f"{file.name} {file.sha256} {file.sending}".encode()).hexdigest(),
        }
        for tries_left in reversed(range(TRIES)):
            reply = self._ask(self._settings.method, file.name, headers=headers, content=file.blocks())
            if reply.is_success:
                return
            wait = retry_after(reply.headers) if reply.status_code in (429, 503) else None
            if wait is None or wait > SHORT_WAIT or not tries_left:
                raise http_failure(reply, self._side, self._who)
            time.sleep(wait.total_seconds())

    def verify(self, file: Outgoing) -> Verdict:
        try:
            return self.read_back(file) if self._settings.files_stay else Verdict.UNKNOWN
        except Gone:
            return Verdict.MISSING

    def entries(self, prefix: str) -> Iterator[Entry]:
        """HTTP has no listing. A re-export goes by Feedport's own record of what it sent."""
        return iter(())

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            reply = self._ask("DELETE", name)
            if not reply.is_success and reply.status_code not in GONE:
                error = http_failure(reply, self._side, self._who)
                fix = "Have DELETE allowed, or have the files removed and answered with 404."
                raise Failure(self._side, error.message, fix, retry=error.retry, retry_after=error.retry_after)

    def download(self, name: str, target: IO[bytes]) -> None:
        with (
            explained(self._side, self._who),
            self._client.stream("GET", self._url(name), headers={"Accept-Encoding": "identity"}) as reply,
        ):
            if reply.status_code in GONE:
                raise Gone(self._side, f"{self._who} has no file {name}.", "Check the address.")
            reply.raise_for_status()
            size = 0
            # Servers often label a .gz file as encoded, and it must stay packed.
            for chunk in reply.iter_raw() if name.endswith(".gz") else reply.iter_bytes():
                if (size := size + len(chunk)) > MAX_DOWNLOAD:
                    raise Failure(self._side, f"{name} is over {MAX_DOWNLOAD // 10**9} GB.", "Have it split.")
                target.write(chunk)

    def checks(self, probe: str) -> Iterator[Check]:
        reply = self._ask("HEAD", probe)
        error = http_failure(reply, self._side, self._who)
        if reply.status_code == 401 or reply.is_redirect:
            yield Check.failed("Connect", error)
        elif reply.status_code == 403 or error.retry:  # some gateways answer so to any method that they do not serve
            yield Check("Connect", Outcome.WARNING, f"Asked with HEAD, {error.message}", error.fix)
        else:
            yield Check("Connect", Outcome.PASSED, f"{self._who} answers, and did not refuse the credentials.")
        detail = "The server might take a test file for real data, so none was sent."
        yield Check("Write", Outcome.UNCHECKED, detail, "A test run will show it.")
        if self._is_in_the_open:
            yield Check("Encryption", Outcome.WARNING, "Files would travel unencrypted.", "Use an https:// address.")


class HttpShelf(ExitStack):
    """With no listing, a prefix must be a whole name. Each file is fetched once, since it may be made on request."""

    def __init__(self, store: HttpStore, scratch: Path) -> None:
        super().__init__()
        self._shelf = StoreShelf(store, scratch)
        self._fetched: dict[str, Path] = {}

    def _path(self, name: str) -> Path:
        if name not in self._fetched:
            self._fetched[name] = self.enter_context(self._shelf.fetch(name))
        return self._fetched[name]

    def entries(self, prefix: str) -> Iterator[Entry]:
        try:
            status = self._path(prefix).stat()
        except Gone:
            return
        yield Entry(prefix, status.st_size, status.st_mtime)

    def fetch(self, name: str) -> AbstractContextManager[Path]:
        return nullcontext(self._path(name))
