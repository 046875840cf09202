"""Finds the finished file that answers a request, and has it made if there is none yet."""

import threading
import time
from collections.abc import Callable
from datetime import date, timedelta

from django.utils import timezone

from feeds.actions.actor import Actor
from feeds.actions.deliveries import runs
from feeds.actions.pull.days import days_back, too_early
from feeds.base.errors import Refused
from feeds.models import Delivery, Feed, File, Run, RunStatus, Stage
from feeds.models.runs import UNDER_WAY, UNFINISHED

SECONDS_TO_WAIT = 20
SECONDS_BETWEEN_LOOKS = 0.1
SOON, LATER = 60, 900
MAX_UNFINISHED_RUNS = 10
_waiting_places = threading.BoundedSemaphore(4)  # of a web process's threads, so that pages still get theirs


class NotServed(Exception):
    """`reason` is for the partner too, so it never quotes the customer's data."""

    def __init__(self, status: int, reason: str, *, retry_after: int | None = None, run: Run | None = None) -> None:
        super().__init__(reason)
        self.status, self.reason, self.retry_after, self.run = status, reason, retry_after, run


def find_file(actor: Actor, feed: Feed, asked: date | None) -> File:
    if feed.connection.stage == Stage.PAUSED:
        raise NotServed(503, "The connection is paused.", retry_after=LATER)
    if feed.window != "day":
        return _find(actor, feed, None, lambda: _snapshot(feed))
    if not asked:
        # A request with no date is for everything, and its answer would take the place of the whole table.
        raise NotServed(400, "This feed has a file for each day, and no date was asked for. Add ?date=YYYYMMDD.")
    day = asked - timedelta(days=days_back(feed))
    # A day that has been made ahead of the schedule was said to be ready.
    if (early := too_early(feed, asked, timezone.now())) and not _of_day(feed, day):
        raise NotServed(503, early.explanation, retry_after=LATER)
    return _find(actor, feed, day, lambda: _of_day(feed, day))


def _of_day(feed: Feed, day: date) -> File | None:
    return _servable(feed, feed.deliveries.filter(date=day).first())


def _snapshot(feed: Feed) -> File | None:
    delivery = feed.deliveries.exclude(delivered_run=None).order_by("moment").last()
    # Nothing runs on a schedule before go-live, so nothing else would renew it.
    is_stale = delivery and not feed.connection.has_gone_live and delivery.date < feed.customer.today()
    return None if is_stale else _servable(feed, delivery)


def _servable(feed: Feed, delivery: Delivery | None) -> File | None:
    if not delivery or not delivery.delivered_run_id:
        return None
    files = File.objects.filter(result__run=delivery.delivered_run_id).exclude(archive_path="")
    if feed.connection.has_gone_live:
        files = files.filter(result__run__is_test=False)
    else:  # the partner is to test the present settings
        files = files.filter(result__run__version=feed.version_id)
    return files.select_related("result__run__delivery").first()


def _find(actor: Actor, feed: Feed, day: date | None, look: Callable[[], File | None]) -> File:
    if file := look():
        return file
    run = _run_for(actor, feed, day)
    _wait_for(run)
    if file := look():
        return file
    if run.status == RunStatus.SKIPPED:
        raise NotServed(404, "There are no records, and the feed is set to skip what is empty.", run=run)
    if run.status == RunStatus.HELD:
        raise NotServed(503, "The file is held for a person to look at.", retry_after=LATER, run=run)
    if run.status in UNDER_WAY:
        raise NotServed(503, "The file is still being made.", retry_after=SOON, run=run)
    raise NotServed(503, "The file could not be made.", retry_after=LATER, run=run)


def _run_for(actor: Actor, feed: Feed, day: date | None) -> Run:
    """Asking again and again starts no more runs, and takes no decision away from a person."""
    today = feed.customer.today()
    last = feed.runs.filter(date=day or today, version=feed.version_id, is_test=not feed.connection.has_gone_live)
    if run := last.exclude(delivery=None).order_by("pk").last():
        is_recent = run.finished_at and run.finished_at > timezone.now() - timedelta(seconds=LATER)
        is_over = run.status in (RunStatus.DELIVERED, RunStatus.SUPERSEDED)
        if run.is_unfinished or run.status == RunStatus.HELD or (is_recent and not is_over):
            return run
    if feed.runs.filter(status__in=UNFINISHED).count() >= MAX_UNFINISHED_RUNS:
        raise NotServed(503, "Other days are being made first.", retry_after=SOON)
    try:
        return runs.export(actor, feed, day, backfill=day is not None and (today - day).days > days_back(feed) + 1)
    except Refused as error:
        raise NotServed(503, error.message, retry_after=LATER) from error


def _wait_for(run: Run) -> None:
    if not _waiting_places.acquire(blocking=False):
        return
    try:
        end = time.monotonic() + SECONDS_TO_WAIT
        while run.status in UNDER_WAY and time.monotonic() < end:
            time.sleep(SECONDS_BETWEEN_LOOKS)
            run.refresh_from_db(fields=["status"])
    finally:
        _waiting_places.release()
