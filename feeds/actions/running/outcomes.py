"""Records how an attempt ended. Call these while holding the lease."""

from datetime import datetime, timedelta

from django.db.models import Count, F, Q
from django.utils import timezone

from feeds.actions.alerts.raising import FAILURES_BEFORE_ALERT, notify
from feeds.actions.configuring.versions import take_over
from feeds.actions.deliveries.status import move, supersede_earlier_moments
from feeds.base.errors import Failure, SourceNotReady
from feeds.models import AlertKind, Delivery, Feed, File, Purpose, Run, RunStatus

MAX_FAILED_ATTEMPTS = 340  # a week, so that an outage mends itself
MAX_WHEN_FOLLOWED = 10  # once a later `all` or `changes` delivery is there to try in its place
FIRST_BACKOFF = timedelta(seconds=30)
LONGEST_BACKOFF = timedelta(minutes=30)
SOURCE_POLL = timedelta(minutes=5)


def record_delivered(run: Run) -> None:
    delivery = run.fresh_delivery()
    delivery.delivered_run, delivery.is_partly_replaced, delivery.collected_at = run, False, None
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
    delivery.save(
        update_fields=[
            "delivered_run",
            "is_partly_replaced",
            "collected_at",
            "delivered_at",
            "change",
            "oddity",
            "damage",
        ]
    )
    run.is_in_doubt = False
    count = File.objects.filter(result__run=run).count()
    verb = "Ready to be collected:" if run.feed.is_pulled else "Delivered"
    move(run, RunStatus.DELIVERED, f"{verb} {run.records:,} records in {count} file{'s' * (count != 1)}.")
    if delivery.moment:
        supersede_earlier_moments(delivery)
        if not run.is_test and run.purpose != Purpose.RESEND:
            Feed.objects.filter(pk=run.feed_id).update(watermark=run.started_at)


def record_skipped(run: Run) -> None:
    move(run, RunStatus.SKIPPED, "There are no records, so nothing was sent.")
    Delivery.objects.filter(pk=run.delivery_id or 0).update(change="")
    if run.delivery and run.changes_since:  # nothing has changed, so nothing earlier is owed either
        supersede_earlier_moments(run.delivery)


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
    run.failed_attempts += 1
    half_sent = _half_sent(run)
    if half_sent:
        failure = Failure(
            failure.side,
            f"{failure.message} {half_sent}",
            failure.fix,
            retry=failure.retry,
            retry_after=failure.retry_after,
        )
    if again_at := _next_attempt(run, failure, is_half_sent=bool(half_sent)):
        if not failure.retry:  # it needs a person, who should hear now
            run.failed_attempts = max(run.failed_attempts, FAILURES_BEFORE_ALERT)
        run.next_attempt_at = again_at
        local = again_at.astimezone(run.customer.zone)
        move(
            run,
            RunStatus.WAITING,
            f"Stopped on the {failure.side} side. Trying again at {local:%H:%M %Z}.",
            failure,
        )
    else:
        move(run, RunStatus.FAILED, "Failed.", failure)


def _half_sent(run: Run) -> str:
    """A partner can take some of a document's parts for all of them."""
    counted = run.results.annotate(parts=Count("files"), sent=Count("files", filter=~Q(files__verified="")))
    half = counted.filter(sent__gt=0, sent__lt=F("parts")).first()
    return f"Only {half.sent} of the {half.parts} parts of {half.type} have arrived." if half else ""


def _next_attempt(run: Run, failure: Failure, *, is_half_sent: bool) -> datetime | None:
    now, delivery = timezone.now(), Delivery.objects.filter(pk=run.delivery_id or 0).first()
    backoff: timedelta = min(FIRST_BACKOFF * 2 ** min(run.failed_attempts - 1, 20), LONGEST_BACKOFF)
    backoff = max(backoff, failure.retry_after or backoff)
    is_half_replaced = delivery and delivery.is_partly_replaced and run.generated_at
    if run.is_in_doubt or is_half_replaced or (is_half_sent and not run.is_test):
        return now + (backoff if failure.retry else LONGEST_BACKOFF)
    # Someone is watching a dry run or a test, and wants to hear at once.
    if not delivery or run.is_test or not failure.retry:
        return None
    if isinstance(failure, SourceNotReady):
        run.failed_attempts -= 1
        return min(now + SOURCE_POLL, delivery.due_at) if delivery.due_at and now < delivery.due_at else None
    is_followed = delivery.moment and run.feed.deliveries.filter(moment__gt=delivery.moment).exists()
    return now + backoff if run.failed_attempts < (MAX_WHEN_FOLLOWED if is_followed else MAX_FAILED_ATTEMPTS) else None
