"""Asking for runs, and steering them."""

from datetime import date, timedelta

from django.db import transaction
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.deliveries.states import OPEN_TO_SUPERSEDE, lock_feed, locked_feed, move
from feeds.actions.deliveries.status import refresh_status
from feeds.actions.wake import wake_workers
from feeds.base.errors import Refused
from feeds.models import Connection, Delivery, DeliveryStatus, Feed, Purpose, Run, RunStatus, Stage
from feeds.models.runs import UNFINISHED

EARLIEST_DAY = date(1970, 1, 1)


@transaction.atomic
def export(
    actor: Actor,
    feed: Feed,
    day: date | None = None,
    *,
    release: bool = False,
    backfill: bool = False,
    only_once: bool = False,
) -> Run:
    """Deliver a day, yesterday by default, or the present state of an `all` or `changes` feed.

    With `only_once`, a day that has been delivered live is not corrected: this gives the run that delivered it.
    """
    feed = lock_for_run(actor, feed, Right.CONFIGURE if release else Right.EXPORT)
    day = check_day(feed, day)
    if feed.window == "day":
        delivery, _ = Delivery.objects.get_or_create(customer=feed.customer, feed=feed, date=day, moment=None)
        if only_once and delivery.delivered_at and delivery.delivered_run:
            return delivery.delivered_run
    elif (last := feed.deliveries.order_by("moment").last()) and not _is_settled(last):
        delivery = last
    else:
        delivery = Delivery.objects.create(customer=feed.customer, feed=feed, date=day, moment=timezone.now())
    return _ask(actor, delivery, Purpose.BACKFILL if backfill else Purpose.EXPORT, release=release)


@transaction.atomic
def re_export(actor: Actor, delivery: Delivery) -> Run:
    """Read the source again and correct the delivery. Asking twice makes one run."""
    lock_for_run(actor, delivery.feed, Right.EXPORT)
    delivery.refresh_from_db()
    refuse_if_overtaken(delivery)
    return _ask(actor, delivery, Purpose.RE_EXPORT)


@transaction.atomic
def dry_run(actor: Actor, feed: Feed, day: date | None = None) -> Run:
    """Generate and validate with the latest version. Nothing leaves."""
    feed = lock_for_run(actor, feed, Right.CONFIGURE)
    return _open_dry_run(actor, feed, version=feed.latest, date=check_day(feed, day), compared_with=None)


@transaction.atomic
def preview_re_export(actor: Actor, delivery: Delivery) -> Run:
    """A dry run that tells what the partner would see change."""
    feed = lock_for_run(actor, delivery.feed, Right.EXPORT)
    refuse_if_overtaken(delivery)
    if not delivery.delivered_run:
        raise Refused("This has not been delivered, so there is nothing to compare with.")
    return _open_dry_run(actor, feed, version=feed.version, date=delivery.date, compared_with=delivery.delivered_run)


def day_with_records(feed: Feed) -> date | None:
    """The day on which a dry run is most likely to prove something."""
    latest = feed.deliveries.filter(delivered_run__records__gt=0).order_by("-date").first()
    return latest.date if latest and feed.window == "day" else None


@transaction.atomic
def retry(actor: Actor, run: Run) -> None:
    """Try a run again now. Files that it has archived are sent as they are, under the same names."""
    _lock_latest(actor, run, Right.EXPORT)
    if run.status not in (RunStatus.FAILED, RunStatus.WAITING):
        raise Refused(f"This run is {run.status}, so there is nothing to try again.")
    _queue_again(actor, run, "retried", failed_attempts=0, lost_attempts=0)


@transaction.atomic
def release(actor: Actor, run: Run) -> None:
    _lock_latest(actor, run, Right.CONFIGURE)
    if run.status != RunStatus.HELD:
        raise Refused(f"This run is {run.status}, not held.")
    _queue_again(actor, run, "released", released_by=actor.name)


@transaction.atomic
def cancel(actor: Actor, run: Run) -> None:
    actor.require(Right.EXPORT, run.customer)
    lock_feed(run.feed_id)
    run.refresh_from_db()
    if not run.can_be_cancelled:
        has_begun = "This run has begun to change the partner's files, and must finish."
        raise Refused(has_begun if run.is_unfinished else f"This run is {run.status} already.")
    if run.is_in_doubt:  # this lets the lane move on without knowing, which is staff's decision
        actor.require(Right.CONFIGURE, run.customer)
    move(run, RunStatus.CANCELLED, f"Cancelled by {actor.name}.")
    audit(actor, "cancelled", f"{run} of {run.feed}", run.customer)


