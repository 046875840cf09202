"""Instants and wall-clock times, a column at a time."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

TIMESTAMP = pa.timestamp("us", "UTC")
LOCAL_TIME = pa.timestamp("us")
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# Seconds from 1970 to the start of the year 1, and of the year 10000.
CALENDAR = (-62_135_596_800, 253_402_300_800)
# Arrow knows no change of the clocks after 2037.
BEYOND_ARROW = (datetime(2037, 12, 1), datetime(9999, 12, 31))  # noqa: DTZ001


def within_calendar(times: pa.Array) -> pa.Array:
    """Null for a time that has no four-digit year, as when milliseconds were taken for seconds."""
    counts = times.cast(pa.int64())
    first, last = (max(-(2**63), min(end * PER_SECOND[times.type.unit], 2**63) - (end > 0)) for end in CALENDAR)
    least, greatest = pc.min_max(counts).as_py().values()
    if least is None or first <= least <= greatest <= last:
        return times
    return pc.if_else(pc.and_(pc.greater_equal(counts, first), pc.less_equal(counts, last)), times, None)


def localise(times: pa.Array, zone: ZoneInfo) -> pa.Array:
    """Wall-clock times as instants: the first of two, and a skipped time moves forward by the gap."""
    earliest = pc.assume_timezone(times, zone.key, ambiguous="earliest", nonexistent="earliest")
    skipped = pc.subtract(times, pc.local_timestamp(earliest))
    instants = pc.add(earliest, skipped).cast(LOCAL_TIME)
    return _redo_late(times, instants, lambda time: time - (zone.utcoffset(time) or timedelta())).cast(TIMESTAMP)


def local_times(instants: pa.Array, zone: ZoneInfo) -> pa.Array:
    times = pc.local_timestamp(instants.cast(pa.timestamp("us", zone.key)))
    return _redo_late(
        instants.cast(LOCAL_TIME), times, lambda time: time.replace(tzinfo=UTC).astimezone(zone).replace(tzinfo=None)
    )


def _redo_late(given: pa.Array, changed: pa.Array, change: Callable[[datetime], datetime]) -> pa.Array:
    start, end = (pa.scalar(time, LOCAL_TIME) for time in BEYOND_ARROW)
    if not pc.greater(pc.max(given), start).as_py():
        return changed
    is_late = pc.and_(pc.greater(given, start), pc.less(given, end)).fill_null(False)
    late = given.filter(is_late).dictionary_encode()
    redone = pa.array([change(time) for time in late.dictionary.to_pylist()], LOCAL_TIME)
    return pc.replace_with_mask(changed, is_late, redone.take(late.indices))
