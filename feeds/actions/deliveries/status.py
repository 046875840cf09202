"""A delivery's status, which follows from its runs. Call these with the feed locked."""

from django.utils import timezone

from feeds.actions.scheduling.look_times import next_look
from feeds.models import Delivery, DeliveryStatus, Run, RunStatus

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


def deciding_run(delivery: Delivery) -> Run:
    """The latest run, unless that came to nothing and the partner has an earlier one."""
    run = delivery.latest_run
    assert run
    if run.status in (RunStatus.CANCELLED, RunStatus.SUPERSEDED, RunStatus.SKIPPED):
        return delivery.delivered_run or run
    return run


def refresh_status(delivery: Delivery, **changes: object) -> None:
    """Save `changes` to a delivery, with the status that it then has."""
    for name, value in changes.items():
        setattr(delivery, name, value)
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
    delivery.save(update_fields=["status", "settled_at", "look_at", *changes])


def mark_collected(delivery: Delivery) -> None:
    """The partner has fetched the whole of `delivered_run`."""
    assert delivery.delivered_run
    now = timezone.now()
    settled_at = delivery.settled_at or (None if delivery.delivered_run.is_test else now)
    refresh_status(delivery, collected_at=now, settled_at=settled_at)
    if delivery.moment:  # a snapshot holds all that earlier ones did
        passed = delivery.feed.deliveries.filter(moment__lt=delivery.moment, status=DeliveryStatus.READY)
        passed.filter(settled_at=None).update(settled_at=now)
        passed.update(status=DeliveryStatus.SUPERSEDED)
