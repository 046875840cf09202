"""Turns a window into conditions that an index can serve. They may let more rows through, and never fewer."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from feeds.engine.window import Window
from feeds.sources.databases.client import Client, Column, Value

DAY = timedelta(days=1)
# Beyond these lie MySQL's zero dates, and PostgreSQL's infinities and years that we cannot read.
EARLIEST, LATEST = datetime(1000, 1, 2, tzinfo=UTC), datetime(9999, 12, 30, tzinfo=UTC)


@dataclass(frozen=True)
class Pushdown:
    wanted: str  # true of each row that is in the window, or has no readable time
    outside: str  # true of every other row, and perhaps more
    values: dict[str, Value]


def push_down(
    client: Client, relation: str, column: Column, read_as: str, window: Window, zone: ZoneInfo
) -> Pushdown | None:
    """`zone` is that of the times that are stored without one. None when the database cannot judge the column."""
    when = client.column(column)
    start, end, earliest, latest = (client.parameter(name, column) for name in ("start", "end", "earliest", "latest"))
    if column.compared == "text" and read_as in ("text", "date", "datetime"):
        if not (unreadable := client.unreadable(when, read_as == "date")):
            return None
        # Text may carry any offset, so its date can be a day either side of the date in UTC.
        last = (window.end - timedelta.resolution + DAY).date() + DAY if window.end else LATEST.date()
        values: dict[str, Value] = {"start": str((window.start - DAY).date()), "end": str(last)}
        # As a subquery this reads only the column's index.
        doubtful = f"{when} in (select {when} from {relation} t where {unreadable})"
    elif bounds := _bounds(column, read_as, window, zone):
        values = dict(zip(("start", "end", "earliest", "latest"), bounds, strict=True))
        doubtful = f"{when} < {earliest} or {when} > {latest}"
    else:
        return None
    wanted = f"({when} >= {start} and {when} < {end} or {when} is null or {doubtful})"
    return Pushdown(wanted, f"({when} < {start} or {when} >= {end})", values)


def _bounds(column: Column, read_as: str, window: Window, zone: ZoneInfo) -> list[date] | None:
    """The start and the end, then the earliest and latest readable time, as the column would hold them."""
    if column.compared == "instant" and read_as == "datetime":
        return [window.start, window.end or LATEST + DAY, EARLIEST, LATEST]
    if column.compared not in ("local", "date") or read_as not in ("date", "datetime"):
        return None
    start = min(_clock_times(window.start, zone))
    end = max(_clock_times(window.end, zone)) if window.end else (LATEST + DAY).replace(tzinfo=None)
    if column.compared == "date" or read_as == "date":
        start, end = (datetime.combine(moment, time()) for moment in (start, end - timedelta.resolution + DAY))
    bounds = [start, end, EARLIEST.replace(tzinfo=None), LATEST.replace(tzinfo=None)]
    return [moment.date() if column.compared == "date" else moment for moment in bounds]


def _clock_times(moment: datetime, zone: ZoneInfo) -> list[datetime]:
    """What the clock shows at a moment, by the offsets on both sides of any change near it."""
    offsets = [(moment + shift).astimezone(zone).utcoffset() for shift in (-DAY, timedelta(), DAY)]
    return [moment.astimezone(UTC).replace(tzinfo=None) + (offset or timedelta()) for offset in offsets]
