"""The key that an SFTP server shows, and the button that pins it. The URL names a connection or a source."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from feeds.actions.actor import Actor, Right
from feeds.actions.destinations import host_keys
from feeds.base.errors import FeedportError
from feeds.base.settings import Json
from feeds.models import Connection, Source
from feeds.views.guards import back, button, page


@page(Right.CONFIGURE)
def host_key(request: HttpRequest, actor: Actor, **named: Connection | Source) -> HttpResponse:
    [owner] = named.values()
    try:
        server, offered = host_keys.server_of(owner), host_keys.offered_host_key(actor, owner)
        context: Json = {"host": server.host, "pinned": server.host_key, "offered": offered}
    except FeedportError as error:
        context = {"problem": error}
    return render(request, "destinations/host_key.html", context)


@button(Right.CONFIGURE)
def confirm_host_key(request: HttpRequest, actor: Actor, **named: Connection | Source) -> HttpResponse:
    [owner] = named.values()
    host_keys.confirm_host_key(actor, owner, request.POST.get("fingerprint", ""))
    return back(request, "The host key is pinned.")


urlpatterns = [
    path("connections/<int:connection>/destination/host-key/", host_key, name="host_key"),
    path("connections/<int:connection>/destination/host-key/confirm/", confirm_host_key, name="confirm_host_key"),
    path("sources/<int:source>/host-key/", host_key, name="source_host_key"),
    path("sources/<int:source>/host-key/confirm/", confirm_host_key, name="confirm_source_host_key"),
]
