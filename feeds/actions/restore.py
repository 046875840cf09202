"""Checking that a delivery is still as it was sent, and sending it again from the archive."""

import copy

from django.db import transaction
from django.utils import timezone

from feeds.actions.actor import FEEDPORT, Actor, Right
from feeds.actions.audit import audit
from feeds.actions.running.shipping import inspect, sweep
from feeds.actions.runs import open_run, refuse_if_overtaken
from feeds.actions.status import lock_feed
from feeds.base.errors import Refused
from feeds.models import Delivery, File, Purpose, Run, RunStatus
from feeds.partners.base import Correction

KEPT_FROM_ORIGINAL = ("version", "started_at", "changes_since", "is_partial", "records", "rejected_records")


@transaction.atomic
def restore(actor: Actor, delivery: Delivery) -> Run:
    """Send the files that were delivered again, without reading the source."""
    actor.require(Right.EXPORT, delivery.customer)
    lock_feed(delivery.feed_id)
    delivery.refresh_from_db()
    refuse_if_overtaken(delivery)
    original = delivery.delivered_run
    if not original:
        raise Refused("This has never been delivered, so there is nothing to restore.")
    _refuse_unless_archived(original)
    run = _send_again(actor, delivery, original, Purpose.RESTORE)
    audit(actor, f"restored {original} from the archive", delivery, delivery.customer)
    return run


@transaction.atomic
def revert(actor: Actor, original: Run) -> Run:
    """Make an earlier run's files the current ones again. Where corrections are new versions, they take the next."""
    actor.require(Right.EXPORT if original.feed.connection.has_gone_live else Right.CONFIGURE, original.customer)
    lock_feed(original.feed_id)
    delivery = _delivery_to_revert(original)
    run = _send_again(actor, delivery, original, Purpose.REVERT)
    run.note(f"Sends the files of {original} again.")
    audit(actor, f"reverted to {original}", delivery, delivery.customer)
    return run


def can_revert_to(original: Run) -> bool:
    try:
        return bool(_delivery_to_revert(original))
    except Refused:
        return False


def _delivery_to_revert(original: Run) -> Delivery:
    feed = original.feed
    if original.status != RunStatus.DELIVERED or not feed.version or feed.is_retired:
        raise Refused("Only a run that was delivered can be reverted to, and not on a retired feed.")
    then, now = original.version.frozen, feed.version.frozen
    if then.correction == Correction.NEW_TIMESTAMP or feed.window == "changes":
        raise Refused("Old records must not follow newer ones here.", "Mend the source and re-export.")
    if (then.connection, then.naming) != (now.connection, now.naming):
        raise Refused(f"The connection or the file names have changed since {original}.", "Re-export instead.")
    delivery = feed.deliveries.filter(date=original.date).order_by("moment").last()
    assert delivery
    refuse_if_overtaken(delivery)
    if delivery.delivered_run == original:
        raise Refused("These are the current files already.")
    _refuse_unless_archived(original)
    return delivery


def _refuse_unless_archived(original: Run) -> None:
    if File.objects.filter(result__run=original, archive_path="").exists():
        raise Refused(f"The files of {original} are no longer in the archive.", "Re-export instead.")


def _send_again(actor: Actor, delivery: Delivery, original: Run, purpose: Purpose) -> Run:
    if delivery.latest_run and delivery.latest_run.is_unfinished:
        raise Refused("A run of this delivery is under way.", "Wait for it to finish.")
    run = open_run(actor, delivery, purpose)
    for name in KEPT_FROM_ORIGINAL + (("is_test", "suffix") if purpose == Purpose.RESTORE else ()):
        setattr(run, name, getattr(original, name))
    run.generated_at = timezone.now()
    run.save()
    for result in original.results.all():
        twin = copy.copy(result)
        twin.pk, twin.run = None, run
        twin.save()
        for file in result.files.all():
            file.pk, file.result, file.verified = None, twin, ""
            file.save()
    return run


def recheck(delivery: Delivery) -> None:
    """A worker that lost its lease may have written since. Put right whatever it changed."""
    sweep(delivery)
    if delivery.moment:  # later ones can have the same names, and only the newest that arrived is still owed
        later = delivery.feed.deliveries.filter(moment__gt=delivery.moment)
        newest = later.exclude(delivered_run=None).order_by("moment").last()
        (later.filter(moment__gte=newest.moment) if newest else later).update(recheck_at=timezone.now())
        if newest:
            return
    run = delivery.delivered_run
    if run and _can_be_overwritten(run) and (changes := inspect(run)):
        restore(FEEDPORT, delivery).note(f"The destination had changed: {' '.join(changes[:10])}")


def _can_be_overwritten(run: Run) -> bool:
    """Otherwise a file that has gone was taken by the partner, who must not get it twice."""
    frozen = run.version.frozen
    destination = frozen.connection.destination
    return frozen.correction == Correction.REPLACE and bool(destination and destination.files_stay)
