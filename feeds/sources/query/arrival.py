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
from feeds.sources.query.lineage import Lineage
from feeds.sources.query.reader import QueryReader
from feeds.sources.query.syntax import Select, is_cross_join, parse_select, parts_of, tables_in, written_out

if TYPE_CHECKING:
    from feeds.sources.query import Query

TIMES = {"date", "datetime"}


def check_inputs_arrived(query: "Query", session: Session, request: Request) -> None:
    """Those that hold the times count, and not a list of products, unless the day's rows joined nothing."""
    select = parse_select(query.sql)
    types = {source: session.source(source).column_types(session) for source in select.sources}
    timed = _holding_times(select, types, request.time_column)
    awaited = {source: replace(request, time_column=column) for source, column in timed.items()}
    if not awaited or any(has_rows(session.reader(source), asked) for source, asked in awaited.items()):
        others = [source for source in types if source not in timed]
        unmatched = _unmatched(query, select, others, session, request) if others else []
        awaited = {source: replace(request, time_column=None) for source in unmatched}
    for source, asked in awaited.items():
        session.source(source).check_arrived(session, asked)


def _holding_times(select: Select, types: Mapping[str, Mapping[str, str]], name: str | None) -> dict[str, str | None]:
    """The inputs that a column of times may come from, each with its own name for it if that is known."""
    origins = Lineage(select, types).of_column(name) if name else set()
    kinds = {(source, column_key(column)): kind for source in types for column, kind in types[source].items()}
    found = sorted((origin.table.source, origin.column) for origin in origins)
    if found:
        return dict([one for one in found if kinds[one] in TIMES] or found)
    return {
        source: name if name and column_key(name) in map(column_key, columns) else None
        for source, columns in types.items()
        if TIMES & set(columns.values())
    }


def _unmatched(query: "Query", select: Select, others: list[str], session: Session, request: Request) -> list[str]:
    """Which of `others` may have lost the day's rows. The query is loosened step by step, until they show."""
    parts = list(parts_of(tree := deepcopy(select.tree)))
    if any(part.get("is_implicit") for part in parts):  # after a comma, the WHERE is what joins
        return others

    def shows_rows() -> bool:
        loosened = {"sql": written_out(tree), "lookups": [], "many_to_many": list(select.sources)}
        with suppress(Failure):
            return has_rows(QueryReader(query.model_copy(update=loosened), session), request)
        return False

    filtering = [part for part in parts if part.get("where_clause")]
    for part in filtering:
        part["where_clause"] = None
    if filtering and shows_rows():  # as a query of refunds does on most days
        return []
    for join in (part for part in parts if part.get("join_type") == "INNER" and not is_cross_join(part)):
        join["join_type"] = "LEFT"
        if shows_rows():
            named = {place["table_name"].lower() for place in tables_in(join["right"])}
            return sorted(named) if named <= set(others) else others
    return others
