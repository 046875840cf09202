"""The policy page and the hand-over."""

from urllib.parse import quote

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from feeds.actions.actor import Actor, Right
from feeds.actions.destinations import policies
from feeds.actions.onboarding.hand_over import hand_over
from feeds.base.errors import FeedportError, Refused
from feeds.base.settings import Json
from feeds.destinations.base import Bucket
from feeds.models import Connection, Grant
from feeds.views.guards import back, button, page


@page(Right.CONFIGURE)
def policy_page(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    settings = connection.settings
    context: Json = {
        "connection": connection,
        "customer": connection.customer,
        "reader": settings.reader,
        "is_bucket": isinstance(settings.destination, Bucket),
        "grants": connection.grants.filter(is_withdrawn=False),
    }
    try:
        context["instructions"] = policies.instructions(actor, connection)
    except Refused as error:
        context["problem"] = error
    return render(request, "destinations/policy.html", context)


@page(Right.CONFIGURE)
def difference(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    context: Json = {"connection": connection}
    try:
        context["proposal"] = policies.propose(actor, connection)
    except FeedportError as error:
        context["problem"] = error
    return render(request, "destinations/difference.html", context)


@button(Right.CONFIGURE)
def apply_policy(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    policies.apply_policy(actor, connection, request.POST.get("seen", ""))
    return back(request, "The policy is applied, and the connection was tested again.")


@button(Right.CONFIGURE)
def withdraw(request: HttpRequest, actor: Actor, grant: Grant) -> HttpResponse:
    policies.withdraw(actor, grant)
    if grant.pk and grant.problem:
        raise Refused(grant.problem)
    return back(request, f"This connection's statements are no longer in the policy of {grant.address}.")


@page(Right.CONFIGURE)
def hand_over_page(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    sheet, contact = hand_over(actor, connection), connection.profile.contact
    context = {
        "connection": connection,
        "customer": connection.customer,
        "sheet": sheet,
        "contact": contact,
        "mail": f"mailto:{contact}?subject={quote(sheet.title)}",
    }
    return render(request, "destinations/hand_over.html", context)


urlpatterns = [
    path("connections/<int:connection>/policy/", policy_page, name="policy"),
    path("connections/<int:connection>/policy/difference/", difference, name="policy_difference"),
    path("connections/<int:connection>/policy/apply/", apply_policy, name="apply_policy"),
    path("grants/<int:grant>/withdraw/", withdraw, name="withdraw_policy"),
    path("connections/<int:connection>/hand-over/", hand_over_page, name="hand_over"),
]
