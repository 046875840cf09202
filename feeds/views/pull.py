"""The URL that a partner fetches, and the buttons for its credentials."""

import base64
import re
from datetime import timedelta

from allauth.account.adapter import get_adapter
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from feeds.actions.actor import Actor, Right
from feeds.actions.pull import days, keys
from feeds.actions.pull.finding import NotServed
from feeds.actions.pull.keys import url_of
from feeds.actions.pull.serving import Asked, serve
from feeds.base.errors import Refused
from feeds.models import Feed, PullKey
from feeds.views.guards import back, button

GZIP_WANTED = re.compile(r"(^|,)\s*gzip\s*(,|$|;\s*q=(?!0(\.0*)?\s*(,|$)))", re.IGNORECASE)
OVERLAPS = [("7", "in 7 days"), ("1", "in 1 day"), ("30", "in 30 days"), ("0", "at once")]


@login_not_required
@csrf_exempt
@never_cache
@require_safe
def pull(request: HttpRequest, customer: str, connection: str, feed: str) -> HttpResponseBase:
    asked = Asked(
        (customer, connection, feed),
        _credentials(request),
        request.GET.get("date"),
        get_adapter().get_client_ip(request),
        request.headers.get("User-Agent", ""),
        takes_gzip=bool(GZIP_WANTED.search(request.headers.get("Accept-Encoding", ""))),
    )
    try:
        download = serve(asked)
    except NotServed as refusal:
        return _refuse(refusal)
    if request.method == "HEAD":
        download.stream.close()
    headers = {"Content-Length": str(download.size), "Vary": "Accept-Encoding"}
    return StreamingHttpResponse(
        [] if request.method == "HEAD" else download.blocks(),
        content_type="application/x-ndjson",
        headers=headers | ({"Content-Encoding": "gzip"} if download.is_gzipped else {}),
    )


def _credentials(request: HttpRequest) -> keys.Credentials | None:
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return None
    try:
        login, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        login = password = ""
    return keys.Credentials(login, password)


def _refuse(refusal: NotServed) -> HttpResponse:
    response = HttpResponse(f"{refusal.reason}\n", status=refusal.status, content_type="text/plain; charset=utf-8")
    if refusal.status == 401:
        response["WWW-Authenticate"] = 'Basic realm="Feedport"'
    if refusal.retry_after:
        response["Retry-After"] = refusal.retry_after
    return response


@button(Right.CONFIGURE)
@never_cache
def issue_key(request: HttpRequest, actor: Actor, feed: Feed) -> HttpResponse:
    overlap = request.POST.get("overlap", str(keys.DEFAULT_OVERLAP.days))
    if overlap not in dict(OVERLAPS):
        raise Refused("Choose when the earlier login stops working.")
    # Reloading the page that shows a password must not start that password's end.
    newest = next((key.login for key in feed.pull_keys.all() if not key.has_expired), "")
    if request.POST.get("replaces", "") != newest:
        raise Refused("Credentials were generated already.", "If their password is lost, rotate them.")
    made = keys.issue_key(actor, feed, timedelta(days=int(overlap)))
    origin = back(request)
    context = {"feed": feed, "made": made, "url": url_of(feed), "origin": origin.get("Location") or "/"}
    return render(request, "partners/credentials.html", context)


@button(Right.CONFIGURE)
def revoke_key(request: HttpRequest, actor: Actor, pull_key: PullKey) -> HttpResponse:
    keys.revoke_key(actor, pull_key)
    return back(request, f"The login {pull_key.login} no longer works.")


@button(Right.CONFIGURE)
def answer_as_asked(request: HttpRequest, actor: Actor, feed: Feed) -> HttpResponse:
    days.answer_as_asked(actor, feed)
    return back(request, "Saved. The next fetch gets a complete day.")


urlpatterns = [
    path("pull/<slug:customer>/<slug:connection>/<slug:feed>.ndjson", pull, name="pull"),
    path("feeds/<int:feed>/logins/", issue_key, name="issue_pull_key"),
    path("feeds/<int:feed>/answer-as-asked/", answer_as_asked, name="answer_as_asked"),
    path("logins/<int:pull_key>/revoke/", revoke_key, name="revoke_pull_key"),
]
