"""Every page and button says which right it needs. Outsiders get 404, and people without the right 403."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.apps import apps
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from feeds.actions.actor import Actor, Forbidden, Right
from feeds.base.errors import FeedportError

View = Callable[..., HttpResponseBase]


def page(right: Right) -> Callable[[View], View]:
    """The view gets `(request, actor, ...)`. A part of the URL named for a model, as `<int:run>`, is that row."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **parts: Any) -> HttpResponseBase:
            actor: Actor = request.user.actor  # type: ignore[union-attr]
            if not actor.may(right):
                raise PermissionDenied
            try:
                return view(request, actor, **{name: _look_up(name, value) for name, value in parts.items()})
            except Forbidden as error:
                raise PermissionDenied from error

        guarded.right = right  # type: ignore[attr-defined]
        return guarded

    return decorate


def button(right: Right) -> Callable[[View], View]:
    """A page that only takes POST. When its action is refused, the page before shows why."""

    def decorate(view: View) -> View:
        @wraps(view)
        def explaining(request: HttpRequest, actor: Actor, **parts: Any) -> HttpResponseBase:
            try:
                return view(request, actor, **parts)
            except Forbidden:
                raise
            except FeedportError as error:
                messages.error(request, str(error))
                return back(request)

        return page(right)(require_POST(explaining))

    return decorate


def back(request: HttpRequest, done: str = "") -> HttpResponse:
    """Return to the page that the button was on."""
    if done:
        messages.success(request, done)
    origin = request.POST.get("next") or request.headers.get("Referer", "")
    address = origin if url_has_allowed_host_and_scheme(origin, request.get_host()) and "/" in origin else "/"
    return HttpResponseClientRedirect(address) if "HX-Request" in request.headers else redirect(address)


def _look_up(name: str, value: object) -> object:
    model = apps.get_app_config("feeds").models.get(name.replace("_", ""))
    return get_object_or_404(model, pk=value) if model and isinstance(value, int) else value
