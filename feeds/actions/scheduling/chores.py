"""Work that comes round again and again. To add some, add a line to `CHORES`."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pkgutil import resolve_name
from typing import Literal

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from feeds.actions.running.pulse import pulsing
from feeds.models import ChoreTurn

logger = logging.getLogger(__name__)
Queue = Literal["upkeep", "exports"]
EACH_TICK = timedelta()
NEVER = datetime.min.replace(tzinfo=UTC)
UPKEEP_SECONDS = 10  # then the next tick has its turn
AFTER_A_FAULT = timedelta(minutes=15)


@dataclass(frozen=True)
class Chore:
    """`function` takes nothing, sees every customer, does one small batch, and returns True if more is left.

    Whatever reads a source or a destination belongs on `exports`, where it waits behind runs.
    """

    function: str
    every: timedelta
    queue: Queue = "upkeep"


CHORES = [
    Chore("feeds.actions.onboarding.samples:forget_old", timedelta(minutes=10)),
    Chore("feeds.actions.erasure.search:search_some", timedelta(seconds=10), "exports"),
    Chore("feeds.actions.upkeep.retention:expire_runs", timedelta(hours=6), "exports"),
    Chore("feeds.actions.upkeep.retention:expire_the_rest", timedelta(days=1), "exports"),
    Chore("feeds.actions.alerts.raising:raise_alerts", EACH_TICK),
    Chore("feeds.actions.alerts.addressing:address_alerts", EACH_TICK),
    Chore("feeds.actions.alerts.sending:send_next", EACH_TICK),
    Chore("feeds.actions.alerts.addressing:forget_old_alerts", timedelta(days=1)),
    Chore("feeds.actions.scheduling.late_data:look_at_next", timedelta(minutes=1), "exports"),
    Chore("feeds.actions.destinations.inspection:inspect_next", timedelta(minutes=30), "exports"),
    Chore("feeds.actions.scheduling.heartbeats:forget_old_workers", timedelta(days=1)),
]


def chores_due(queue: Queue) -> list[Chore]:
    now, turns = timezone.now(), dict(ChoreTurn.objects.values_list("name", "next_at"))
    due = [chore for chore in CHORES if chore.queue == queue and turns.get(chore.function, now) <= now]
    # A worker does one chore at a time, so there the one that has waited longest comes first.
    return due if queue == "upkeep" else sorted(due, key=lambda chore: turns.get(chore.function, NEVER))


def do_upkeep() -> None:
    """Give each chore that is due a turn, and further turns to those with more to do while there is time."""
    end, chores = time.monotonic() + UPKEEP_SECONDS, chores_due("upkeep")
    while chores := [chore for chore in chores if _claim(chore) and _do(chore)]:
        if time.monotonic() > end:
            return


def do_export_chore(only_if: Callable[[], bool]) -> bool:
    """Do one batch of one chore, if any is due. `only_if` is asked in the transaction that claims it."""
    for chore in chores_due("exports"):
        with transaction.atomic():
            is_ours = only_if() and _claim(chore)
        if is_ours:
            _do(chore)
            return True
    return False


def busy_export_chores() -> int:
    names = [chore.function for chore in CHORES if chore.queue == "exports"]
    return ChoreTurn.objects.filter(name__in=names, busy_until__gt=timezone.now()).count()


def _claim(chore: Chore) -> bool:
    now = timezone.now()
    turn, _ = ChoreTurn.objects.get_or_create(name=chore.function, defaults={"next_at": now})
    is_free = Q(busy_until=None) | Q(busy_until__lt=now)
    return bool(ChoreTurn.objects.filter(is_free, pk=turn.pk, next_at__lte=now).update(busy_until=now + settings.LEASE))


def _do(chore: Chore) -> bool:
    """Whether more is left."""
    turn, has_more = ChoreTurn.objects.filter(name=chore.function), False
    try:
        with pulsing(lambda: turn.update(busy_until=timezone.now() + settings.LEASE)):
            has_more = resolve_name(chore.function)() is True
        wait = timedelta() if has_more else chore.every
    except Exception:  # one chore must not stop the others
        logger.exception("The chore %s failed.", chore.function)
        wait = min(chore.every, AFTER_A_FAULT)
    turn.update(next_at=timezone.now() + wait, busy_until=None)
    return has_more
