"""Turns a window into conditions that an index can serve. They may let more rows through, and never fewer."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from feeds.engine.window import Window
from feeds.sources.databases.client import Client, Column, Value

DAY = timedelta(days=1)
# Beyond these lie MySQL's zero dates, and PostgreSQL's infinities and years that we cannot read.
EARLIEST, LATEST = datetime(1000, 1, 3, tzinfo=UTC), datetime(9999, 12, 29, tzinfo=UTC)
# For each kind of time, the types that it can be read as and still be judged by the database.
TYPES_JUDGED = {"instant": ("datetime",), "local": ("date", "datetime"), "date": ("date", "datetime")}


@dataclass(frozen=True)
class Pushdown:
    wanted: str  # true of each row that is in the window, or has no readable time
    outside: str  # true of each row that has a time outside the window
    values: dict[str, Value]


def push_down(
    client: Client, relation: str, column: Column, read_as: str, window: Window, zone: ZoneInfo
) -> Pushdown | None:
    """`zone` is that of the times that are stored without one. None when the database cannot judge the column."""
    when = client.column(column)
    values: dict[str, Value] = {}

    def compare(operator: str, name: str, value: Value) -> str:
        values[name] = value
        return f"{when} {operator} {client.parameter(name, column)}"

    doubtful = [f"{when} is null"]
    if column.compared == "text" and read_as in ("text", "date", "datetime"):
        if not (unreadable := client.unreadable(when, read_as == "date")):
            return None
        # Text may carry any offset, so its date can be a day either side of the date in UTC.
        start: Value = str((window.start - DAY).date())
        end: Value | None = window.end and str((window.end - timedelta.resolution + DAY).date() + DAY)
        # As a subquery this reads only the column's index.
        doubtful.append(f"{when} in (select {when} from {relation} t where {unreadable})")
    elif read_as in TYPES_JUDGED.get(column.compared or "", ()):
        start = _stored(window.start, column, read_as, zone, is_end=False)
        end = window.end and _stored(window.end, column, read_as, zone, is_end=True)
        if client.has_odd_times:
            earliest, latest = (_stored(limit, column, read_as, UTC, is_end=False) for limit in (EARLIEST, LATEST))
            doubtful += [compare("<", "earliest", earliest), compare(">", "latest", latest)]
    else:
        return None
    inside = compare(">=", "since", start) + (f" and {compare('<', 'until', end)}" if end else "")
    return Pushdown(f"({' or '.join([inside, *doubtful])})", f"not ({inside})", values)


def _stored(moment: datetime, column: Column, read_as: str, zone: tzinfo, *, is_end: bool) -> date:
    """One edge of a window, as the column would hold it."""
    moment = moment.astimezone(UTC)
    if column.compared == "instant":
        return moment
    # Near a change of the clocks, the offsets on both sides of it count.
    offsets = [(moment + shift).astimezone(zone).utcoffset() or timedelta() for shift in (-DAY, timedelta(), DAY)]
    clock = moment.replace(tzinfo=None) + (max(offsets) if is_end else min(offsets))
    if "date" not in (column.compared, read_as):
        return clock
    day = (clock - timedelta.resolution + DAY if is_end else clock).date()
    return day if column.compared == "date" else datetime.combine(day, time())
