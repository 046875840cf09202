"""Sending files again from the archive: those that were delivered, or those of an earlier run."""

import copy

from django.db import transaction
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.deliveries.runs import lock_for_run, open_run, refuse_if_overtaken
from feeds.base.errors import Refused
from feeds.models import Delivery, File, Purpose, Run, RunStatus
from feeds.partners.base import Correction

KEPT_FROM_ORIGINAL = ("version", "started_at", "changes_since", "is_partial", "records", "rejected_records")


@transaction.atomic
def resend(actor: Actor, delivery: Delivery) -> Run:
    """Send the files that were delivered again, without reading the source."""
    lock_for_run(actor, delivery.feed, Right.EXPORT)
    delivery.refresh_from_db()
    refuse_if_overtaken(delivery)
    original = delivery.delivered_run
    if not original:
        raise Refused("This has never been delivered, so there is nothing to resend.")
    _refuse_unless_archived(original)
    run = _send_again(actor, delivery, original, Purpose.RESEND)
    audit(actor, f"resent {original} from the archive", delivery, delivery.customer)
    return run


@transaction.atomic
def revert(actor: Actor, original: Run) -> Run:
    """Make an earlier run's files the current ones again. Where corrections are new versions, they take the next."""
    lock_for_run(actor, original.feed, Right.EXPORT)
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
    for name in KEPT_FROM_ORIGINAL + (("is_test", "suffix") if purpose == Purpose.RESEND else ()):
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
