"""An expiring link through which the customer's own engineer enters a destination, so that no secret is e-mailed."""

import secrets
from datetime import timedelta

from django.conf import settings as site
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from feeds.actions.actor import Actor, Right, Role
from feeds.actions.audit import audit
from feeds.actions.destinations.changing import change_destination, with_destination
from feeds.actions.destinations.connection_tests import destination_checks, record_checks, route_checks
from feeds.base.checks import Check, Outcome
from feeds.base.digests import secret_digest
from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.destinations import DESTINATIONS
from feeds.destinations.base import Destination
from feeds.destinations.policy import READER
from feeds.models import Connection, EngineerLink

LIFETIME = timedelta(days=3)
SECONDS_TO_TEST = 120  # an outsider chooses the server, whose replies could be endless
KINDS = ("s3", "gcs", "sftp", "http")
# With these, an outsider could have one of Feedport's own accounts reach for something that nothing ties to them.
FOR_STAFF = ("account", "impersonate")


def kinds_for(connection: Connection) -> list[str]:
    """Once it is live, a link can only be for the kind of destination that it has."""
    present = (connection.declared.get("destination") or {}).get("kind")
    return [kind for kind in KINDS if not connection.has_gone_live or kind == present]


def url_of(token: str) -> str:
    return f"{site.SITE_URL}{reverse('enter_destination', args=[token])}"


@transaction.atomic
def create_link(actor: Actor, connection: Connection, kind: str) -> str:
    """Gives the token, which is not kept. An earlier link stops working."""
    actor.require(Right.CONFIGURE, connection.customer)
    if kind not in KINDS:
        raise Refused("Choose the kind of destination that the engineer is to enter.")
    if connection.has_gone_live and not _live_destination(connection, kind).secrets():
        raise Refused("On a live connection a link can only replace credentials, and this one has none stored.")
    token = secrets.token_urlsafe(32)
    stored = {
        "digest": secret_digest(token),
        "kind": kind,
        "created_by": actor.name,
        "expires_at": timezone.now() + LIFETIME,
    }
    EngineerLink.objects.update_or_create(customer=connection.customer, connection=connection, defaults=stored)
    audit(actor, "made an engineer's link for", connection, connection.customer)
    return token


@transaction.atomic
def revoke_link(actor: Actor, connection: Connection) -> None:
    actor.require(Right.CONFIGURE, connection.customer)
    if EngineerLink.objects.filter(connection=connection).delete()[0]:
        audit(actor, "revoked the engineer's link for", connection, connection.customer)


def find_link(token: str) -> EngineerLink | None:
    """Call it outside any customer's scope."""
    usable = EngineerLink.objects.filter(expires_at__gt=timezone.now(), connection__retired_at=None)
    return usable.filter(digest=secret_digest(token), customer__retired_at=None).first()


def engineer_of(link: EngineerLink) -> Actor:
    return Actor(f"an engineer with the link from {link.created_by}"[:254], Role.STAFF)


def fixed_settings(link: EngineerLink) -> Json:
    """What the engineer may not choose. Once real data flows, that is all but the secrets: no link can divert it."""
    if not link.connection.has_gone_live:
        return {"kind": link.kind} | {name: None for name in FOR_STAFF if name in DESTINATIONS[link.kind].model_fields}
    destination = _live_destination(link.connection, link.kind)
    return destination.model_dump(mode="json", exclude=set(destination.secrets()))


def enter_destination(link: EngineerLink, destination: Destination) -> list[Check]:
    """Test it, and keep it if it works. That uses the link up."""
    actor, connection = engineer_of(link), link.connection
    if not fixed_settings(link).items() <= destination.model_dump(mode="json").items():
        raise Refused("This link cannot change those settings.", "Reload the page.")
    settings = with_destination(connection, destination)
    checks = destination_checks(connection, settings, SECONDS_TO_TEST)
    if is_usable(checks):
        all_checks = checks + route_checks(connection, settings, SECONDS_TO_TEST)
        with transaction.atomic():
            if not EngineerLink.objects.filter(digest=link.digest).delete()[0]:
                raise Refused("This link has just been used or revoked.", "Ask for a new one.")
            change_destination(actor, connection, destination)
            record_checks(actor, connection, settings, all_checks)
    return checks


def is_usable(checks: list[Check]) -> bool:
    """A reader that is wrong is for staff to mend, and does not hold the engineer up."""
    return not any(check.outcome == Outcome.FAILED and check.title != READER for check in checks)


def _live_destination(connection: Connection, kind: str) -> Destination:
    destination = connection.settings.destination
    if not destination or destination.kind != kind:
        raise Refused("On a live connection a link can only replace the present destination's credentials.")
    return destination
