"""The daily check that recent deliveries are still in their destination, as they were sent."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from feeds.actions.deliveries.states import lock_feed
from feeds.actions.running.shipping import inspect
from feeds.base.errors import Failure
from feeds.models import Delivery, Feed, Run, Stage
from feeds.models.runs import UNFINISHED
from feeds.partners.base import Correction

EVERY = timedelta(days=1)
RECENT = timedelta(days=7)  # less than any hosted bucket's retention
BATCH = 100


def inspect_next() -> bool:
    """Look at one delivery, and pass over those that nobody expects to stay."""
    now = timezone.now()
    for delivery in _due(now).select_related("delivered_run__version", "feed__version", "customer")[:BATCH]:
        Delivery.objects.filter(pk=delivery.pk).update(inspected_at=now)
        assert delivery.delivered_run
        if _is_fetched_again(delivery.delivered_run, delivery.feed):
            _inspect(delivery, delivery.delivered_run)
            return True
        _record(delivery, "")
    return _due(now).exists()


def _due(now: datetime) -> QuerySet[Delivery]:
    overtaken = Delivery.objects.filter(feed=OuterRef("feed"), moment__gt=OuterRef("moment")).exclude(
        delivered_run=None
    )
    return (
        Delivery.objects.filter(feed__in=Feed.current().filter(connection__stage=Stage.LIVE, is_pulled=False))
        .filter(delivered_run__is_test=False, delivered_run__finished_at__lte=now - EVERY, is_partly_replaced=False)
        .filter(Q(delivered_run__finished_at__gt=now - RECENT) & ~Exists(overtaken) | ~Q(damage=""))
        .exclude(inspected_at__gt=now - EVERY)
        .exclude(latest_run__status__in=UNFINISHED)
        .order_by("pk")
    )


def _is_fetched_again(run: Run, feed: Feed) -> bool:
    """A partner whose files are corrected by replacing them comes back for them. The others read each once."""
    then, slug = run.version.frozen, feed.customer.slug
    destination = feed.version.frozen.connection.destination if feed.version else None
    if not destination or not destination.files_stay or destination.address(slug) != then.address(slug):
        return False
    is_overtaken = feed.window != "day" and feed.deliveries.filter(delivered_run__gt=run.pk).exists()
    return then.correction == Correction.REPLACE and feed.window != "changes" and not is_overtaken


def _inspect(delivery: Delivery, run: Run) -> None:
    try:
        changes = inspect(run)
    except Failure as error:
        run.note(f"The daily check could not look at the destination. {error}")
        return
    _record(delivery, " ".join(changes[:10]) + f" And {len(changes) - 10} more." * (len(changes) > 10))


def _record(delivery: Delivery, damage: str) -> None:
    if damage == delivery.damage:
        return
    with transaction.atomic():
        lock_feed(delivery.feed_id)
        # A run that began meanwhile may be what changed the files.
        unchanged = Delivery.objects.filter(pk=delivery.pk, latest_run=delivery.latest_run_id)
        if unchanged.update(damage=damage) and damage and delivery.delivered_run:
            delivery.delivered_run.note(f"The daily check found a change in the destination: {damage}")
