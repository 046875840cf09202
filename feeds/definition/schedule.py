"""When a feed's runs start and are due. Times of day are the customer's."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from feeds.base.units import to_clock, to_duration
from feeds.definition.settings import Schedule
from feeds.engine.window import local_moment

DAY = timedelta(days=1)
DEFAULT_ALLOWANCE = timedelta(hours=3)


def start_of_day(schedule: Schedule, day: date, zone: ZoneInfo) -> datetime:
    """When the run for a business date starts, which is after that day has ended."""
    return local_moment(day + DAY, to_clock(schedule.run_at), zone)


def moments_around(schedule: Schedule, now: datetime, zone: ZoneInfo) -> tuple[datetime, datetime]:
    """For an `all` or `changes` feed, the latest start that is not after `now`, and the next."""
    day = now.astimezone(zone).date()
    starts = [local_moment(day + DAY * offset, to_clock(schedule.run_at), zone) for offset in (-1, 0, 1)]
    latest, following = starts[1:] if starts[1] <= now else starts[:2]
    if not schedule.every:
        return latest, following
    step = to_duration(schedule.every)
    latest += (now - latest) // step * step
    return latest, min(latest + step, following)


def deadline(schedule: Schedule, start: datetime, zone: ZoneInfo) -> datetime:
    if schedule.every or not schedule.due_at:
        return start + DEFAULT_ALLOWANCE
    clock, day = to_clock(schedule.due_at), start.astimezone(zone).date()
    return max(start, local_moment(day if clock > to_clock(schedule.run_at) else day + DAY, clock, zone))
