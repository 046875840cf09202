"""A connection's destination page, and its pieces, which other pages load too."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from feeds.actions.actor import Actor, Right
from feeds.actions.destinations import connection_tests, engineer_links, hosting
from feeds.actions.destinations.keyring import public_key
from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.destinations import DESTINATIONS
from feeds.destinations.base import Bucket
from feeds.destinations.s3.instructions import trust_policy
from feeds.models import CloudAccount, Connection, Customer, EngineerLink
from feeds.views.guards import back, button, page


@page(Right.CONFIGURE)
def destination_page(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    return render(request, "destinations/destination.html", _cards(actor, connection))


@page(Right.CONFIGURE)
def destination_cards(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    return render(request, "destinations/cards.html", _cards(actor, connection))


def _cards(actor: Actor, connection: Connection) -> Json:
    settings = connection.settings
    place = settings.destination
    is_hosted = hosting.is_hosted(connection)
    needs_identity = place and (getattr(place, "role_arn", None) or (place.kind == "sftp" and not place.secrets()))
    return {
        "connection": connection,
        "customer": connection.customer,
        "settings": settings,
        "destination": place,
        "is_bucket": isinstance(place, Bucket),
        "result": connection_tests.evidence(connection),
        "is_hosted": is_hosted,
        "accounts": [] if is_hosted else hosting.hosting_accounts(),
        "link": EngineerLink.objects.filter(connection=connection).first(),
        "link_kinds": {kind: DESTINATIONS[kind].title for kind in engineer_links.kinds_for(connection)},
        **(identity_of(actor, connection.customer, place.kind) if place and needs_identity else {}),
    }


def identity_of(actor: Actor, customer: Customer, kind: str) -> Json:
    """What the owner of a server or a role must know of Feedport."""
    if kind == "sftp":
        return {"public_key": public_key(actor, customer)}
    if kind != "s3":
        return {}
    trusted = [one.settings.principal for one in CloudAccount.objects.all() if one.declared["kind"] == "aws"]
    principal = next(filter(None, trusted), None)
    return {
        "external_id": customer.external_id,
        "trust_policy": principal and trust_policy(principal, str(customer.external_id)),
    }


@page(Right.CONFIGURE)
def identity(request: HttpRequest, actor: Actor, customer: Customer) -> HttpResponse:
    return render(request, "destinations/identity_card.html", identity_of(actor, customer, request.GET.get("kind", "")))


@button(Right.CONFIGURE)
def test_connection(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    connection_tests.try_connection(actor, connection)
    return back(request)  # the whole page, since its checklist may have changed too


@button(Right.CONFIGURE)
def host_bucket(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    if not (account := CloudAccount.objects.filter(name=request.POST.get("account", "")).first()):
        raise Refused("Choose a cloud account.")
    bucket = hosting.host_bucket(actor, connection, account)
    if not connection.settings.reader:
        messages.warning(
            request, "Nobody but Feedport can read it yet. Enter the partner's reader and apply the policy."
        )
    return back(request, f"The bucket {bucket.bucket} is made, and is now the destination.")


@button(Right.CONFIGURE)
def create_link(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    token = engineer_links.create_link(actor, connection, request.POST.get("kind", ""))
    context = {
        "connection": connection,
        "customer": connection.customer,
        "address": engineer_links.url_of(token),
        "link": connection.engineer_link,
    }
    return render(
        request,
        "destinations/link_made.html" if "HX-Request" in request.headers else "destinations/link_page.html",
        context,
    )


@button(Right.CONFIGURE)
def revoke_link(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    engineer_links.revoke_link(actor, connection)
    return back(request, "The link no longer works.")


urlpatterns = [
    path("connections/<int:connection>/destination/", destination_page, name="destination"),
    path("connections/<int:connection>/destination/cards/", destination_cards, name="destination_cards"),
    path("connections/<int:connection>/destination/test/", test_connection, name="test_connection"),
    path("connections/<int:connection>/destination/host-bucket/", host_bucket, name="host_bucket"),
    path("connections/<int:connection>/destination/link/", create_link, name="create_link"),
    path("connections/<int:connection>/destination/link/revoke/", revoke_link, name="revoke_link"),
    path("customers/<int:customer>/identity/", identity, name="identity"),
]
