"""What beat does again and again: work out, from the database, what is due, lost or ready for another attempt."""

import logging
from datetime import date, datetime

from django.db import transaction
from django.utils import timezone

from feeds.actions.actor import FEEDPORT
from feeds.actions.running.lease import ready_runs, reclaim_lost_runs
from feeds.actions.running.work import rechecks_due
from feeds.actions.runs import open_run
from feeds.actions.status import lock_feed
from feeds.actions.wake import wake_workers, without_waking
from feeds.definition.schedule import DAY, deadline, moments_around, start_of_day
from feeds.models import Delivery, Feed, Purpose, RunStatus, Stage

logger = logging.getLogger(__name__)
MAX_WAKE_UPS = 32  # a woken worker goes on until nothing is left


def tick() -> None:
    now = timezone.now()
    due = Feed.current().filter(connection__stage=Stage.LIVE, next_start__lte=now)
    with without_waking():
        reclaim_lost_runs()
        for feed_id in due.values_list("pk", flat=True):
            try:
                _schedule(feed_id, now)
            except Exception:  # one feed must not stop the others
                logger.exception("Feed %s could not be scheduled.", feed_id)
    wake_workers(min(ready_runs().count() + rechecks_due().count(), MAX_WAKE_UPS))


@transaction.atomic
def _schedule(feed_id: int, now: datetime) -> None:
    feed = lock_feed(feed_id)
    schedule, zone = feed.schedule, feed.customer.zone
    if feed.window == "day":
        assert feed.next_day
        while (start := start_of_day(schedule, feed.next_day, zone)) <= now:
            _make_due(feed, start, feed.next_day, None)
            feed.next_day += DAY
        feed.next_start = start
    else:
        start, feed.next_start = moments_around(schedule, now, zone)
        is_under_way = feed.runs.filter(status__in=[RunStatus.QUEUED, RunStatus.RUNNING]).exclude(delivery=None)
        is_covered = feed.deliveries.filter(moment__gte=start, latest_run__is_test=False)
        if is_under_way.exists():
            feed.next_start = now  # look again at the next tick, rather than pile runs up
        elif not is_covered.exists():
            # The first start lies before the test runs, and must not seem older than they are.
            moment = max(start, feed.live_since or start)
            _make_due(feed, start, moment.astimezone(zone).date(), moment)
    feed.save(update_fields=["next_day", "next_start"])


def _make_due(feed: Feed, start: datetime, day: date, moment: datetime | None) -> None:
    delivery, _ = Delivery.objects.get_or_create(customer=feed.customer, feed=feed, date=day, moment=moment)
    if feed.live_since and start >= feed.live_since:
        delivery.due_at = deadline(feed.schedule, start, feed.customer.zone)
        delivery.save(update_fields=["due_at"])
    if not delivery.delivered_at:
        open_run(FEEDPORT, delivery, Purpose.SCHEDULED)
