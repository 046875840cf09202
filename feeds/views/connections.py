"""A connection's page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from feeds.actions.actor import Actor, Right
from feeds.actions.configuring import stages
from feeds.models import Connection
from feeds.views.grid import build_grid, days_until
from feeds.views.guards import back, button, page

DAYS = 14


@page(Right.CONFIGURE)
def connection_page(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    feeds = list(connection.feeds.select_related("customer", "connection"))
    settings = connection.settings
    context = {
        "connection": connection,
        "customer": connection.customer,
        "settings": settings,
        "address": settings.destination.address(connection.customer.slug) if settings.destination else None,
        "grid": build_grid(actor, feeds, days_until(connection.customer.today(), DAYS)),
        "checklist": None if connection.has_gone_live else stages.checklist(connection),
    }
    return render(request, "connections/connection.html", context)


@button(Right.CONFIGURE)
def pause(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    stages.pause(actor, connection)
    return back(request, "Paused. Nothing runs on the schedule until you resume it.")


@button(Right.CONFIGURE)
def resume(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    stages.resume(actor, connection)
    return back(request, "Resumed. The days of the pause will be delivered now.")


urlpatterns = [
    path("connections/<int:connection>/", connection_page, name="connection"),
    path("connections/<int:connection>/pause/", pause, name="pause"),
    path("connections/<int:connection>/resume/", resume, name="resume"),
]
