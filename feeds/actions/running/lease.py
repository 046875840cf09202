"""Claiming runs. A worker renews its lease while it lives, and can record nothing without it."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, When
from django.utils import timezone

from feeds.actions.deliveries.status import lock_feed, move, refresh_status
from feeds.actions.running.pulse import pulsing
from feeds.actions.running.turns import IN_BACKGROUND, may_start_in_background, take_turn, too_busy_sources
from feeds.base.errors import Failure, Side
from feeds.models import Delivery, Purpose, Run, RunStatus, Stage

MAX_LOST_ATTEMPTS = 3
REST_AFTER_LOSSES = timedelta(minutes=10)
RECHECK_AFTER = timedelta(minutes=5)
SECONDS_BETWEEN_STEPS = 0.5
# A person is waiting for what was asked for. Days that are late already must not make others late too.
NEARLY_DUE, ASKED_FOR, STILL_IN_TIME, CATCHING_UP, BACKGROUND = range(5)
NEARLY = timedelta(hours=1)


class LeaseLost(Exception):
    """The run was cancelled, or given to another worker."""


def ready_runs() -> QuerySet[Run]:
    """The runs that a worker may take, most urgent first."""
    # One at a time for `all` and `changes` feeds and their lanes, whose deliveries must arrive in order.
    in_line = Q(feed=OuterRef("feed")) | (Q(feed__lane=OuterRef("feed__lane")) & ~Q(feed__lane=""))
    feed_is_busy = Exists(Run.objects.filter(in_line, status=RunStatus.RUNNING).exclude(delivery=None))
    is_nearly_due = Q(delivery__due_at__range=(timezone.now(), timezone.now() + NEARLY), delivery__settled_at=None)
    is_stopped = Q(feed__connection__stage=Stage.PAUSED, purpose=Purpose.SCHEDULED, writing_since=None)
    return (
        Run.objects.filter(status__in=[RunStatus.QUEUED, RunStatus.WAITING], next_attempt_at__lte=timezone.now())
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
    ready = ready_runs().filter(pk=run_id) if run_id else ready_runs()
    ready = ready.exclude(IN_BACKGROUND) if urgent_only else ready
    while candidate := ready.values_list("pk", "feed").first():
        with transaction.atomic():
            take_turn()
            lock_feed(candidate[1])
            if not (run := ready.filter(pk=candidate[0]).first()):
                continue
            in_background = not run_id and ready.filter(IN_BACKGROUND, pk=run.pk).exists()
            if in_background and not may_start_in_background():
                return None
            if run.generated_at or not too_busy_sources(run.version, in_background=in_background):
                return _start(run)
            ready = ready.exclude(version=run.version_id, generated_at=None)
    return None


def _start(run: Run) -> "Lease":
    run.status, run.step, run.attempts = RunStatus.RUNNING, "Starting", run.attempts + 1
    run.lease, run.lease_until = uuid.uuid4(), timezone.now() + settings.LEASE
    run.save()
    run.note("Started." if run.attempts == 1 else f"Started attempt {run.attempts}.")
    if run.delivery:
        refresh_status(run.delivery)
    return Lease(run)


def reclaim_lost_runs() -> None:
    lost = Run.objects.filter(status=RunStatus.RUNNING, lease_until__lt=timezone.now())
    for run_id, feed_id in lost.values_list("pk", "feed"):
        with transaction.atomic():
            lock_feed(feed_id)
            if run := lost.select_for_update().filter(pk=run_id).first():
                _reclaim(run)


def _reclaim(run: Run) -> None:
    run.lost_attempts += 1
    if run.writing_since:
        ask_for_recheck(run, RECHECK_AFTER)
    if run.lost_attempts < MAX_LOST_ATTEMPTS:
        move(run, RunStatus.QUEUED, "The worker was lost. Queued again.")
        return
    message = f"The worker was lost {run.lost_attempts} times during this run."
    failure = Failure(Side.FEEDPORT, message, "Check the workers' memory and logs.")
    is_partly_replaced = run.delivery and run.delivery.is_partly_replaced
    if (run.writing_since and not run.is_test) or run.is_in_doubt or (run.generated_at and is_partly_replaced):
        # The partner may have half of it, so it must finish, but without taking one worker after another.
        run.failed_attempts = max(run.failed_attempts, run.lost_attempts)
        run.next_attempt_at = timezone.now() + REST_AFTER_LOSSES
        move(run, RunStatus.WAITING, "The worker was lost again. Trying again in a few minutes.", failure)
    else:
        move(run, RunStatus.FAILED, "Failed.", failure)


def ask_for_recheck(run: Run, after: timedelta = timedelta()) -> None:
    """A lease does not fence a bucket: a worker that has lost it may still be writing."""
    Delivery.objects.filter(pk=run.delivery_id or 0).update(recheck_at=timezone.now() + after)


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
            self.run.refresh_from_db(fields=["lease_until", "step"])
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
