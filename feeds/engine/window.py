"""The stretch of time that a run covers."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo


@dataclass(frozen=True)
class Window:
    """From `start` up to, but not including, `end`. A window of changes has no end."""

    start: datetime
    end: datetime | None = None

    @classmethod
    def of_day(cls, day: date, zone: ZoneInfo) -> Self:
        """The customer's day, which has 23 or 25 hours when the clocks change."""
        return cls(local_moment(day, time(), zone), local_moment(day + timedelta(days=1), time(), zone))


def local_moment(day: date, clock: time, zone: ZoneInfo) -> datetime:
    """A local time that occurs twice is the first; one that is skipped moves forward."""
    return datetime.combine(day, clock, zone).astimezone(UTC)
