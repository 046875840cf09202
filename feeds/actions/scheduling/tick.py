"""What beat does again and again: work out, from the database, what is due, lost or ready for another attempt."""

import logging
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from feeds.actions.actor import FEEDPORT
from feeds.actions.deliveries.runs import open_run
from feeds.actions.deliveries.states import locked_feed
from feeds.actions.running.lease import ready_runs, reclaim_lost_runs
from feeds.actions.running.rechecks import rechecks_due
from feeds.actions.scheduling import heartbeats
from feeds.actions.scheduling.chores import chores_due
from feeds.actions.scheduling.deadlines import Owed, owed_by
from feeds.actions.wake import wake_workers, without_waking
from feeds.definition.schedule import DAY, start_after, start_of_day
from feeds.models import Delivery, Feed, Purpose, Stage
from feeds.models.runs import UNDER_WAY

logger = logging.getLogger(__name__)
MAX_WAKE_UPS = 32  # a woken worker goes on until nothing is left


def tick() -> None:
    now = timezone.now()
    heartbeats.note_beat()
    due = Feed.current().filter(connection__stage=Stage.LIVE, next_start__lte=now)
    with without_waking():
        reclaim_lost_runs()
        for feed_id in due.values_list("pk", flat=True):
            try:
                _schedule(feed_id, now)
            except Exception:  # one feed must not stop the others
                logger.exception("Feed %s could not be scheduled.", feed_id)
    jobs = ready_runs().count() + rechecks_due().count() + len(chores_due("exports"))
    wake_workers(min(max(jobs, 1), MAX_WAKE_UPS))  # an idle worker answers with its heartbeat


@transaction.atomic
def _schedule(feed_id: int, now: datetime) -> None:
    feed = locked_feed(feed_id)
    schedule, zone = feed.schedule, feed.customer.zone
    for owed in list(owed_by(feed, now)):
        if not owed.moment:
            _make_due(owed)
            feed.next_day = owed.date + DAY
        elif feed.runs.filter(status__in=UNDER_WAY).exclude(delivery=None).exists():
            return  # look again at the next tick, rather than pile runs up
        elif not feed.deliveries.filter(moment__gte=owed.moment, latest_run__is_test=False).exists():
            _make_due(owed)
    assert feed.next_day
    is_daily = feed.window == "day"
    feed.next_start = start_of_day(schedule, feed.next_day, zone) if is_daily else start_after(schedule, now, zone)
    feed.save(update_fields=["next_day", "next_start"])


def _make_due(owed: Owed) -> None:
    feed = owed.feed
    delivery, _ = Delivery.objects.get_or_create(customer=feed.customer, feed=feed, date=owed.date, moment=owed.moment)
    delivery.due_at = owed.due_at
    delivery.save(update_fields=["due_at"])
    if not delivery.delivered_at:
        open_run(FEEDPORT, delivery, Purpose.SCHEDULED)
