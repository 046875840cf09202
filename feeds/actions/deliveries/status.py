"""How runs end, and what that makes of their delivery. Call these with the feed locked."""

from django.utils import timezone

from feeds.actions.scheduling.look_times import next_look
from feeds.base.errors import Failure, FeedportError
from feeds.models import Delivery, DeliveryStatus, Feed, Run, RunStatus

OPEN_TO_SUPERSEDE = (RunStatus.QUEUED, RunStatus.WAITING, RunStatus.HELD)
STATUS_BY_RUN: dict[str, DeliveryStatus] = {
    RunStatus.QUEUED: DeliveryStatus.PENDING,
    RunStatus.RUNNING: DeliveryStatus.PENDING,
    RunStatus.WAITING: DeliveryStatus.RETRYING,
    RunStatus.HELD: DeliveryStatus.HELD,
    RunStatus.DELIVERED: DeliveryStatus.DELIVERED,
    RunStatus.SKIPPED: DeliveryStatus.SKIPPED,
    RunStatus.FAILED: DeliveryStatus.FAILED,
    RunStatus.CANCELLED: DeliveryStatus.CANCELLED,
    RunStatus.SUPERSEDED: DeliveryStatus.SUPERSEDED,
}


def lock_feed(feed_id: int) -> Feed:
    """Every change to a feed's runs and deliveries takes this lock first, so they take turns."""
    return Feed.objects.select_for_update(no_key=True).get(pk=feed_id)


def move(run: Run, status: RunStatus, note: str, why: FeedportError | None = None) -> None:
    """Save a run in a status other than running."""
    run.status, run.step, run.lease, run.lease_until = status, "", None, None
    run.finished_at = None if run.is_unfinished else timezone.now()
    if status not in (RunStatus.CANCELLED, RunStatus.SUPERSEDED):
        # A message can quote data, and PostgreSQL's text holds no NUL.
        run.message, run.fix = (why.message.replace("\0", "\\0"), why.fix.replace("\0", "\\0")) if why else ("", "")
        run.side = why.side if isinstance(why, Failure) else ""
    run.save()
    run.note(note)
    if run.delivery_id:
        refresh_status(run.fresh_delivery())


def deciding_run(delivery: Delivery) -> Run:
    """The latest run, unless that came to nothing and the partner has an earlier one."""
    run = delivery.latest_run
    assert run
    if run.status in (RunStatus.CANCELLED, RunStatus.SUPERSEDED, RunStatus.SKIPPED):
        return delivery.delivered_run or run
    return run


def refresh_status(delivery: Delivery) -> None:
    run = deciding_run(delivery)
    if delivery.is_partly_replaced:
        delivery.status = DeliveryStatus.PARTLY_REPLACED
    elif run.status == RunStatus.DELIVERED and delivery.feed.is_pulled and not delivery.collected_at:
        delivery.status = DeliveryStatus.READY
    elif run.status == RunStatus.DELIVERED and run.rejected_records:
        delivery.status = DeliveryStatus.WITH_REJECTS
    elif run.status == RunStatus.DELIVERED and delivery.collected_at:
        delivery.status = DeliveryStatus.COLLECTED
    else:
        delivery.status = STATUS_BY_RUN[run.status]
    is_done = run.status in (RunStatus.DELIVERED, RunStatus.SKIPPED) and delivery.status != DeliveryStatus.READY
    if is_done and not run.is_test and not delivery.settled_at:
        delivery.settled_at = delivery.collected_at or run.finished_at
    delivery.look_at = next_look(delivery, run)
    delivery.save(update_fields=["status", "settled_at", "look_at"])


def supersede_earlier_moments(delivery: Delivery) -> None:
    """An `all` or `changes` feed has succeeded, so older data must never follow."""
    earlier = delivery.feed.deliveries.filter(moment__lt=delivery.moment)
    earlier.filter(is_partly_replaced=True).update(is_partly_replaced=False)
    # What nobody has collected stays owed, until the partner collects something later.
    earlier.filter(settled_at=None).exclude(status=DeliveryStatus.READY).update(settled_at=timezone.now())
    for older in earlier.filter(latest_run__status__in=[*OPEN_TO_SUPERSEDE, RunStatus.FAILED]):
        assert older.latest_run
        move(older.latest_run, RunStatus.SUPERSEDED, f"Superseded by {delivery.latest_run}.")
