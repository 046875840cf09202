"""Step 2: the route, the destination, the partner's reader and the files' names."""

from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.configuring import configure
from feeds.actions.destinations import connection_tests
from feeds.actions.onboarding.progress import Step
from feeds.base.errors import Invalid, Refused, at
from feeds.definition.settings import ConnectionSettings
from feeds.destinations import DESTINATIONS
from feeds.models import Connection
from feeds.partners.naming import Names
from feeds.partners.route import Occasion
from feeds.views.forms import SettingsForm, show_error
from feeds.views.guards import page
from feeds.views.onboarding.kinds import KindForm
from feeds.views.onboarding.steps import frame, next_page, say_saved


@page(Right.CONFIGURE)
def edit_destination(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    current = connection.settings_with_secrets()
    route = KindForm(request, "route", current.profile.routes, current.route)
    way = current.profile.routes[route.kind]
    kinds = {kind: DESTINATIONS[kind] for kind in way.destination_kinds or DESTINATIONS}
    destination = KindForm(request, "destination", kinds, current.destination) if way.needs_destination else None
    data = request.POST if "save" in request.POST else None
    own = SettingsForm(
        ConnectionSettings, data, current=current, only=("reader", "naming") if destination else ("naming",)
    )
    own.fields["naming"].widget.attrs |= {"placeholder": current.profile.naming, "class": "font-monospace"}
    parts = [own, route.form, *([destination.form] if destination else [])]
    if all([form.is_valid() for form in parts]):  # noqa: C419 - each must show its errors
        chosen = {"route": route.form.settings, "destination": destination and destination.form.settings}
        try:
            settings = ConnectionSettings.parse(own.settings.declared_with_secrets() | chosen)
            example_name(connection, settings.naming or settings.profile.naming)
            configure.save_connection(actor, connection.customer, connection.name, settings)
        except Refused as error:
            show_error(own, error)
        else:
            say_saved(request, connection.customer)
            connection.refresh_from_db()
            connection_tests.try_connection(actor, connection)
            return redirect("edit_destination", connection.pk)
    context = {
        "route": route,
        "destination": destination,
        "own": own,
        "settings": connection.settings,
        "onward": next_page(connection, Step.DESTINATION),
    }
    return render(request, "onboarding/destination.html", frame(connection, Step.DESTINATION) | context)


def example_name(connection: Connection, scheme: str, record_type: str = "", feed: str = "") -> str:
    profile = connection.profile
    record_type = record_type or next(iter(profile.record_types), "orders")
    occasion = Occasion(feed or record_type, connection.customer.today() - timedelta(days=1), timezone.now())
    names = Names(scheme, profile.name_values(record_type, occasion))
    with at("naming"):
        names.check()
    return names.of_part(0)


@page(Right.CONFIGURE)
def naming_example(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    """For a feed, which gives its `type` and `feed`, an empty scheme means the connection's."""
    settings, given = connection.settings, request.GET
    scheme = given.get("naming", "").strip() or ("feed" in given and settings.naming) or settings.profile.naming
    context = {"address": settings.destination.address(connection.customer.slug) if settings.destination else ""}
    try:
        context["name"] = example_name(connection, scheme, given.get("type", ""), given.get("feed", ""))
    except Invalid as error:
        context["problem"] = error.problems[0][1]
    return render(request, "onboarding/naming_example.html", context)


urlpatterns = [
    path("connections/<int:connection>/destination/edit/", edit_destination, name="edit_destination"),
    path("connections/<int:connection>/naming/", naming_example, name="naming_example"),
]
