"""Sharing workers and sources, so that work without a deadline never stands in the way of work with one."""

from collections import Counter

from django.db.models import Q
from django.utils import timezone

from feeds.actions.actor import FEEDPORT
from feeds.actions.scheduling.chores import busy_export_chores
from feeds.actions.scheduling.heartbeats import worker_slots
from feeds.models import ChoreTurn, Delivery, Purpose, Run, RunStatus, Source, Version
from feeds.sources.base import DEFAULT_MAX_RUNS

IN_BACKGROUND = Q(purpose=Purpose.BACKFILL) | Q(purpose=Purpose.RE_EXPORT, asked_by=FEEDPORT.name)


def take_turn() -> None:
    """Claims take turns until their transactions end, or two workers could both take the last place."""
    ChoreTurn.objects.select_for_update().get_or_create(name="claim")


def may_start_in_background() -> bool:
    """Whether a worker would still be free for a run that is due. A lone worker has to do everything."""
    take_turn()
    slots = worker_slots()
    taken = Run.objects.filter(IN_BACKGROUND, status=RunStatus.RUNNING).count() + busy_export_chores()
    return not slots or taken < max(slots - 1, 1)


def too_busy_sources(version: Version, *, in_background: bool) -> list[str]:
    """Which of a version's sources have no place for one more reader. The last is kept for work that is due."""
    customer = version.customer_id
    runs = Run.objects.filter(customer=customer, status=RunStatus.RUNNING, generated_at=None)
    looks = Delivery.objects.filter(customer=customer, looking_until__gt=timezone.now())
    reading = [*runs.values_list("version__declared"), *looks.values_list("feed__version__declared")]
    if not reading:
        return []
    readers = Counter(name for (declared,) in reading for name in declared["sources"])
    caps = {
        source.name: source.declared.get("max_runs", DEFAULT_MAX_RUNS)
        for source in Source.objects.filter(customer=customer, name__in=list(version.declared["sources"]))
    }
    return [name for name, cap in caps.items() if readers[name] >= max(cap - in_background, 1)]
