"""Feeds by day: one cell sums up one date's deliveries."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property

from django.db.models import Case, Count, F, Max, Q, Sum, Value, When
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from feeds.actions.actor import Actor, Right
from feeds.actions.scheduling import deadlines
from feeds.models import Delivery, DeliveryStatus, Feed
from feeds.models.deliveries import AT_REST
from feeds.views.looks import LOOKS

WORST_FIRST = {status: rank for rank, status in enumerate(LOOKS)}
# These say more than "late" does, and are as urgent.
TELLING = (DeliveryStatus.FAILED, DeliveryStatus.PARTLY_REPLACED, DeliveryStatus.HELD, DeliveryStatus.CANCELLED)
BUSY = (DeliveryStatus.PENDING,)
FLAGS = (
    When(Q(status__in=AT_REST) & ~Q(damage=""), then=Value("damaged")),
    When(Q(status__in=AT_REST) & ~Q(change=""), then=Value("changed")),
    When(Q(status__in=AT_REST) & ~Q(oddity=""), then=Value("odd")),
)


@dataclass
class Cell:
    date: date
    status: str | None = None
    count: int = 0
    records: int = 0
    is_test: bool = False
    url: str = ""

    @property
    def words(self) -> str:
        assert self.status
        label = f"{LOOKS[self.status].label}{' (test)' if self.is_test else ''}"
        several = f", {self.count} deliveries" if self.count > 1 else ""
        records = f", {self.records:,} records" if self.records else ""
        return f"{self.date:%a} {self.date.day} {self.date:%b}: {label}{several}{records}"

    @property
    def html(self) -> SafeString:
        """Built here, because a template loop over hundreds of cells takes most of a page's time."""
        if not self.status:
            return NO_DELIVERY
        return format_html(
            '<a class="cell {0}{1}" href="{2}" title="{3}"><svg aria-hidden="true"><use href="#{4}"/></svg></a>',
            LOOKS[self.status].tone,
            " test" if self.is_test else "",
            self.url,
            self.words,
            f"look-{self.status}",
        )


NO_DELIVERY = mark_safe('<span class="cell"></span>')


@dataclass
class Row:
    feed: Feed
    cells: dict[date, Cell]
    failed: int = 0
    is_busy: bool = False

    @property
    def html(self) -> SafeString:
        return mark_safe("".join(f"<td>{cell.html}</td>" for cell in self.cells.values()))

    @cached_property
    def latest(self) -> Cell | None:
        return next((cell for cell in reversed(self.cells.values()) if cell.status), None)


@dataclass
class Grid:
    days: list[date]
    rows: list[Row] = field(default_factory=list)

    @property
    def is_busy(self) -> bool:
        return any(row.is_busy for row in self.rows)

    @property
    def legend(self) -> list[str]:
        shown = {cell.status for row in self.rows for cell in row.cells.values()}
        return [status for status in reversed(LOOKS) if status in shown]

    @property
    def has_tests(self) -> bool:
        return any(cell.is_test for row in self.rows for cell in row.cells.values())


def days_until(last: date, count: int) -> list[date]:
    return [last - timedelta(days=offset) for offset in reversed(range(count))]


def build_grid(actor: Actor, feeds: Sequence[Feed], days: list[date]) -> Grid:
    """In two queries, however many feeds there are. Load them with `select_related("customer")`."""
    now = timezone.now()
    rows = {feed.pk: Row(feed, {day: Cell(day) for day in days}) for feed in feeds}
    is_late = Q(due_at__lte=now, settled_at=None) & ~Q(status__in=TELLING)
    groups = (
        Delivery.objects.filter(feed__in=list(rows), date__range=(days[0], days[-1]))
        .annotate(shown=Case(When(is_late, then=Value("late")), *FLAGS, default=F("status")))
        .values_list("feed", "date", "status", "shown", "latest_run__is_test")
        .annotate(Count("pk"), Sum("delivered_run__records"), Max("pk"), Max("latest_run"))
    )
    opens_runs = actor.may(Right.SEE_DATA)
    url = reverse("run" if opens_runs else "receipt", args=[0]).replace("/0/", "/{}/")
    for feed_id, day, status, shown, is_test, count, records, delivery_id, run_id in groups:
        row = rows[feed_id]
        cell = row.cells[day]
        cell.count, cell.records = cell.count + count, cell.records + (records or 0)
        row.failed += count if status == DeliveryStatus.FAILED else 0
        row.is_busy |= status in BUSY
        if not cell.status or WORST_FIRST[shown] < WORST_FIRST[cell.status]:
            cell.status, cell.is_test, cell.url = shown, is_test, url.format(run_id if opens_runs else delivery_id)
    for owed in deadlines.missing([feed for feed in feeds if not feed.is_retired], now):
        if owed.date in (cells := rows[owed.feed.pk].cells):
            cells[owed.date].status, cells[owed.date].url = "late", reverse("feed", args=[owed.feed.pk])
    return Grid(days, list(rows.values()))
