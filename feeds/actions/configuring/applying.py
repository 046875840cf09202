"""Applying a definition, with an account of what it changes or would change."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Max

from feeds.actions.actor import Actor
from feeds.actions.configuring.configure import apply_definition
from feeds.definition.checks import notices
from feeds.definition.settings import Definition
from feeds.models import AuditEntry, Version


@dataclass(frozen=True)
class FeedOutcome:
    feed: str
    version: int
    is_new_version: bool
    waits_for_dry_run: bool
    notices: list[str]


@dataclass(frozen=True)
class Applied:
    changes: list[AuditEntry]
    feeds: list[FeedOutcome]  # those that the definition names, and any other that gets a new version


@transaction.atomic
def apply_and_report(actor: Actor, definition: Definition, *, dry_run: bool = False) -> Applied:
    """A dry run does it all and rolls it back, so it meets every refusal that the real thing would."""
    theirs = {"customer__slug": definition.customer}
    entries, versions = AuditEntry.objects.filter(**theirs, actor=actor.name), Version.objects.filter(**theirs)
    last_entry, last_version = (rows.aggregate(last=Max("pk"))["last"] or 0 for rows in (entries, versions))
    named = apply_definition(actor, definition)
    revised = [version.feed for version in versions.filter(pk__gt=last_version).order_by("pk")]
    feeds = [
        FeedOutcome(
            str(feed),
            feed.latest.number,
            feed in revised,
            feed.latest != feed.version,
            list(notices(feed.latest.frozen)),
        )
        for feed in dict.fromkeys([*named, *revised])
        if feed.latest
    ]
    applied = Applied(list(entries.filter(pk__gt=last_entry).order_by("pk")), feeds)
    transaction.set_rollback(dry_run)
    return applied