def open_run(actor: Actor, delivery: Delivery, purpose: Purpose) -> Run:
    """The run that will make a delivery: the one under way, or a new one. Call it with the feed locked."""
    feed, current = delivery.feed, delivery.latest_run
    if not feed.version:
        raise Refused(f"{feed} is new on a live connection, and starts once a dry run of it passes.")
    is_test = not feed.connection.has_gone_live
    if current and current.is_unfinished:
        is_outdated = current.version != feed.version or current.is_test != is_test
        if current.status == RunStatus.RUNNING or (current.status == RunStatus.QUEUED and not is_outdated):
            return current
        if current.is_in_doubt or (delivery.is_partly_replaced and not is_outdated):  # only it can end what it began
            _queue_again(actor, current, "retried")
            return current
    if current and current.status in OPEN_TO_SUPERSEDE:
        move(current, RunStatus.SUPERSEDED, "Superseded by a newer run.")
    run = Run.objects.create(
        customer=feed.customer,
        feed=feed,
        delivery=delivery,
        version=feed.version,
        date=delivery.date,
        purpose=Purpose.RE_EXPORT if purpose == Purpose.EXPORT and delivery.delivered_run_id else purpose,
        is_test=is_test,
        asked_by=actor.name,
    )
    run.note(f"{run.title} asked for by {actor.name}.")
    refresh_status(delivery, latest_run=run)
    wake_workers()
    return run


def _ask(actor: Actor, delivery: Delivery, purpose: Purpose, *, release: bool = False) -> Run:
    known = delivery.latest_run_id
    run = open_run(actor, delivery, purpose)
    if release and run.status == RunStatus.QUEUED:
        run.change(released_by=actor.name)
    if run.pk != known:
        audit(
            actor,
            f"asked for {run} ({run.title.lower()}{', released' if release else ''}) of",
            delivery,
            run.customer,
        )
        Connection.objects.filter(pk=delivery.feed.connection_id, stage=Stage.DRAFT).update(stage=Stage.TESTING)
    return run


def _open_dry_run(actor: Actor, feed: Feed, **which: object) -> Run:
    run = feed.runs.filter(**which, purpose=Purpose.DRY, status__in=UNFINISHED).first()
    if not run:
        run = feed.runs.create(**which, customer=feed.customer, purpose=Purpose.DRY, asked_by=actor.name)
        run.note(f"Dry run asked for by {actor.name}.")
    wake_workers()
    return run


def _queue_again(actor: Actor, run: Run, verb: str, **changes: object) -> None:
    move(
        run, RunStatus.QUEUED, f"{verb.capitalize()} by {actor.name}.", None, next_attempt_at=timezone.now(), **changes
    )
    audit(actor, verb, f"{run} of {run.feed}", run.customer)
    wake_workers()


def lock_for_run(actor: Actor, feed: Feed, right: Right) -> Feed:
    """The gate before every run that is asked for. Until a connection is live, only staff may: its runs are tests."""
    actor.require(right if feed.connection.has_gone_live else Right.CONFIGURE, feed.customer)
    feed = locked_feed(feed.pk)
    feed.refuse_if_retired()
    return feed


def _lock_latest(actor: Actor, run: Run, right: Right) -> None:
    feed = lock_for_run(actor, run.feed, right)
    run.refresh_from_db()
    if run.delivery:
        if run.delivery.latest_run != run or (run.is_test and feed.connection.has_gone_live):
            raise Refused("A newer run has taken this one's place, or the connection has gone live since.")
        refuse_if_overtaken(run.delivery)


def refuse_if_overtaken(delivery: Delivery) -> None:
    if (
        delivery.moment
        and delivery.feed.deliveries.filter(moment__gt=delivery.moment).exclude(delivered_run=None).exists()
    ):
        raise Refused("A later export of this feed has been delivered.", "Re-export that one.")


def _is_settled(delivery: Delivery) -> bool:
    made = (DeliveryStatus.DELIVERED, DeliveryStatus.WITH_REJECTS, DeliveryStatus.READY, DeliveryStatus.COLLECTED)
    return delivery.status in (*made, DeliveryStatus.SKIPPED)


def check_day(feed: Feed, day: date | None) -> date:
    today = feed.customer.today()
    if feed.window != "day":
        if day:
            raise Refused(f"{feed} has the window `{feed.window}`, so it takes no date.")
        return today
    if day and day >= today:
        raise Refused(
            f"{day} has not ended in {feed.customer.timezone}.",
            f"Choose {today - timedelta(days=1)} or earlier.",
        )
    if day and day < EARLIEST_DAY:
        raise Refused(f"{day} is before {EARLIEST_DAY}.", "Check the year.")
    return day or today - timedelta(days=1)
