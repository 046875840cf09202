"""Figures for Prometheus. Each is read from the database, so any web process gives the same."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Count, F, Max, Min, Sum
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from feeds.actions.running.lease import ready_runs
from feeds.actions.scheduling import deadlines, heartbeats
from feeds.actions.upkeep.health import readiness
from feeds.models import Feed, Run, RunStatus
from feeds.models.runs import UNFINISHED

FEED = ["customer", "connection", "feed"]
OPEN = (*UNFINISHED, RunStatus.HELD)


class Metrics(Collector):
    def collect(self) -> Iterator[Metric]:
        ready = readiness()
        yield _gauge("ready", "Whether a part is working.", ["part"], ready.items())
        if ready["database"]:
            yield from _work()
            yield from _feeds()


def _work() -> Iterator[Metric]:
    now = timezone.now()
    counts = dict(Run.objects.filter(status__in=OPEN).values_list("status").annotate(Count("pk")))
    yield _gauge("runs", "Runs that are not over.", ["status"], [(one.value, counts.get(one, 0)) for one in OPEN])
    oldest = ready_runs().aggregate(since=Min("next_attempt_at"))["since"] or now
    waited = (now - oldest).total_seconds()
    yield _gauge("queue_wait_seconds", "The longest that a run has been waiting for a worker.", [], [(waited,)])
    yield _gauge("worker_slots", "How many runs the workers can do at once.", [], [(heartbeats.worker_slots(),)])
    ended = Run.objects.filter(finished_at__gt=now - timedelta(days=1)).values_list("status")
    yield _gauge("runs_ended_last_day", "Runs that ended in 24 hours.", ["status"], ended.annotate(Count("pk")))


def _feeds() -> Iterator[Metric]:
    now = timezone.now()
    live = Feed.current().exclude(live_since=None)
    feeds = list(live.select_related("customer", "connection"))
    names = {feed.pk: (feed.customer.slug, feed.connection.name, feed.name) for feed in feeds}

    def by_feed(name: str, text: str, values: Iterable[tuple[int, Any]]) -> Metric:
        return _gauge(name, text, FEED, [(*names[pk], value) for pk, value in values if pk in names])

    late = Counter(dict(deadlines.overdue(now).values_list("feed").annotate(Count("pk"))))
    late.update(owed.feed.pk for owed in deadlines.missing(feeds, now))
    yield by_feed("late_deliveries", "Deliveries past their deadline and still owed.", [(pk, late[pk]) for pk in names])

    delivered = Run.objects.filter(status=RunStatus.DELIVERED, is_test=False).values_list("feed")
    last = [(pk, moment.timestamp()) for pk, moment in delivered.annotate(last=Max("finished_at"))]
    yield by_feed("last_delivery_timestamp_seconds", "When a feed last delivered.", last)
    lately = delivered.filter(finished_at__gt=now - timedelta(days=1))
    yield by_feed("records_last_day", "Records delivered in 24 hours.", lately.annotate(Sum("records")))
    yield by_feed("rejects_last_day", "Records that those runs rejected.", lately.annotate(Sum("rejected_records")))
    longest = lately.annotate(longest=Max(F("finished_at") - F("started_at")))
    seconds = [(pk, time.total_seconds()) for pk, time in longest]
    yield by_feed("longest_run_last_day_seconds", "From reading the source to delivering, at most.", seconds)


def _gauge(name: str, text: str, labels: list[str], samples: Iterable[Sequence[Any]]) -> Metric:
    gauge = GaugeMetricFamily(f"feedport_{name}", text, labels=labels)
    for *values, figure in samples:
        gauge.add_metric(values, float(figure))
    return gauge
