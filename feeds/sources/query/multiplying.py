"""Keeps a repeated row, such as a product listed twice, from doubling what was sold.

A sound join goes one way: an order has many lines, or many lines share a product. Where a join does both, the rarer
of the two is the mistake, and the rows that it touches are marked as faulty. Even one way is a mistake where it
repeats what the mapping lists or adds up, as two payments do to an order's only line.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import duckdb
import pyarrow as pa

from feeds.base.errors import Failure, Side
from feeds.engine.rows import Fault
from feeds.sources.query.inputs import MAX_FAULTY_ROWS, Input
from feeds.sources.query.tracing import Trace

if TYPE_CHECKING:
    from feeds.sources.query import Query

TWICE = "has more than one match in {}, which would count it twice"
SHARED = "has a row of {} that matches more than one other, and would count twice"
IF_MEANT = "(if that is meant, list it in the query's `many_to_many`)"
SURPLUS = "select count(*) - count(distinct earlier), count(*) - count(distinct place) from ({})"
# Each gives rows of the joined source, each with the row that it repeats, or else itself.
SECOND_MATCHES = """select place, min(first) from (
    select place, min(place) over (partition by earlier) as first from ({})) where place > first group by 1"""
SHARED_ROWS = "select place, place as first from ({}) group by 1 having count(*) > 1"


class JoinGuard:
    def __init__(
        self, query: "Query", connection: duckdb.DuckDBPyConnection, counted: Sequence[frozenset[str]]
    ) -> None:
        self._query, self._connection, self._counted = query, connection, counted
        self._unchecked = set(query.lookups)

    def mark_rows(self, trace: Trace, inputs: Mapping[str, Input]) -> None:
        joined = {position: inputs[source] for position, source in trace.checkable_joins().items()}
        self._unchecked -= {table.label for table in joined.values()}
        meant = {position for position, table in joined.items() if table.label in self._query.many_to_many}
        counted = {frozenset(found | meant) for one in self._counted if joined and (found := trace.tables_behind(one))}
        for position, table in joined.items():
            twice = TWICE.format(table.label)
            if table.label in self._query.lookups:
                self._mark(table, SECOND_MATCHES, trace.pairs_sql(position, range(position)), twice)
            elif position not in meant:
                repeats = (trace.pairs_sql(position, tables) for tables in counted if position not in tables)
                if not any(self._mark(table, SECOND_MATCHES, pairs, f"{twice} {IF_MEANT}") for pairs in repeats):
                    self._mark_if_both_ways(trace, position, table)

    def _mark_if_both_ways(self, trace: Trace, position: int, table: Input) -> None:
        pairs = trace.pairs_sql(position, range(position))
        second_matches, shared_rows = self._surplus(pairs)
        if not second_matches or not shared_rows:
            return
        # Orders and products meet in both ways, but soundly if a later table has a row for each meeting: the lines.
        later = range(position + 1, len(trace.tables))
        if any(not self._surplus(trace.pairs_sql(at, range(at)))[1] for at in later if not trace.tables[at].optional):
            return
        found, cause = (SECOND_MATCHES, TWICE) if second_matches <= shared_rows else (SHARED_ROWS, SHARED)
        self._mark(table, found, pairs, f"{cause.format(table.label)} {IF_MEANT}")

    def _surplus(self, pairs: str) -> tuple[int, int]:
        [(second_matches, shared_rows)] = self._connection.sql(SURPLUS.format(pairs)).fetchall()
        return second_matches, shared_rows

    def _mark(self, table: Input, finding: str, pairs: str, cause: str) -> bool:
        """Returns whether there was anything to mark."""
        found = self._connection.sql(finding.format(pairs))
        places, firsts = found.limit(MAX_FAULTY_ROWS + 1).to_arrow_table().columns
        if len(places) > MAX_FAULTY_ROWS:
            message = f"In over {MAX_FAULTY_ROWS:,} cases a record {cause}."
            raise Failure(Side.SOURCE, message, "Check what it joins on.")
        if not len(places):
            return False
        for place, own, first in zip(places.to_pylist(), _origins(table, places), _origins(table, firsts), strict=True):
            also = f"with {table.label}" if own == first else "also {}, row {}".format(*first)
            table.faults.setdefault(place, []).append(Fault(cause, None, also, file=own[0], row=own[1], spreads=True))
        return True

    def check_all_were_seen(self) -> None:
        if self._unchecked:
            message = f"`lookups` cannot check '{min(self._unchecked)}'."
            raise Failure(Side.SOURCE, message, "It must be joined to other sources, with no DISTINCT or LIMIT.")


def _origins(table: Input, places: pa.ChunkedArray) -> Iterator[tuple[str, int]]:
    files, numbers = table.origins(places.combine_chunks())
    return zip(files.fill_null(table.label).to_pylist(), numbers.to_pylist(), strict=True)
