"""Outgoing HTTP. httpx is slow to load, so import this only from a module that does the work.

with http_client(host.addresses, side) as client, explained(side, "Lexer"):
    client.post(url, json=body).raise_for_status()
"""

import logging
import os
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from http.client import responses
from typing import Any

import httpcore
import httpx

from feeds.base.addresses import CONNECT_SECONDS, QUIET_SECONDS, AddressRule
from feeds.base.errors import Failure, Side

# httpx logs each request's whole address, and an address can hold a token.
logging.getLogger("httpx").setLevel(logging.WARNING)

LONGEST_WAIT = timedelta(hours=6)
FIXES = {
    401: "Check the credentials: they are wrong or have expired.",
    403: "Check that the credentials are allowed to do this.",
    404: "Check the address.",
    405: "Check the address and the method.",
    413: "Make the files smaller with `part_size`, or have the server's limit raised.",
    429: "It is limiting requests.",
}


def http_client(
    addresses: AddressRule,
    side: Side,
    *,
    headers: Mapping[str, str] | None = None,
    auth: tuple[str, str] | None = None,
    seconds: float = QUIET_SECONDS,
    follow_redirects: bool = False,
) -> httpx.Client:
    """A client that obeys the address rule, and takes no proxy or password from the host.

    Give credentials here, as `headers` or `auth`: a client that has either never follows a redirect.
    `seconds` is how long the server may stay silent.
    """
    if not all(f"{name}{value}".isascii() for name, value in (headers or {}).items()):
        raise Failure(side, "A header can hold only ASCII characters.", "Enter the secret and its name again.")
    return httpx.Client(
        transport=_Transport(addresses, side),
        headers={"User-Agent": "Feedport", **(headers or {})},
        auth=auth,
        timeout=httpx.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS)),
        follow_redirects=follow_redirects and not (headers or auth),
        max_redirects=5,
        trust_env=False,
    )


class _Transport(httpx.HTTPTransport):
    def __init__(self, addresses: AddressRule, side: Side) -> None:
        # httpx has no argument for the network back end, and its own `__init__` only makes this pool.
        trust = _trust(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
        self._pool = httpcore.ConnectionPool(trust, keepalive_expiry=5, network_backend=_Network(addresses, side))


@cache
def _trust(*_variables_that_httpx_reads: str | None) -> ssl.SSLContext:
    """Loading the authorities' certificates takes longer than most requests."""
    return httpx.create_ssl_context()


class _Network(httpcore.SyncBackend):
    def __init__(self, addresses: AddressRule, side: Side) -> None:
        self._addresses, self._side = addresses, side

    def connect_tcp(self, host: str, port: int, *args: Any, **options: Any) -> httpcore.NetworkStream:
        *others, last = self._addresses.resolve(host, self._side)
        for address in others:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return super().connect_tcp(address, port, *args, **options)
        return super().connect_tcp(last, port, *args, **options)


@contextmanager
def explained(side: Side, who: str) -> Iterator[None]:
    """Raise the block's httpx errors, including those of `raise_for_status`, as a `Failure`."""
    try:
        yield
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        # Not chained, because httpx's own message quotes the address.
        raise http_failure(error, side, who) from None


def http_failure(problem: httpx.Response | Exception, side: Side, who: str) -> Failure:
    """A bad reply or a transport error, in words. Neither the address nor the body is quoted: they can hold secrets."""
    if isinstance(problem, httpx.HTTPStatusError):
        problem = problem.response
    if isinstance(problem, httpx.Response):
        return _bad_reply(problem, side, who)
    if isinstance(problem, httpx.TimeoutException):
        return Failure(side, f"{who} did not answer in time.", "Check that it is up and reachable.", retry=True)
    if isinstance(problem, httpx.InvalidURL | httpx.UnsupportedProtocol | httpx.TooManyRedirects):
        return Failure(side, f"The address of {who} leads nowhere.", "Check the address.")
    if isinstance(problem, httpx.LocalProtocolError):
        return Failure(side, f"The request to {who} is not valid HTTP.", "Check the credentials for line breaks.")
    cause: BaseException | None = problem
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        fix = "Have it renewed, or ask an operator to add its authority to SSL_CERT_FILE."
        return Failure(side, f"The certificate of {who} is not trusted: {cause.verify_message.rstrip('.')}.", fix)
    why = cause.strerror if isinstance(cause, OSError) and cause.strerror else "the connection broke off"
    return Failure(side, f"{who} could not be reached: {why}.", "Check the address and the network.", retry=True)


def _bad_reply(reply: httpx.Response, side: Side, who: str) -> Failure:
    status = reply.status_code
    message = f"{who} answered {status} {responses.get(status, '')}".rstrip() + "."
    if reply.is_redirect:
        return Failure(side, message, "Give the final address: Feedport follows no redirect with credentials or data.")
    fix = FIXES.get(status, "The fault is on its side." if status >= 500 else "Ask its owner what it expects.")
    return Failure(side, message, fix, retry=is_passing(status), retry_after=retry_after(reply.headers))


def is_passing(status: int) -> bool:
    """Whether a reply with this status may be different next time."""
    return status in (408, 425, 429) or (status >= 500 and status not in (501, 505))


def retry_after(headers: Mapping[str, str]) -> timedelta | None:
    """The wait that a server asks for, in seconds or as a date."""
    text = headers.get("Retry-After", "").strip()
    try:
        if text.isdecimal():
            return timedelta(seconds=min(int(text), LONGEST_WAIT.total_seconds()))
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return min(max(moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC), timedelta()), LONGEST_WAIT)
