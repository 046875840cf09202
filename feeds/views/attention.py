"""What needs a person: failed, held and late deliveries of live feeds."""

from dataclasses import dataclass
from datetime import date, datetime

from django.db.models import Case, Count, Q, QuerySet, When
from django.utils import timezone

from feeds.actions import deadlines
from feeds.models import Delivery, DeliveryStatus, Feed
from feeds.views.grid import TELLING

FAILING = (DeliveryStatus.FAILED, DeliveryStatus.PARTLY_REPLACED)


@dataclass(frozen=True)
class Concern:
    feed: Feed
    date: date
    status: str
    due_at: datetime | None
    delivery: Delivery | None = None  # none when the schedule never made it


class Attention:
    def __init__(self, feeds: QuerySet[Feed]) -> None:
        now = timezone.now()
        feeds = feeds.filter(connection__went_live_at__isnull=False)
        troubled = Delivery.objects.filter(status__in=[*FAILING, DeliveryStatus.HELD, DeliveryStatus.RETRYING])
        overdue = deadlines.overdue(now).exclude(status=DeliveryStatus.CANCELLED)
        # Two look-ups by index, where one condition with `or` would read every delivery.
        found = troubled.values("pk").union(overdue.values("pk"))
        self._deliveries = Delivery.objects.filter(pk__in=found, feed__in=feeds).exclude(latest_run__is_test=True)
        self._is_late = Q(due_at__lte=now, settled_at=None) & ~Q(status__in=TELLING)
        self._missing = deadlines.missing(
            feeds.filter(next_start__lte=now).select_related("customer", "connection"), now
        )

    def counts(self) -> dict[str, int]:
        counts: dict[str, int] = self._deliveries.aggregate(
            failed=Count("pk", filter=Q(status__in=FAILING)),
            held=Count("pk", filter=Q(status=DeliveryStatus.HELD)),
            late=Count("pk", filter=self._is_late),
            all=Count("pk"),
        )
        return counts | {name: counts[name] + len(self._missing) for name in ("late", "all")}

    def deliveries(self, status: str = "") -> QuerySet[Delivery]:
        wanted = {"failed": Q(status__in=FAILING), "held": Q(status=DeliveryStatus.HELD), "late": self._is_late}
        return self._deliveries.filter(wanted.get(status, Q()))

    def feeds_with(self, status: str) -> Q:
        unmade = {owed.feed.pk for owed in self._missing} if status in ("late", "all") else set()
        return Q(pk__in=self.deliveries(status).values("feed")) | Q(pk__in=unmade)

    def concerns(self, limit: int, status: str = "") -> list[Concern]:
        """The worst first, and of those the newest."""
        rank = Case(When(status__in=FAILING, then=0), When(status=DeliveryStatus.HELD, then=1), default=2)
        stored = self.deliveries(status).select_related("feed__connection", "feed__customer", "latest_run")
        concerns = [
            Concern(one.feed, one.date, shown_status(one), one.due_at, one)
            for one in stored.order_by(rank, "-date", "pk")[:limit]
        ]
        unmade = self._missing if status not in ("failed", "held") else []
        return (concerns + [Concern(owed.feed, owed.date, "late", owed.due_at) for owed in unmade[:limit]])[:limit]


def shown_status(delivery: Delivery) -> str:
    return "late" if delivery.is_overdue and delivery.status not in TELLING else delivery.status
