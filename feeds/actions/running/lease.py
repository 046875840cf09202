"""Claiming runs. A worker renews its lease while it lives, and can record nothing without it."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, When
from django.utils import timezone

from feeds.actions.deliveries.states import lock_feed, locked_feed, move
from feeds.actions.running.outcomes import record_lost
from feeds.actions.running.pulse import pulsing
from feeds.actions.running.turns import IN_BACKGROUND, may_start_in_background, take_turn, too_busy_sources
from feeds.models import Feed, Purpose, Run, RunStatus, Stage

SECONDS_BETWEEN_STEPS = 0.5
# A person is waiting for what was asked for. Days that are late already must not make others late too.
NEARLY_DUE, ASKED_FOR, STILL_IN_TIME, CATCHING_UP, BACKGROUND = range(5)
NEARLY = timedelta(hours=1)


class LeaseLost(Exception):
    """The run was cancelled, or given to another worker."""


def _due_runs() -> QuerySet[Run]:
    return Run.objects.filter(status__in=[RunStatus.QUEUED, RunStatus.WAITING], next_attempt_at__lte=timezone.now())


def ready_runs() -> QuerySet[Run]:
    """The runs that a worker may take, most urgent first."""
    # One at a time for `all` and `changes` feeds and their lanes, whose deliveries must arrive in order.
    in_line = Q(feed=OuterRef("feed")) | (Q(feed__lane=OuterRef("feed__lane")) & ~Q(feed__lane=""))
    feed_is_busy = Exists(Run.objects.filter(in_line, status=RunStatus.RUNNING).exclude(delivery=None))
    is_nearly_due = Q(delivery__due_at__range=(timezone.now(), timezone.now() + NEARLY), delivery__settled_at=None)
    is_stopped = Q(feed__connection__stage=Stage.PAUSED, purpose=Purpose.SCHEDULED, writing_since=None)
    return (
        _due_runs()
        .filter(Q(delivery__moment=None) | ~feed_is_busy)
        .exclude(is_stopped)
        .annotate(
            urgency=Case(
                When(IN_BACKGROUND, then=BACKGROUND),
                When(is_nearly_due, then=NEARLY_DUE),
                When(~Q(purpose=Purpose.SCHEDULED), then=ASKED_FOR),
                When(delivery__due_at__gt=timezone.now(), then=STILL_IN_TIME),
                default=CATCHING_UP,
            )
        )
        .order_by("urgency", F("delivery__due_at").asc(nulls_first=True), "pk")
    )


def claim(run_id: int | None = None, *, urgent_only: bool = False) -> "Lease | None":
    """Take the most urgent run that has room, or one run in particular, which takes up no worker."""
    if not _due_runs().exists():  # much less work than ranking them
        return None
    ready = ready_runs().filter(pk=run_id) if run_id else ready_runs()
    while candidate := ready.values_list("pk", "feed", "urgency").first():  # type: ignore[misc]
        pk, feed_id, urgency = candidate
        in_background = not run_id and urgency == BACKGROUND
        if in_background and urgent_only:
            return None
        with transaction.atomic():
            take_turn()
            feed = locked_feed(feed_id)
            if not (run := ready.filter(pk=pk).first()):
                continue
            if in_background and not may_start_in_background():
                return None
            if run.generated_at or not too_busy_sources(run.version, in_background=in_background):
                return _start(run, feed)
            ready = ready.exclude(version=run.version_id, generated_at=None)
    return None


def _start(run: Run, feed: Feed) -> "Lease":
    # One copy of each, or the attempt would load them again along every path.
    run.feed = run.version.feed = feed
    run.customer = run.version.customer = feed.connection.customer = feed.customer
    move(run, RunStatus.RUNNING, f"Started attempt {run.attempts + 1}." if run.attempts else "Started.")
    return Lease(run)


def reclaim_lost_runs() -> None:
    lost = Run.objects.filter(status=RunStatus.RUNNING, lease_until__lt=timezone.now())
    for run_id, feed_id in lost.values_list("pk", "feed"):
        with transaction.atomic():
            lock_feed(feed_id)
            if run := lost.select_for_update().filter(pk=run_id).first():
                record_lost(run)


class Lease:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.token = run.lease
        self.watch: Callable[[str], None] | None = None
        self._last_step = 0.0

    def renew(self, **changes: object) -> None:
        ours = Run.objects.filter(pk=self.run.pk, lease=self.token)
        if not ours.update(lease_until=timezone.now() + settings.LEASE, **changes):
            raise LeaseLost

    @contextmanager
    def holding(self) -> Iterator[Run]:
        """A transaction in which the run is certain to be ours."""
        with transaction.atomic():
            lock_feed(self.run.feed_id)
            self.renew()
            self.run.status = RunStatus.RUNNING  # a move that was rolled back may have left another in memory
            yield self.run

    def show(self, step: str, *, always: bool = False) -> None:
        """Tell whoever is watching what the run is doing."""
        if self.watch:
            self.watch(step)
        if always or time.monotonic() - self._last_step > SECONDS_BETWEEN_STEPS:
            self._last_step = time.monotonic()
            self.renew(step=step[:200])

    def kept_alive(self) -> AbstractContextManager[None]:
        return pulsing(self._renew_if_ours)

    def _renew_if_ours(self) -> None:
        with suppress(LeaseLost):
            self.renew()
