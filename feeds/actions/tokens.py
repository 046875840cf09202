"""Tokens for the API."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from feeds.actions.actor import FEEDPORT, Actor, Role, check_belonging, right_over
from feeds.actions.audit import audit
from feeds.base.digests import secret_digest
from feeds.base.errors import Invalid
from feeds.models import Customer, Token

PREFIX = "feedport_"  # so that scanners can spot one that has leaked
MAX_DAYS = 3650
NOTE_USE_EVERY = timedelta(minutes=5)


@transaction.atomic
def add_token(actor: Actor, name: str, role: Role, customer: Customer | None, days: int | None) -> tuple[Token, str]:
    """Also returns the secret, which is never given out again."""
    actor.require(right_over(role))
    if not 0 < len(name.strip()) <= 100 or not name.isprintable():
        raise Invalid((("name",), "Give it a name of up to 100 characters."))
    check_belonging(role, customer)
    if days is not None and not 0 < days <= MAX_DAYS:
        raise Invalid((("days",), f"Choose from 1 to {MAX_DAYS:,} days."))
    secret = PREFIX + secrets.token_hex(32)
    token = Token.objects.create(
        customer=customer,
        name=name.strip(),
        role=role,
        digest=secret_digest(secret),
        ending=secret[-4:],
        created_by=actor.name,
        expires_at=timezone.now() + timedelta(days=days) if days else None,
    )
    audit(actor, "created the", token, customer, [("role", None, role)])
    return token, secret


@transaction.atomic
def revoke(actor: Actor, token: Token) -> None:
    actor.require(right_over(token.role))
    audit(actor, "revoked the", token, token.customer)
    token.delete()


def bearer_of(secret: str) -> Actor | None:
    now = timezone.now()
    with FEEDPORT.scope():
        token = Token.objects.filter(digest=secret_digest(secret)).first()
        if not token or token.has_expired:
            return None
        if not token.used_at or token.used_at < now - NOTE_USE_EVERY:
            Token.objects.filter(pk=token.pk).update(used_at=now)
    return Actor(str(token), Role(token.role), token.customer_id)
