"""Records how an attempt ended. Call these while holding the lease."""

from datetime import datetime, timedelta

from django.utils import timezone

from feeds.actions.alerts.raising import notify
from feeds.actions.status import move, supersede_earlier_moments
from feeds.actions.versions import take_over
from feeds.base.errors import Failure, SourceNotReady
from feeds.models import AlertKind, Delivery, Feed, File, Purpose, Run, RunStatus

MAX_FAILED_ATTEMPTS = 10
FIRST_BACKOFF = timedelta(seconds=30)
LONGEST_BACKOFF = timedelta(minutes=30)
SOURCE_POLL = timedelta(minutes=5)


def record_delivered(run: Run) -> None:
    delivery = Delivery.objects.get(pk=run.delivery_id or 0)
    delivery.delivered_run, delivery.is_partly_replaced, delivery.collected_at = run, False, None
    if not run.is_test:
        delivery.delivered_at = delivery.delivered_at or timezone.now()
    if run.purpose != Purpose.RESTORE:
        # A backfill's oddities are history, and whoever released a run has seen its own.
        is_news = run.purpose != Purpose.BACKFILL and not (run.is_test or run.released_by or delivery.oddity)
        if run.oddity and is_news:
            notify(delivery, AlertKind.ODD, f"It was delivered, but looks unusual: {run.oddity}")
        delivery.change, delivery.oddity = "", run.oddity
    delivery.damage = ""
    delivery.save()
    run.is_in_doubt = False
    count = File.objects.filter(result__run=run).count()
    verb = "Ready to be collected:" if run.feed.is_pulled else "Delivered"
    move(run, RunStatus.DELIVERED, f"{verb} {run.records:,} records in {count} file{'s' * (count != 1)}.")
    if delivery.moment:
        supersede_earlier_moments(delivery)
        if not run.is_test and run.purpose != Purpose.RESTORE:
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
    if again_at := _next_attempt(run, failure):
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


def _next_attempt(run: Run, failure: Failure) -> datetime | None:
    now, delivery = timezone.now(), Delivery.objects.filter(pk=run.delivery_id or 0).first()
    backoff: timedelta = min(FIRST_BACKOFF * 2 ** min(run.failed_attempts - 1, 20), LONGEST_BACKOFF)
    backoff = max(backoff, failure.retry_after or backoff)
    if run.is_in_doubt or (delivery and delivery.is_partly_replaced and run.generated_at):
        return now + (backoff if failure.retry else LONGEST_BACKOFF)
    # Someone is watching a dry run or a test, and wants to hear at once.
    if not delivery or run.is_test or not failure.retry:
        return None
    if isinstance(failure, SourceNotReady):
        run.failed_attempts -= 1
        return min(now + SOURCE_POLL, delivery.due_at) if delivery.due_at and now < delivery.due_at else None
    return now + backoff if run.failed_attempts < MAX_FAILED_ATTEMPTS else None
