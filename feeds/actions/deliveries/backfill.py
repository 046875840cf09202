"""Exporting many days at once. These runs give way to all others in the queue."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta

from django.db import transaction

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.deliveries import runs
from feeds.actions.wake import wake_workers, without_waking
from feeds.base.errors import Refused
from feeds.models import Backfill, Delivery, DeliveryStatus, Feed, Run

MAX_DAYS = 1100
WAKE_UPS = 8


@transaction.atomic
def backfill(actor: Actor, feed: Feed, first: date, last: date, which: Backfill.Which) -> Backfill:
    actor.require(Right.EXPORT, feed.customer)
    for day in (first, last):
        runs.check_day(feed, day)
    if not 0 <= (last - first).days < MAX_DAYS:
        raise Refused(f"Choose a first day that is not after the last, and at most {MAX_DAYS:,} days.")
    known = {delivery.date: delivery for delivery in feed.deliveries.filter(date__range=(first, last))}
    days = [first + timedelta(days=offset) for offset in range((last - first).days + 1)]
    wanted = [day for day in days if _is_wanted(known.get(day), which)]
    if not wanted:
        raise Refused(f"No day from {first} to {last} is {which}.")
    batch = Backfill.objects.create(customer=feed.customer, feed=feed, first=first, last=last, which=which)
    with without_waking():
        asked = [runs.export(actor, feed, day, backfill=True).pk for day in wanted]
    Run.objects.filter(pk__in=asked, backfill=None).update(backfill=batch)
    audit(actor, f"backfilled {len(asked)} days from {first} to {last} of", feed, feed.customer)
    wake_workers(WAKE_UPS)
    return batch


def _is_wanted(delivery: Delivery | None, which: Backfill.Which) -> bool:
    if which == Backfill.Which.FAILED:
        return delivery is not None and delivery.status == DeliveryStatus.FAILED
    return which == Backfill.Which.ALL or delivery is None or delivery.delivered_run_id is None


def re_export_all(actor: Actor, deliveries: Iterable[Delivery]) -> int:
    """Returns how many were queued. One that has been overtaken meanwhile is passed over."""
    actor.require(Right.EXPORT)
    count = 0
    with without_waking():
        for delivery in deliveries:
            with suppress(Refused):
                runs.re_export(actor, delivery)
                count += 1
    wake_workers(min(count, WAKE_UPS))
    return count
