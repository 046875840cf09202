"""Every endpoint says which right it needs. Outsiders get 404, and tokens without the right 403."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja.decorators import decorate_view
from ninja.pagination import CursorPagination, paginate
from ninja.security import HttpBearer

from feeds.actions.actor import Actor, Right
from feeds.actions.tokens import bearer_of
from feeds.api.errors import problem
from feeds.models import Connection, Customer, Feed, Source

F = TypeVar("F", bound=Callable[..., Any])
CUSTOMER = "/customers/{customer}"
SOURCE = CUSTOMER + "/sources/{source}"
CONNECTION = CUSTOMER + "/connections/{connection}"
FEED = CONNECTION + "/feeds/{feed}"


class Request(HttpRequest):
    actor: Actor


class Token(HttpBearer):
    """Lets in only what `needs` has let in, so that an endpoint without it is closed."""

    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        return getattr(request, "actor", None)


def needs(right: Right) -> Callable[[F], F]:
    """The token's scope lasts until the reply is written, since that reads rows too. Cookies count for nothing."""

    def guard(run: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
        @wraps(run)
        def guarded(request: Request, **parts: str) -> HttpResponseBase:
            scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not (actor := bearer_of(secret.strip())):
                return problem(401, "Send a valid token, as `Authorization: Bearer TOKEN`.")
            if not actor.may(right):
                return problem(403, "The token's role does not allow this.")
            if "%00" in request.get_full_path():  # PostgreSQL's text holds none
                return problem(400, "The address holds a NUL character.")
            request.actor = actor
            with actor.scope():
                return run(request, **parts)

        return guarded

    def decorate(view: F) -> F:
        view.right = right  # type: ignore[attr-defined]
        return decorate_view(guard)(view)

    return decorate


def paged(view: F) -> F:
    """Newest first. A cursor keeps its place while rows are added."""
    decorated: F = paginate(CursorPagination, ordering=("-pk",), page_size=100, max_page_size=500)(view)
    return decorated


def given(**filters: object) -> dict[str, object]:
    return {name: value for name, value in filters.items() if value is not None}


def customer_at(customer: str) -> Customer:
    return get_object_or_404(Customer, slug=customer)


def source_at(customer: str, source: str) -> Source:
    return get_object_or_404(Source, customer__slug=customer, name=source)


def connection_at(customer: str, connection: str) -> Connection:
    return get_object_or_404(Connection, customer__slug=customer, name=connection)


def feed_at(customer: str, connection: str, feed: str) -> Feed:
    return get_object_or_404(Feed, customer__slug=customer, connection__name=connection, name=feed)
