"""Looking at a destination again, after a worker that was writing to it lost its lease."""

import logging

from django.db.models import QuerySet
from django.utils import timezone

from feeds.actions.actor import FEEDPORT
from feeds.actions.deliveries.resending import resend
from feeds.actions.running.outcomes import RECHECK_AFTER
from feeds.actions.running.shipping import inspect, sweep
from feeds.base.errors import Failure, FeedportError
from feeds.models import Delivery, Run
from feeds.models.runs import UNFINISHED
from feeds.partners.base import Correction

logger = logging.getLogger(__name__)


def rechecks_due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(recheck_at__lte=timezone.now()).exclude(latest_run__status__in=UNFINISHED)


def recheck_one() -> bool:
    delivery = rechecks_due().first()
    if not delivery:
        return False
    # Put off rather than cleared, so that it is not forgotten if this worker dies.
    later, latest_run = timezone.now() + RECHECK_AFTER, delivery.latest_run_id
    if rechecks_due().filter(pk=delivery.pk).update(recheck_at=later):
        try:
            _recheck(delivery)
        except FeedportError as error:
            logger.warning("%s could not be checked again: %s", delivery, error)
            if isinstance(error, Failure) and error.retry:
                return True
        # A run that began meanwhile stood in the way of a resend, and may yet come to nothing.
        checked = Delivery.objects.filter(pk=delivery.pk, recheck_at=later, latest_run=latest_run)
        checked.update(recheck_at=None)
    return True


def _recheck(delivery: Delivery) -> None:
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
        resend(FEEDPORT, delivery).note(f"The destination had changed: {' '.join(changes[:10])}")


def _can_be_overwritten(run: Run) -> bool:
    """Otherwise a file that has gone was taken by the partner, who must not get it twice."""
    frozen = run.version.frozen
    destination = frozen.connection.destination
    return frozen.correction == Correction.REPLACE and bool(destination and destination.files_stay)
