"""Boxalino's HTTP calls. Every parameter is a header, and all calls of a run carry the same ones."""

import base64
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import httpx

from feeds.base.errors import Failure, Side
from feeds.base.host import Host
from feeds.base.http import explained, http_client, http_failure
from feeds.base.units import to_duration
from feeds.partners.boxalino.docs import mode_of, tm_of
from feeds.partners.route import Occasion

if TYPE_CHECKING:
    from feeds.partners.boxalino.routes import SyncRoute

LOAD_SECONDS = 300  # Boxalino advises three to five minutes
FAILED = re.compile(r"\b(FAIL|STOP|DENIED)\b")  # in each status that it logs for a failure
LONGEST_QUOTE = 600


class WrongCredentials(Failure):
    pass


class Api:
    def __init__(self, route: "SyncRoute", occasion: Occasion, host: Host, sync_type: str) -> None:
        self.tm, self.ts = tm_of(occasion), int(occasion.started.timestamp() * 1000)
        self.index = "dev index" if occasion.is_test else "live index"
        self._route, self._addresses = route, host.addresses
        self._host = route.delta_url if occasion.is_delta else route.full_url
        self._credentials = route.api_key.get_secret_value(), route.api_secret.get_secret_value()
        given = {
            "Content-Type": "application/json",
            "client": route.account,
            "type": sync_type,
            "mode": mode_of(occasion),
            "tm": self.tm,
            "ts": self.ts,
            "dev": occasion.is_test and "true",
            "threshold": sync_type == "product" and not occasion.is_delta and route.threshold,
            **route.whereabouts(occasion),
        }
        self._headers = {name: str(value) for name, value in given.items() if value}

    def load(self, path: str, headers: Mapping[str, str], body: bytes = b"") -> httpx.Response:
        with explained(Side.PARTNER, "Boxalino"):
            return self._post(self._host + path, headers, body, LOAD_SECONDS)

    def put(self, signed_url: str, chunk: bytes) -> httpx.Response:
        """The address is the permission. Boxalino's credentials must not go with it."""
        with (
            http_client(self._addresses, Side.PARTNER, seconds=LOAD_SECONDS) as client,
            explained(Side.PARTNER, "Boxalino's storage"),
        ):
            return client.put(signed_url, content=chunk, headers={"Content-Type": "application/octet-stream"})

    def sync(self) -> httpx.Response:
        """Raises httpx's own errors, since they tell whether the request left."""
        return self._post(f"{self._host}/sync", {}, b"", to_duration(self._route.sync_timeout).total_seconds())

    def check_sync(self, seconds: float = LOAD_SECONDS) -> httpx.Response:
        with explained(Side.PARTNER, "Boxalino"):
            return self._post(f"{self._route.process_url}/sync/check", {}, b"", seconds)

    def _post(self, url: str, headers: Mapping[str, str], body: bytes, seconds: float) -> httpx.Response:
        # A new connection each time: on a stale one, a request that never left would seem to have no answer.
        with http_client(self._addresses, Side.PARTNER, auth=self._credentials, seconds=seconds) as client:
            return client.post(url, content=body, headers={**self._headers, **headers})

    def refusal(self, reply: httpx.Response, what: str) -> Failure | None:
        """The failure that a reply tells of, by its HTTP status or in its body."""
        body = body_of(reply)
        if isinstance(body, dict):
            errors = body.get("errors") or []
            words = [body.get("status"), body.get("scope"), *(errors if isinstance(errors, list) else [errors])]
            has_failed = bool(errors or FAILED.search(str(body.get("status"))))
        else:  # older versions answer a failure with a bare message
            words, has_failed = [body], bool(FAILED.search(str(body)))
        if reply.is_success and not has_failed:
            return None
        said = self._quote(words)
        if "FAIL AUTH" in said or reply.status_code in (401, 403):
            fix = "Check the account's name, and that the API key and secret are right and have the ADMIN role."
            return WrongCredentials(Side.PARTNER, f"Boxalino refused the credentials for {what}.", fix)
        if reply.is_success or reply.status_code == 400:
            fix = "Mend what it names, then re-export. Boxalino's account page has its log."
            return Failure(Side.PARTNER, f"Boxalino refused {what}: {said or 'it gave no reason'}.", fix)
        return http_failure(reply, Side.PARTNER, f"Asked for {what}, Boxalino")

    def _quote(self, words: list[object]) -> str:
        text = "; ".join(str(word) for word in words if word)
        as_sent = base64.b64encode(":".join(self._credentials).encode()).decode()
        for secret in (as_sent, *self._credentials):
            text = text.replace(secret, "…")
        return " ".join(text.split())[:LONGEST_QUOTE].rstrip(".")


def body_of(reply: httpx.Response) -> object:
    """The reply's JSON, or else its text."""
    with suppress(ValueError):
        return json.loads(reply.text)
    return reply.text
