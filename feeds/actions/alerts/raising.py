"""Compares what is wrong now with the open alerts, so that each change of state makes one."""

from collections import defaultdict
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from feeds.actions.scheduling import heartbeats
from feeds.actions.scheduling.deadlines import overdue
from feeds.base.errors import Side
from feeds.models import Alert, AlertKind, Delivery, DeliveryStatus, Run, RunStatus, Stage
from feeds.models.deliveries import OF_CURRENT_FEED

BATCH = 500
FAILURES_BEFORE_ALERT = 5  # about eight minutes of trying, after which it is no hiccup
ENDED = (RunStatus.DELIVERED, RunStatus.SKIPPED, RunStatus.SUPERSEDED, RunStatus.CANCELLED)
# A run's own message can quote rows, so an alert says only whose side it is on.
FAILURES: dict[str, str] = {
    Side.SOURCE: "The source could not be read, has not arrived, or holds bad rows.",
    Side.MAPPING: "The mapping does not make valid records.",
    Side.DESTINATION: "The files could not be put in the destination.",
    Side.PARTNER: "The partner did not take the files.",
    Side.FEEDPORT: "Something went wrong in Feedport itself.",
}


@transaction.atomic
def raise_alerts() -> bool:
    now = timezone.now()
    _watch_workers()
    problems = _problems(now)
    counts = [_open(kind, deliveries) for kind, deliveries in problems.items()]
    lasting = problems | dict.fromkeys([AlertKind.LATE, AlertKind.UNCOLLECTED], _still_owed(now))
    return BATCH in [*counts, _close(lasting)]


def notify(delivery: Delivery, kind: AlertKind, cause: str) -> None:
    """Raise an alert that has no recovery."""
    Alert.objects.create(customer_id=delivery.customer_id, delivery=delivery, kind=kind, cause=cause)


def _problems(now: datetime) -> dict[AlertKind, QuerySet[Delivery]]:
    live = Delivery.objects.filter(latest_run__is_test=False)
    keeps_failing = Q(latest_run__status=RunStatus.WAITING, latest_run__failed_attempts__gte=FAILURES_BEFORE_ALERT)
    failing = [DeliveryStatus.FAILED, DeliveryStatus.RETRYING, DeliveryStatus.PARTLY_REPLACED]
    return {
        AlertKind.FAILED: live.filter(Q(latest_run__status=RunStatus.FAILED) | keeps_failing, status__in=failing),
        AlertKind.HELD: live.filter(status=DeliveryStatus.HELD),
        AlertKind.LATE: _still_owed(now).exclude(status=DeliveryStatus.READY),
        AlertKind.UNCOLLECTED: _still_owed(now).filter(status=DeliveryStatus.READY),
        AlertKind.FILES_GONE: Delivery.objects.filter(damage__gt=""),
    }


def _still_owed(now: datetime) -> QuerySet[Delivery]:
    """What a person has dismissed is late for ever, but is no news to anyone."""
    return overdue(now).exclude(status=DeliveryStatus.CANCELLED)


def _open(kind: AlertKind, deliveries: QuerySet[Delivery]) -> int:
    known = Alert.objects.filter(kind=kind, is_open=True)
    # A feed that runs every few minutes has one problem, however many of its runs meet it.
    known_of_feed = Exists(known.filter(delivery__feed=OuterRef("feed")))
    new = deliveries.filter(
        ~Exists(known.filter(delivery=OuterRef("pk"))),
        Q(moment=None) | ~known_of_feed,
        feed__connection__stage=Stage.LIVE,
        **OF_CURRENT_FEED,
    )
    found = list(new.select_related("latest_run").order_by("pk")[:BATCH])
    distinct = {(one.feed_id, None if one.moment else one.date): one for one in found}
    Alert.objects.bulk_create(
        Alert(customer_id=one.customer_id, delivery=one, kind=kind, cause=_cause(kind, one), is_open=True)
        for one in distinct.values()
    )
    return len(found)


def _close(problems: dict[AlertKind, QuerySet[Delivery]]) -> int:
    """A problem is not over while it is being tried again, but once the delivery has come to rest without it."""
    has_ended = Exists(Delivery.objects.filter(pk=OuterRef("delivery"), latest_run__status__in=ENDED))
    over = Alert.objects.filter(has_ended, is_open=True).order_by()
    for kind, deliveries in problems.items():
        over = over.exclude(Q(kind=kind) & Exists(deliveries.filter(pk=OuterRef("delivery"))))
    alerts, ended = list(over.prefetch_related("delivery__latest_run")[:BATCH]), defaultdict(list)
    for alert in alerts:
        ended[alert.delivery].append(alert.kind)
    Alert.objects.filter(pk__in=[alert.pk for alert in alerts]).update(is_open=False)
    Alert.objects.bulk_create(
        Alert(customer_id=delivery.customer_id, delivery=delivery, kind=AlertKind.RECOVERED, cause=cause, ends=kinds)
        for delivery, kinds in ended.items()
        if delivery and (cause := _recovery(delivery))
    )
    return len(alerts)


def _cause(kind: AlertKind, delivery: Delivery) -> str:
    run = delivery.latest_run
    assert run
    if kind == AlertKind.FAILED:
        return FAILURES[run.side or Side.FEEDPORT] + " Feedport is still trying." * run.is_unfinished
    if kind == AlertKind.HELD:
        return _why_held(run)
    if kind == AlertKind.UNCOLLECTED and (refusal := _last_refusal(delivery, run)):
        return f"It is ready, but the partner's last fetch was refused: {refusal}"
    return {
        AlertKind.LATE: "It was not delivered by its deadline.",
        AlertKind.UNCOLLECTED: "It is ready, but the partner has not collected it by its deadline.",
        AlertKind.FILES_GONE: "Its files are no longer in the destination as they were delivered.",
    }[kind]


def _last_refusal(delivery: Delivery, run: Run) -> str:
    """Requests without one of the feed's logins can be anyone's."""
    last = delivery.feed.fetches.filter(at__gte=run.created_at).exclude(login="").first()
    return last.reason if last else ""


def _why_held(run: Run) -> str:
    if not run.records:
        return "There are no records, so nothing was sent."
    return "Its rows or its number of records look wrong, so nothing was sent."


def _recovery(delivery: Delivery) -> str | None:
    assert delivery.latest_run
    if delivery.latest_run.status == RunStatus.CANCELLED:
        return None  # given up, not mended
    return {
        str(DeliveryStatus.SKIPPED): "It had no records, and was skipped.",
        str(DeliveryStatus.SUPERSEDED): "A later run has taken its place.",
        str(DeliveryStatus.READY): "It is ready for the partner to collect.",
        str(DeliveryStatus.COLLECTED): "The partner has collected it.",
    }.get(delivery.status, "It has been delivered.")


def _watch_workers() -> None:
    known = Alert.objects.filter(delivery=None, is_open=True)
    if any(silence.part == "workers" for silence in heartbeats.silent()):
        if not known.exists() and heartbeats.has_beat_called_for_long():
            cause = "No export worker is answering, so nothing is being delivered."
            Alert.objects.create(kind=AlertKind.SILENT, cause=cause, is_open=True)
    elif known.update(is_open=False):
        Alert.objects.create(kind=AlertKind.RECOVERED, cause="The export workers are back.", ends=[AlertKind.SILENT])
