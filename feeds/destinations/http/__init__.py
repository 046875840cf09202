"""A web server that takes files by PUT or POST."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Annotated, Literal, Self
from urllib.parse import quote, urlsplit

from pydantic import Field, model_validator

from feeds.base.errors import Side
from feeds.base.host import Host, Shelf
from feeds.base.settings import Secret, shaped
from feeds.destinations.base import Destination, Store, Url

NAME = "{name}"


class Http(Destination):
    title = "HTTP"
    takes_probes = False
    url: Url = Field(description="Where files go. PUT adds each file's name to it, or {name} says where that goes.")
    method: Literal["PUT", "POST"] = Field("PUT", description="Each file is the body of one request.")
    auth: Literal["none", "basic", "bearer", "header", "query"] = Field(
        "none", description="How the secret is sent: as a password, a bearer token, a header or a query parameter."
    )
    auth_name: Annotated[str, shaped(r"[^\x00-\x1f:]{1,200}", "a name with no ':'")] | None = Field(
        None, description="The user name for basic, or the name of the header or query parameter."
    )
    secret: Secret | None = Field(None, description="The password, token or key.")
    files_stay: bool = Field(False, description="The server gives each file back on GET, so Feedport can verify it.")

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if (self.auth == "none") == bool(self.secret):
            raise ValueError("Give a `secret` and choose how it is sent with `auth`, or give neither.")
        if self.auth in ("basic", "header", "query") and not self.auth_name:
            raise ValueError(f"Give `auth_name`: the {'user' if self.auth == 'basic' else self.auth}'s name.")
        if NAME in urlsplit(self.url).netloc:
            raise ValueError("Put {name} in the address's path or query.")
        if self.files_stay and self.method == "POST":
            raise ValueError("A file that is sent by POST has no address to be read from. Turn `files_stay` off.")
        return self

    def url_of(self, name: str) -> str:
        if NAME in self.url or self.method == "POST":
            return self.url.replace(NAME, quote(name))
        parts = urlsplit(self.url)
        return parts._replace(path=f"{parts.path.rstrip('/')}/{quote(name)}").geturl()

    def open(self, host: Host, side: Side = Side.DESTINATION) -> AbstractContextManager[Store]:
        from feeds.destinations.http.store import HttpStore

        return closing(HttpStore(self, host, side))

    @contextmanager
    def shelf(self, host: Host) -> Iterator[Shelf]:
        from feeds.destinations.http.store import HttpShelf, HttpStore

        with closing(HttpStore(self, host, Side.SOURCE)) as store, HttpShelf(store, host.scratch) as shelf:
            yield shelf

    def address(self, customer: str) -> str:
        # The server tells senders apart by their credentials, so customers may share an address that takes POST.
        return f"{self.url.rstrip('/')}/{f'#{customer}/' if self.method == 'POST' else ''}"

    def facts(self) -> dict[str, str]:
        return {
            "Address": self.url.partition("?")[0],
            "Request": f"One {self.method} for each file, with the file as its body",
            "Headers": "Content-Disposition (the name), Content-Digest, and Idempotency-Key, which a repeat keeps",
        }
