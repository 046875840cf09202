"""What holds for every request."""

import logging
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin
from django_scopes import scope

from feeds.actions.actor import Right
from feeds.sources.limits import MAX_UPLOAD_SIZE
from portal.accounts.models import User

logger = logging.getLogger(__name__)
Handler = Callable[[HttpRequest], HttpResponseBase]
POLICY = "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; frame-ancestors 'none'"


def content_security_policy(get_response: Handler) -> Handler:
    def handle(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        # A browser applies form-action to the redirect that takes a person to their sign-on provider.
        forms = "" if request.path.startswith("/accounts/") else "; form-action 'self'"
        response.headers.setdefault("Content-Security-Policy", POLICY + forms)
        response.headers.setdefault("Cache-Control", "private, no-cache")
        return response

    return handle


def customer_scope(get_response: Handler) -> Handler:
    """A customer's people can query only that customer's rows, and someone signed out can query none."""

    def handle(request: HttpRequest) -> HttpResponseBase:
        user = request.user
        if not isinstance(user, User):
            with scope():
                return get_response(request)
        with user.actor.scope(), timezone.override(user.customer.zone if user.customer else settings.TIME_ZONE):
            return get_response(request)

    return handle


def upload_limit(get_response: Handler) -> Handler:
    """Django puts a form's files on the disk before any view sees them, whoever sends them and however large."""

    def handle(request: HttpRequest) -> HttpResponseBase:
        length = request.META.get("CONTENT_LENGTH", "")
        if request.content_type == "multipart/form-data" and str(length).isdecimal():
            may_upload = isinstance(request.user, User) and request.user.actor.may(Right.EXPORT)
            limit = MAX_UPLOAD_SIZE if may_upload else settings.FILE_UPLOAD_MAX_MEMORY_SIZE
            if int(length) > limit:
                return render(request, "413.html", {"limit": limit}, status=413)
        return get_response(request)

    return handle


class ProviderErrors(MiddlewareMixin):
    """django-allauth lets it be a crash when the single sign-on provider cannot be reached."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponseBase | None:
        if not (request.path.startswith("/accounts/oidc/") and isinstance(error, OSError)):
            return None
        logger.error("The provider at FEEDPORT_OIDC_URL cannot be used: %s", error)
        return render(request, "socialaccount/authentication_error.html", status=502)


def rights(request: HttpRequest) -> dict[str, object]:
    """For templates: `actor`, and `may.export` and the like."""
    user = getattr(request, "user", None)
    if not isinstance(user, User):
        return {}
    return {"actor": user.actor, "may": {right.name.lower(): user.actor.may(right) for right in Right}}
