"""Signs of life from beat and the export workers."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from django.conf import settings
from django.db.models import Max, Q, Sum
from django.utils import timezone

from feeds.models import Heartbeat

BEAT = "beat"
GRACE = timedelta(minutes=2)


@dataclass
class Worker:
    name: str = "worker"
    slots: int = 0  # unknown, outside Celery


this_worker = Worker()


@dataclass(frozen=True)
class Silence:
    part: Literal["beat", "workers"]
    since: datetime | None  # None if it has never been heard from


def note_beat() -> None:
    """Ticks run on the upkeep worker, so this vouches for that and for the broker too."""
    _note(BEAT, 0)


def note_worker() -> None:
    _note(this_worker.name, this_worker.slots)


def silent() -> list[Silence]:
    """Which parts have not been heard from lately. Idle workers speak only when beat wakes them."""
    heard = Heartbeat.objects.aggregate(beat=Max("at", filter=Q(name=BEAT)), workers=Max("at", filter=~Q(name=BEAT)))
    parts = [Silence("beat", heard["beat"]), Silence("workers", heard["workers"])]
    return [part for part in parts if not part.since or part.since < _lately()]


def has_beat_called_for_long() -> bool:
    """Until it has, silence from the workers may only mean that nobody has woken them."""
    return Heartbeat.objects.filter(name=BEAT, since__lt=_lately()).exists()


def worker_slots() -> int:
    """How many runs the living workers can do at once."""
    return Heartbeat.objects.filter(at__gte=_lately()).aggregate(slots=Sum("slots"))["slots"] or 0


def forget_old_workers() -> None:
    Heartbeat.objects.filter(at__lt=timezone.now() - timedelta(days=30)).delete()


def _lately() -> datetime:
    moment: datetime = timezone.now() - 3 * settings.TICK - GRACE
    return moment


def _note(name: str, slots: int) -> None:
    sign = {"at": timezone.now(), "slots": slots}
    if not Heartbeat.objects.filter(name=name, at__gte=_lately()).update(**sign):
        Heartbeat.objects.update_or_create(name=name, defaults=sign | {"since": sign["at"]})
