"""When a feed's runs start and are due. Times of day are the customer's."""

from datetime import date, datetime, time, timedelta
from typing import get_args
from zoneinfo import ZoneInfo

from feeds.base.units import to_clock, to_duration
from feeds.definition.settings import Schedule, Weekday
from feeds.engine.window import local_moment

DAY = timedelta(days=1)
INSTANT = timedelta.resolution
DEFAULT_ALLOWANCE = timedelta(hours=3)
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)


def start_of_day(schedule: Schedule, day: date, zone: ZoneInfo) -> datetime:
    """When the run for a business date starts: on the first chosen weekday after its end and the delay."""
    day += DAY * (1 + schedule.delay_days)
    while not _runs_on(schedule, day):
        day += DAY
    return local_moment(day, to_clock(schedule.run_at), zone)


def latest_start(schedule: Schedule, now: datetime, zone: ZoneInfo) -> datetime:
    """For an `all` or `changes` feed, the last start that is not after `now`."""
    start = _starts_around(schedule, now, zone)[0]
    while not _runs_on(schedule, day := start.astimezone(zone).date()):
        start = _starts_around(schedule, local_moment(day, time(), zone) - INSTANT, zone)[0]
    return start


def start_after(schedule: Schedule, now: datetime, zone: ZoneInfo) -> datetime:
    """For an `all` or `changes` feed, the first start after `now`."""
    start = _starts_around(schedule, now, zone)[1]
    while not _runs_on(schedule, day := start.astimezone(zone).date()):
        start = _starts_around(schedule, local_moment(day + DAY, time(), zone) - INSTANT, zone)[1]
    return start


def deadline(schedule: Schedule, start: datetime, zone: ZoneInfo) -> datetime:
    if schedule.every or not schedule.due_at:
        return start + DEFAULT_ALLOWANCE
    run_at, due_at, day = to_clock(schedule.run_at), to_clock(schedule.due_at), start.astimezone(zone).date()
    due_day = day if due_at > run_at else day + DAY
    due = local_moment(due_day, due_at, zone)
    # A start that the clocks skip moves forward, and may pass its deadline. It then keeps its usual allowance.
    return due if due > start else start + (datetime.combine(due_day, due_at) - datetime.combine(day, run_at))


def _runs_on(schedule: Schedule, day: date) -> bool:
    return not schedule.weekdays or WEEKDAYS[day.weekday()] in schedule.weekdays


def _starts_around(schedule: Schedule, now: datetime, zone: ZoneInfo) -> tuple[datetime, datetime]:
    """The starts on either side of `now`, on any weekday. `every` counts afresh from each day's `run_at`."""
    day = now.astimezone(zone).date()
    starts = [local_moment(day + DAY * offset, to_clock(schedule.run_at), zone) for offset in range(-2, 2)]
    latest, following = max(at for at in starts if at <= now), min(at for at in starts if at > now)
    if not schedule.every:
        return latest, following
    step = to_duration(schedule.every)
    latest += (now - latest) // step * step
    return latest, min(latest + step, following)
