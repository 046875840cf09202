"""Who gets which alerts, and where."""

import base64
import secrets
from collections.abc import Collection, Sequence
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import transaction
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.alerts import apprise_process
from feeds.actions.alerts.addressing import content_of
from feeds.actions.alerts.sending import SECRET_PREFIX, send
from feeds.actions.audit import MASK, audit, differences
from feeds.base.errors import Invalid, Refused, at
from feeds.models import AlertKind, Channel, ChannelKind, Customer, Message
from feeds.models.fields import decrypt, encrypt

MAX_CHANNELS = 20  # for each customer
MAX_URL_LENGTH = 2000


@transaction.atomic
def choose_own_alerts(actor: Actor, kinds: Collection[str], customers: Collection[Customer] = ()) -> None:
    """What the actor gets by e-mail. Staff who name no customers follow them all."""
    person = _person(actor)
    before = {"alerts": ", ".join(person.wanted_alerts), "customers": person.followed_customers}
    person.alert_kinds = _known(kinds)
    person.followed_customers = [customer.pk for customer in customers] if actor.is_staff else []
    person.save(update_fields=["alert_kinds", "followed_customers"])
    after = {"alerts": ", ".join(person.wanted_alerts), "customers": person.followed_customers}
    audit(actor, "chose their alerts", person.email, person.customer, list(differences(before, after)))


def add_channel(
    actor: Actor, customer: Customer | None, name: str, kind: str, url: str, alert_kinds: Collection[str]
) -> tuple[Channel, str]:
    """Also returns a webhook's signing secret, which is never given out again."""
    _require(actor, customer)
    if kind not in ChannelKind.values:
        raise Invalid((("kind",), f"Choose from: {', '.join(ChannelKind.values)}."))
    if Channel.objects.filter(customer=customer).count() >= MAX_CHANNELS:
        raise Refused(f"There are {MAX_CHANNELS} channels already.", "Remove one first.")
    secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode() if kind == ChannelKind.WEBHOOK else ""
    channel = Channel(customer=customer, kind=kind, alert_kinds=[], encrypted=encrypt({"secret": secret}))
    change_channel(actor, channel, name, url, alert_kinds)
    return channel, secret


def change_channel(actor: Actor, channel: Channel, name: str, url: str, alert_kinds: Collection[str]) -> None:
    """An empty `url` keeps the stored one."""
    _require(actor, channel.customer)
    if not 0 < len(name.strip()) <= 100:
        raise Invalid((("name",), "Give it a name of up to 100 characters."))
    before = {"name": channel.name, "alerts": ", ".join(channel.alert_kinds)}
    channel.name, channel.alert_kinds = name.strip(), _known(alert_kinds)
    changes = list(differences(before, {"name": channel.name, "alerts": ", ".join(channel.alert_kinds)}))
    if url or not channel.pk:
        with at("url"):
            _check_url(channel.kind, url)
        channel.encrypted = encrypt(decrypt(channel.encrypted) | {"url": url})
        changes.append(("url", MASK, f"{MASK} (new)"))
    with transaction.atomic():
        audit(actor, f"{'changed' if channel.pk else 'created'} the alert channel", channel, channel.customer, changes)
        channel.save()
        channel.messages.filter(sent_at=None).update(next_attempt_at=timezone.now())


@transaction.atomic
def remove_channel(actor: Actor, channel: Channel) -> None:
    _require(actor, channel.customer)
    audit(actor, "removed the alert channel", channel, channel.customer)
    channel.delete()


def send_test(actor: Actor, channel: Channel | None = None) -> None:
    """To a channel, or to the actor's own e-mail address. It goes at once, and raises if it cannot."""
    if channel:
        _require(actor, channel.customer)
    email = "" if channel else _person(actor).email
    text = f"This is a test. Alerts from {settings.SITE_URL} will arrive here."
    send(Message(channel=channel, email=email, content=content_of("test", "A test of alerts", text)))
    Message.objects.filter(channel=channel, email=email, sent_at=None).update(next_attempt_at=timezone.now())
    audit(actor, "sent a test alert", channel or email, channel.customer if channel else _person(actor).customer)


def _require(actor: Actor, customer: Customer | None) -> None:
    actor.require(Right.EXPORT if customer else Right.CONFIGURE, customer)


def _person(actor: Actor) -> Any:
    if person := get_user_model().objects.filter(email=actor.name).first():
        return person
    raise Refused("Only a person has alerts of their own.")


def _known(kinds: Collection[str]) -> Sequence[str]:
    if unknown := set(kinds) - set(AlertKind.values):
        raise Invalid((("alert_kinds",), f"There is no alert '{min(unknown)}'."))
    return [kind for kind in AlertKind.values if kind in kinds]


def _check_url(kind: str, url: str) -> None:
    if not 0 < len(url) <= MAX_URL_LENGTH or not url.isprintable() or " " in url:
        raise Refused(f"Give one address, with no spaces, of up to {MAX_URL_LENGTH:,} characters.")
    if kind == ChannelKind.APPRISE:
        apprise_process.check(url)
        return
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise Refused("Give a web address, starting with https://.")
