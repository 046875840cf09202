"""What needs a person: failed, held and late deliveries of live feeds."""

from dataclasses import dataclass
from datetime import date, datetime

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from feeds.actions.scheduling import deadlines
from feeds.models import Delivery, DeliveryStatus, Feed, Run
from feeds.views.grid import TELLING

KINDS = ("failed", "held", "late", "retrying")  # worst first
KIND_BY_STATUS: dict[str, str] = {
    DeliveryStatus.FAILED: "failed",
    DeliveryStatus.PARTLY_REPLACED: "failed",
    DeliveryStatus.HELD: "held",
}


@dataclass(frozen=True)
class Concern:
    feed: Feed
    date: date
    status: str
    due_at: datetime | None
    delivery: Delivery | None = None  # none when the schedule never made it


@dataclass(frozen=True)
class _Trouble:
    kind: str  # one of KINDS
    date: date
    feed_id: int
    delivery_id: int | None = None
    owed: deadlines.Owed | None = None


class Attention:
    def __init__(self, feeds: QuerySet[Feed]) -> None:
        now = timezone.now()
        feeds = feeds.filter(connection__went_live_at__isnull=False)
        behind = feeds.filter(next_start__lte=now).select_related("customer", "connection")
        unmade = [_Trouble("late", owed.date, owed.feed.pk, owed=owed) for owed in deadlines.missing(behind, now)]
        wanted = set(feeds.order_by().values_list("pk", flat=True))
        stored = [trouble for trouble in _stored_troubles(now) if trouble.feed_id in wanted]
        self._troubles = sorted(stored + unmade, key=lambda one: (KINDS.index(one.kind), -one.date.toordinal()))

    def _of(self, status: str) -> list[_Trouble]:
        return [trouble for trouble in self._troubles if status in ("", "all", trouble.kind)]

    def counts(self) -> dict[str, int]:
        return {status: len(self._of(status)) for status in (*KINDS, "all")}

    def failed(self) -> QuerySet[Delivery]:
        failing = Delivery.objects.filter(status=DeliveryStatus.FAILED).filter(self.feeds_with("failed", "feed"))
        return failing.exclude(latest_run__is_test=True)

    def feeds_with(self, status: str, field: str = "pk") -> Q:
        return Q(**{f"{field}__in": {trouble.feed_id for trouble in self._of(status)}})

    def concerns(self, limit: int, status: str = "") -> list[Concern]:
        """The worst first, and of those the newest."""
        shown = self._of(status)[:limit]
        whole = Delivery.objects.select_related("feed__connection", "feed__customer", "latest_run")
        deliveries = whole.in_bulk([trouble.delivery_id for trouble in shown if trouble.delivery_id])
        concerns = []
        for trouble in shown:
            if owed := trouble.owed:
                concerns.append(Concern(owed.feed, owed.date, "late", owed.due_at))
            elif one := deliveries.get(trouble.delivery_id):
                concerns.append(Concern(one.feed, one.date, shown_status(one), one.due_at, one))
        return concerns


def _stored_troubles(now: datetime) -> list[_Trouble]:
    """Two look-ups by index. With a join or an `or`, a database may choose to read every delivery."""
    is_test = Exists(Run.objects.filter(pk=OuterRef("latest_run"), is_test=True))
    troubled = Delivery.objects.filter(status__in=[*KIND_BY_STATUS, DeliveryStatus.RETRYING])
    overdue = Delivery.objects.filter(due_at__lte=now, settled_at=None).exclude(status=DeliveryStatus.CANCELLED)
    found = {}
    for deliveries, otherwise in ((troubled, "retrying"), (overdue, "late")):
        for pk, feed_id, day, status, was_test in deliveries.values_list("pk", "feed", "date", "status", is_test):
            if not was_test:
                found[pk] = _Trouble(KIND_BY_STATUS.get(status, otherwise), day, feed_id, pk)
    return list(found.values())


def shown_status(delivery: Delivery) -> str:
    return "late" if delivery.is_overdue and delivery.status not in TELLING else delivery.status
