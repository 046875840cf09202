"""Tells a day with no rows from a day whose file has not arrived, where the path has no date to tell them by."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from feeds.base.errors import SourceNotReady
from feeds.base.host import Entry
from feeds.engine.rows import Reader, Request, column_key
from feeds.engine.times import TIMESTAMP
from feeds.engine.values import convert
from feeds.engine.window import Window


def check_day_is_past(path: str, entries: Iterable[Entry], read: Reader, request: Request) -> None:
    """Some file must have been written since the day ended, or hold rows of a later day."""
    assert request.window and request.window.end
    end = request.window.end
    if any(entry.modified >= end.timestamp() for entry in entries):
        return
    if not has_rows(read, replace(request, window=Window(end))):
        message = f"No file that matches '{path}' has this day's rows, or has come since it ended."
        raise SourceNotReady(message, "Put the day's file there. A day with no rows needs only a header.")


def has_rows(read: Reader, request: Request) -> bool:
    """Whether any row is seen to lie in the window."""
    if not (column := request.time_column) or not (window := request.window):
        return False
    with closing(read(Request((column,), request.zone, window, column))) as batches:
        for rows in batches:
            times = convert(rows[column_key(column)], "datetime", request.zone)
            first = pc.min(times.filter(pc.greater_equal(times, pa.scalar(window.start, TIMESTAMP)))).as_py()
            if first and not (window.end and first >= window.end):
                return True
    return False
