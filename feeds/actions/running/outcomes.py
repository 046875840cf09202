"""Records how an attempt ended. Call these with the feed locked."""

from datetime import datetime, timedelta

from django.db.models import Count, F, Q
from django.utils import timezone

from feeds.actions.alerts.raising import FAILURES_BEFORE_ALERT, notify
from feeds.actions.configuring.versions import take_over
from feeds.actions.deliveries.states import move, must_finish, supersede_earlier_moments
from feeds.base.errors import Failure, FeedportError, Side, SourceNotReady
from feeds.models import AlertKind, Delivery, Feed, File, Purpose, Run, RunStatus

MAX_FAILED_ATTEMPTS = 340  # a week, so that an outage mends itself
MAX_WHEN_FOLLOWED = 10  # once a later `all` or `changes` delivery is there to try in its place
FIRST_BACKOFF = timedelta(seconds=30)
LONGEST_BACKOFF = timedelta(minutes=30)
SOURCE_POLL = timedelta(minutes=5)
MAX_LOST_ATTEMPTS = 3
REST_AFTER_LOSSES = timedelta(minutes=10)
RECHECK_AFTER = timedelta(minutes=5)


def record_delivered(run: Run) -> None:
    count = File.objects.filter(result__run=run).count()
    verb = "Ready to be collected:" if run.feed.is_pulled else "Delivered"
    move(run, RunStatus.DELIVERED, f"{verb} {run.records:,} records in {count} file{'s' * (count != 1)}.")
    delivery = run.delivery
    assert delivery
    if not run.is_test:
        delivery.delivered_at = delivery.delivered_at or timezone.now()
    if run.purpose != Purpose.RESEND:
        # A backfill's oddities are history, and whoever released a run has seen its own.
        is_news = run.purpose != Purpose.BACKFILL and not (run.is_test or run.released_by or delivery.oddity)
        if run.oddity and is_news:
            notify(delivery, AlertKind.ODD, f"It was delivered, but looks unusual: {run.oddity}")
        delivery.change, delivery.oddity = "", run.oddity
    delivery.damage = ""
    # Not the times of checks and looks, which others set without the feed's lock.
    delivery.save(update_fields=["delivered_at", "change", "oddity", "damage"])
    if delivery.moment:
        supersede_earlier_moments(delivery)
        if not run.is_test and run.purpose != Purpose.RESEND:
            Feed.objects.filter(pk=run.feed_id).update(watermark=run.started_at)


def record_skipped(run: Run) -> None:
    move(run, RunStatus.SKIPPED, "There are no records, so nothing was sent.")
    Delivery.objects.filter(pk=run.delivery_id or 0).update(change="")
    if run.delivery and run.changes_since:  # nothing has changed, so nothing earlier is owed either
        supersede_earlier_moments(run.delivery)


def record_held(run: Run, why: FeedportError) -> None:
    move(run, RunStatus.HELD, "Held for a person to look at.", why)


def record_valid(run: Run) -> None:
    move(run, RunStatus.VALID, "Valid. Nothing was sent.")
    feed = Feed.objects.get(pk=run.feed_id)
    if feed.latest == run.version != feed.version:
        if run.records:
            take_over(feed)
            run.note(f"The feed now runs on {run.version}.")
        else:
            run.note(f"With no records this proves nothing, so {run.version} has not taken over.")


def record_failure(run: Run, failure: Failure) -> None:
    if half_sent := _half_sent(run):
        message = f"{failure.message} {half_sent}"
        failure = Failure(failure.side, message, failure.fix, retry=failure.retry, retry_after=failure.retry_after)
    delivery, failures = run.fresh_delivery() if run.delivery_id else None, run.failed_attempts + 1
    again_at: datetime | None
    if must_finish(run, delivery, may_be_half_sent=bool(half_sent)):
        again_at = timezone.now() + (_backoff(failure, failures) if failure.retry else LONGEST_BACKOFF)
        if not failure.retry:  # it needs a person, who should hear now
            failures = max(failures, FAILURES_BEFORE_ALERT)
    elif not delivery or run.is_test or not failure.retry:  # someone watches a dry run or a test, and wants to hear
        again_at = None
    elif isinstance(failure, SourceNotReady):
        again_at, failures = _next_poll(delivery), run.failed_attempts
    else:
        again_at = timezone.now() + _backoff(failure, failures) if failures < _patience(delivery) else None
    if again_at:
        note = f"Stopped on the {failure.side} side. Trying again at {again_at.astimezone(run.customer.zone):%H:%M %Z}."
        move(run, RunStatus.WAITING, note, failure, failed_attempts=failures, next_attempt_at=again_at)
    else:
        move(run, RunStatus.FAILED, "Failed.", failure, failed_attempts=failures)


def record_lost(run: Run) -> None:
    """Its worker has stopped renewing the lease."""
    losses = run.lost_attempts + 1
    ask_for_recheck(run, RECHECK_AFTER)
    message = f"The worker was lost {losses} times during this run."
    failure = Failure(Side.FEEDPORT, message, "Check the workers' memory and logs.")
    if losses < MAX_LOST_ATTEMPTS:
        move(run, RunStatus.QUEUED, "The worker was lost. Queued again.", lost_attempts=losses)
    elif must_finish(run, run.delivery, may_be_half_sent=bool(run.writing_since)):
        move(
            run,
            RunStatus.WAITING,
            "The worker was lost again. Trying again in a few minutes.",
            failure,
            lost_attempts=losses,
            failed_attempts=max(run.failed_attempts, losses),
            next_attempt_at=timezone.now() + REST_AFTER_LOSSES,  # or it would take one worker after another
        )
    else:
        move(run, RunStatus.FAILED, "Failed.", failure, lost_attempts=losses)


def ask_for_recheck(run: Run, after: timedelta = timedelta()) -> None:
    """A lease does not fence a bucket: a worker that has lost it may still be writing. This needs no lock."""
    if run.writing_since:
        Delivery.objects.filter(pk=run.delivery_id or 0).update(recheck_at=timezone.now() + after)


def _half_sent(run: Run) -> str:
    """A partner can take some of a document's parts for all of them."""
    counted = run.results.annotate(parts=Count("files"), sent=Count("files", filter=~Q(files__verified="")))
    half = counted.filter(sent__gt=0, sent__lt=F("parts")).first()
    return f"Only {half.sent} of the {half.parts} parts of {half.type} have arrived." if half else ""


def _backoff(failure: Failure, failures: int) -> timedelta:
    backoff: timedelta = min(FIRST_BACKOFF * 2 ** min(failures - 1, 20), LONGEST_BACKOFF)
    return max(backoff, failure.retry_after or backoff)


def _next_poll(delivery: Delivery) -> datetime | None:
    """A source that has not arrived is waited for until the deadline."""
    now = timezone.now()
    return min(now + SOURCE_POLL, delivery.due_at) if delivery.due_at and now < delivery.due_at else None


def _patience(delivery: Delivery) -> int:
    is_followed = delivery.moment and delivery.feed.deliveries.filter(moment__gt=delivery.moment).exists()
    return MAX_WHEN_FOLLOWED if is_followed else MAX_FAILED_ATTEMPTS
