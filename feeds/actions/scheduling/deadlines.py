"""What is late, worked out when it is asked, so that it shows even while beat is dead."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from django.db.models import Count, F, Q, QuerySet

from feeds.definition.schedule import (
    DAY,
    DEFAULT_ALLOWANCE,
    INSTANT,
    deadline,
    latest_start,
    start_after,
    start_of_day,
)
from feeds.models import Delivery, Feed
from feeds.models.deliveries import OF_CURRENT_FEED

RATE_PERIOD = timedelta(days=30)
Grouping = Literal["feed", "connection", "partner", "customer"]
COLUMNS = {
    "feed": "feed",
    "connection": "feed__connection",
    "partner": "feed__connection__partner",
    "customer": "feed__customer",
}


@dataclass(frozen=True)
class Owed:
    """A delivery that the schedule should have made by now."""

    feed: Feed
    date: date
    moment: datetime | None
    due_at: datetime | None  # what started before go-live has no deadline


@dataclass(frozen=True)
class Rate:
    due: int = 0
    on_time: int = 0

    def __add__(self, other: "Rate") -> "Rate":
        return Rate(self.due + other.due, self.on_time + other.on_time)

    @property
    def late(self) -> int:
        return self.due - self.on_time

    def __str__(self) -> str:
        """Rounded down, so that only a perfect record reads 100%."""
        return f"{1000 * self.on_time // self.due / 10:g}%" if self.due else "None due"


def owed_by(feed: Feed, now: datetime) -> Iterator[Owed]:
    """What has come up since the schedule last looked at a feed. It makes no query, given the feed's customer."""
    if not feed.next_start or feed.next_start > now:
        return
    schedule, zone = feed.schedule, feed.customer.zone
    assert feed.next_day and feed.live_since
    if feed.window == "day":
        day = feed.next_day
        while (start := start_of_day(schedule, day, zone)) <= now:
            due_at = deadline(schedule, start, zone)
            if start < feed.next_start:  # an edit has moved it into the past, which makes nothing late
                due_at = max(due_at, feed.next_start + DEFAULT_ALLOWANCE)
            yield Owed(feed, day, None, due_at if start >= feed.live_since else None)
            day += DAY
    else:
        # One delivery makes up for all the starts that were missed, and has the deadline of the first.
        first = start_after(schedule, feed.next_start - INSTANT, zone)
        # The first start lies before the test runs, and must not seem older than they are.
        moment = max(latest_start(schedule, now, zone), feed.live_since)
        day = moment.astimezone(zone).date()
        yield Owed(feed, day, moment, deadline(schedule, first, zone) if first <= now else None)


def missing(feeds: Iterable[Feed], now: datetime) -> list[Owed]:
    """What is late although the schedule never made it: beat is dead, or the connection is paused.

    Load the feeds with `select_related("customer")`. This makes one query, and none while the schedule keeps up.
    """
    late = [owed for feed in feeds for owed in owed_by(feed, now) if owed.due_at and owed.due_at <= now]
    if not late:
        return []
    by_hand = Delivery.objects.filter(
        feed__in={owed.feed.pk for owed in late}, date__gte=min(owed.date for owed in late), settled_at__isnull=False
    )
    days, moments = set(), {}
    for feed_id, day, moment in by_hand.order_by("moment").values_list("feed", "date", "moment"):
        days.add((feed_id, day))
        moments[feed_id] = moment

    def is_made(owed: Owed) -> bool:
        if not owed.moment:
            return (owed.feed.pk, owed.date) in days
        return (made := moments.get(owed.feed.pk)) is not None and made >= owed.moment

    return [owed for owed in late if not is_made(owed)]


def overdue(now: datetime) -> QuerySet[Delivery]:
    """The stored deliveries that are past their deadline and still owed. `missing` has the rest."""
    return Delivery.objects.filter(
        due_at__lte=now,
        settled_at=None,
        **OF_CURRENT_FEED,
    )


def on_time_rates(
    feeds: QuerySet[Feed], by: Grouping, now: datetime, period: timedelta = RATE_PERIOD
) -> defaultdict[int | str, Rate]:
    """By id, or by the partner's name. What is not yet due counts once it has been delivered."""
    counted = (
        Delivery.objects.filter(feed__in=feeds, due_at__gt=now - period)
        .filter(Q(due_at__lte=now) | Q(settled_at__isnull=False))
        .values_list(COLUMNS[by])
        .annotate(due=Count("pk"), on_time=Count("pk", filter=Q(settled_at__lte=F("due_at"))))
    )
    rates = defaultdict(Rate, {key: Rate(due, on_time) for key, due, on_time in counted})
    behind = (feeds & Feed.current()).filter(next_start__lte=now).select_related("customer", "connection")
    for owed in missing(behind, now):
        if owed.due_at and owed.due_at > now - period:
            rates[_key(owed.feed, by)] += Rate(due=1)
    return rates


def _key(feed: Feed, by: Grouping) -> int | str:
    keys: dict[Grouping, int | str] = {
        "feed": feed.pk,
        "connection": feed.connection_id,
        "partner": feed.connection.partner,
        "customer": feed.customer_id,
    }
    return keys[by]
