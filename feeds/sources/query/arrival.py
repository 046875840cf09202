"""Which of a query's inputs must have arrived for a day with no rows to be an empty day."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING

from feeds.base.errors import Failure
from feeds.engine.rows import Request, column_key
from feeds.sources.arrival import has_rows
from feeds.sources.base import Session
from feeds.sources.query.syntax import Select, parse_select, parts_of, written_out
from feeds.sources.query.tracing import Trace

if TYPE_CHECKING:
    from feeds.sources.query import Query


def check_inputs_arrived(query: "Query", session: Session, request: Request) -> None:
    """Those that hold the times count, and not a list of products, unless the day's rows joined nothing."""
    select = parse_select(query.sql)
    types = {source: session.source(source).column_types(session) for source in select.sources}
    timed = _holding_times(select, types, request.time_column)
    awaited = {source: replace(request, time_column=column) for source, column in timed.items()}
    if not awaited or any(has_rows(session.reader(source), asked) for source, asked in awaited.items()):
        awaited = {source: replace(request, time_column=None) for source in types if source not in timed}
        if awaited and _filtered_out_its_rows(query, select, session, request):
            return
    for source, asked in awaited.items():
        session.source(source).check_arrived(session, asked)


def _holding_times(select: Select, types: Mapping[str, Mapping[str, str]], name: str | None) -> dict[str, str | None]:
    """The inputs that a column of times may come from, each with its own name for it if that is known."""
    trace = Trace(select, {source: list(columns) for source, columns in types.items()})
    for part in trace.tables:
        if column := name and trace.passed_on(name, part.table):
            return {part.table.source: column}
    return {
        source: name if name and column_key(name) in map(column_key, columns) else None
        for source, columns in types.items()
        if {"date", "datetime"} & set(columns.values())
    }


def _filtered_out_its_rows(query: "Query", select: Select, session: Session, request: Request) -> bool:
    """As a query of refunds does on most days."""
    parts = list(parts_of(tree := deepcopy(select.tree)))
    filtering = [part for part in parts if part.get("where_clause")]
    if not filtering or any(part.get("is_implicit") for part in parts):  # after a comma, the WHERE is what joins
        return False
    for part in filtering:
        part["where_clause"] = None
    unfiltered = query.model_copy(
        update={"sql": written_out(tree), "lookups": [], "many_to_many": list(select.sources)}
    )
    with suppress(Failure):
        return has_rows(unfiltered.open(session), request)
    return False
