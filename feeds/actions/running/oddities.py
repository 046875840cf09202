"""What is unusual about a run, next to the feed's recent deliveries. These words go into alerts: no row data."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from math import sqrt
from statistics import median

from django.db.models import QuerySet

from feeds.models import Delivery, Result, Run

WEEKS_SEARCHED = 8
ENOUGH_HISTORY = 4
ODD_FACTOR = 2
# A count that is down to chance varies by about its square root, so small shops swing widely.
DEVIATIONS = 4
ENOUGH_VALUES = 10


def odd_volumes(run: Run, results: Sequence[Result]) -> Iterator[str]:
    if run.feed.schedule.on_odd_volume == "ignore" or run.feed.window == "changes":
        return
    days = [run.date - timedelta(weeks=weeks) for weeks in range(1, WEEKS_SEARCHED + 1)]
    last_of_day = dict(
        _delivered(run).filter(date__in=days).order_by("date", "pk").values_list("date", "delivered_run")
    )
    history = list(Result.objects.filter(run__in=list(last_of_day.values())[-ENOUGH_HISTORY:]).defer("found"))
    for result in results:
        counts = [earlier.tally.records for earlier in history if earlier.type == result.type]
        if len(counts) < ENOUGH_HISTORY:
            continue
        now, usual = result.tally.records, median(counts)
        smaller, larger = sorted((now, usual))
        if larger > smaller * ODD_FACTOR and larger - smaller > DEVIATIONS * sqrt(larger):
            records = run.version.frozen.connection.profile.count(now, result.type)
            yield f"{records}, where a {run.date:%A} usually has about {usual:,.0f}."


def emptied_fields(run: Run, results: Sequence[Result]) -> Iterator[str]:
    recent = _delivered(run).filter(date__lte=run.date, delivered_run__records__gt=0).order_by("-date", "-pk")
    runs = list(recent.values_list("delivered_run", flat=True)[:ENOUGH_HISTORY])
    history = list(Result.objects.filter(run__in=runs).defer("found"))
    for result in results:
        earlier = [one for one in history if one.type == result.type and one.tally.records]
        if len(earlier) < ENOUGH_HISTORY:
            continue
        for field in (field for field, count in result.filled.items() if not count):
            least_share = min(one.filled.get(field, 0) / one.tally.records for one in earlier)
            if least_share * result.tally.records >= ENOUGH_VALUES:
                noun = run.version.frozen.connection.profile.noun(result.type)
                yield f"{field} is empty in every {noun}, though it usually has values."


def _delivered(run: Run) -> QuerySet[Delivery]:
    return Delivery.objects.filter(feed=run.feed_id, delivered_run__isnull=False).exclude(pk=run.delivery_id or 0)
