"""When to look at a day's source again: often while it is awaited or fresh, and less often as it ages."""

from datetime import datetime, timedelta

from django.utils import timezone

from feeds.base.errors import Side
from feeds.models import Delivery, Purpose, Run, RunStatus

AWAITED = (timedelta(minutes=15), timedelta(days=1))  # the shortest and the longest wait
DELIVERED = (timedelta(hours=12), timedelta(days=7))
MENDS_ITSELF_FOR = timedelta(days=35)


def is_awaited(run: Run) -> bool:
    """Whether other rows in the source could be all that this run lacks."""
    return run.status == RunStatus.HELD or (run.status == RunStatus.FAILED and run.side == Side.SOURCE)


def next_look(delivery: Delivery, run: Run) -> datetime | None:
    """`run` is the one that gives the delivery its status."""
    if delivery.moment or run.is_test or not run.finished_at:
        return None
    now = timezone.now()
    if is_awaited(run):
        age = now - (delivery.due_at if delivery.due_at and not delivery.settled_at else run.created_at)
        is_given_up = run.status == RunStatus.FAILED and age > MENDS_ITSELF_FOR
        return None if is_given_up else now + _within(AWAITED, age / 8)
    if run.status not in (RunStatus.DELIVERED, RunStatus.SKIPPED):
        return None
    period, since = timedelta(days=delivery.feed.schedule.look_back_days), delivery.settled_at or run.finished_at
    if now >= since + period or (run.purpose == Purpose.BACKFILL and delivery.date < since.date() - period):
        return None  # a backfill of years would otherwise read them all nine times over
    return min(now + _within(DELIVERED, now - since), since + period)


def _within(limits: tuple[timedelta, timedelta], wait: timedelta) -> timedelta:
    return min(max(wait, limits[0]), limits[1])
