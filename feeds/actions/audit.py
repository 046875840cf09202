"""The record of who changed what."""

from collections.abc import Iterator, Sequence
from typing import Any

from feeds.actions.actor import Actor
from feeds.base.settings import Settings
from feeds.models import AuditEntry, Customer

Change = tuple[str, Any, Any]
MASK = "**********"


def audit(
    actor: Actor, action: str, subject: object, customer: Customer | None, changes: Sequence[Change] = ()
) -> None:
    AuditEntry.objects.create(
        customer=customer, actor=actor.name, action=action, subject=str(subject)[:300], changes=list(changes)
    )


def differences(before: object, after: object, place: str = "") -> Iterator[Change]:
    """Each place where two JSON values differ, with both sides."""
    if isinstance(before, list) and isinstance(after, list):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from differences(before.get(key), after.get(key), f"{place}.{key}".lstrip("."))
    elif before != after:
        yield place, before, after


def changed_settings(before: Settings | None, after: Settings) -> list[Change]:
    """What differs, including that a secret does, but not how."""
    old_secrets = before.secrets() if before else {}
    replaced = [path for path, secret in after.secrets().items() if old_secrets.get(path, secret) != secret]
    shown = differences(before.declared() if before else {}, after.declared())
    return [*shown, *((path, MASK, f"{MASK} (new)") for path in replaced)]
