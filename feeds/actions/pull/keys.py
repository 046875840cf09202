"""The URL and credentials that a partner fetches with. Only a hash of each password is kept."""

import secrets
import time
from dataclasses import dataclass, field
from datetime import timedelta

from django.conf import settings
from django.core.cache import cache
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.deliveries.states import locked_feed
from feeds.base.digests import secret_digest
from feeds.base.errors import Refused
from feeds.models import Connection, Feed, PullKey, Stage

DEFAULT_OVERLAP = timedelta(days=7)
MAX_FAILURES = 10
THROTTLE_SECONDS = 300


@dataclass(frozen=True)
class Credentials:
    login: str
    password: str = field(repr=False)


def url_of(feed: Feed) -> str:
    return settings.SITE_URL.rstrip("/") + reverse("pull", args=[feed.customer.slug, feed.connection.name, feed.name])


@transaction.atomic
def issue_key(actor: Actor, feed: Feed, overlap: timedelta = DEFAULT_OVERLAP) -> Credentials:
    """New credentials, which are never shown again. Earlier ones go on working for the overlap."""
    actor.require(Right.CONFIGURE, feed.customer)
    feed = locked_feed(feed.pk)
    if not feed.is_pulled or feed.is_retired:
        raise Refused(f"No partner fetches {feed}.")
    end = timezone.now() + overlap
    replaced = feed.pull_keys.exclude(expires_at__lte=end).update(expires_at=end)
    made = Credentials(f"fp{secrets.token_hex(8)}", secrets.token_urlsafe(32))
    PullKey.objects.create(
        customer=feed.customer, feed=feed, login=made.login, digest=secret_digest(made.password), created_by=actor.name
    )
    Connection.objects.filter(pk=feed.connection_id, stage=Stage.DRAFT).update(stage=Stage.TESTING)
    audit(actor, f"{'rotated to' if replaced else 'issued'} the login {made.login}", feed, feed.customer)
    return made


@transaction.atomic
def revoke_key(actor: Actor, key: PullKey) -> None:
    actor.require(Right.CONFIGURE, key.customer)
    if not key.has_expired:
        key.expires_at = timezone.now()
        key.save(update_fields=["expires_at"])
        audit(actor, f"revoked the login {key.login}", key.feed, key.customer)


def is_password_of(key: PullKey, password: str) -> bool:
    return secrets.compare_digest(key.digest, secret_digest(password))


class Throttle:
    """Counts failures by address and login. So a stranger, who knows no login, cannot lock the partner out."""

    def __init__(self, address: str, key: PullKey | None) -> None:
        period, passed = divmod(int(time.time()), THROTTLE_SECONDS)
        self._name = f"pull/{period}/{address}/{key.pk if key else ''}"
        self._failures: int = cache.get(self._name, 0)
        self.seconds_left = THROTTLE_SECONDS - passed

    @property
    def is_shut(self) -> bool:
        return self._failures >= MAX_FAILURES

    def count_failure(self) -> None:
        cache.set(self._name, self._failures + 1, self.seconds_left)
