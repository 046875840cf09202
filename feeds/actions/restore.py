"""Checking that a delivery is still as it was sent, and sending it again from the archive."""

import copy

from django.db import transaction
from django.utils import timezone

from feeds.actions.actor import FEEDPORT, Actor, Right
from feeds.actions.audit import audit
from feeds.actions.running.shipping import inspect
from feeds.actions.runs import open_run, refuse_if_overtaken
from feeds.actions.status import lock_feed
from feeds.base.errors import Refused
from feeds.models import Delivery, Purpose, Run

KEPT_FROM_ORIGINAL = ("version", "is_test", "started_at", "changes_since", "is_partial", "records", "rejected_records")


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
    if delivery.latest_run and delivery.latest_run.is_unfinished:
        raise Refused("A run of this delivery is under way.", "Wait for it to finish.")
    run = open_run(actor, delivery, Purpose.RESTORE)
    for name in KEPT_FROM_ORIGINAL:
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
    audit(actor, f"restored {original} from the archive", delivery, delivery.customer)
    return run


def recheck(delivery: Delivery) -> None:
    """A worker that lost its lease may have written since. Put right whatever it changed."""
    if delivery.delivered_run and (changes := inspect(delivery.delivered_run)):
        restore(FEEDPORT, delivery).note(f"The destination had changed: {' '.join(changes[:10])}")
