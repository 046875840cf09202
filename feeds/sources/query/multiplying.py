"""Keeps a repeated row, such as a product listed twice, from doubling what was sold.

A sound join goes one way: an order has many lines, or many lines share a product. Where a join does both, the rarer
of the two is the mistake, and the rows that it touches are marked as faulty.
"""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import duckdb
import pyarrow as pa

from feeds.base.errors import Failure, Side
from feeds.engine.rows import Fault
from feeds.sources.query.inputs import MAX_FAULTY_ROWS, Input
from feeds.sources.query.tracing import Trace

if TYPE_CHECKING:
    from feeds.sources.query import Query

IF_MEANT = "(if that is meant, list it in the query's `many_to_many`)"
SURPLUS = 'select count(*) - count(distinct earlier), count(*) - count(distinct place) from "joined pairs"'
# Each gives rows of the joined source, each with the row that it repeats, or else itself.
SECOND_MATCHES = """select place, min(first) from (
    select place, min(place) over (partition by earlier) as first from "joined pairs") where place > first group by 1"""
SHARED_ROWS = 'select place, place as first from "joined pairs" group by 1 having count(*) > 1'


class JoinGuard:
    def __init__(self, query: "Query", connection: duckdb.DuckDBPyConnection) -> None:
        self._query, self._connection = query, connection
        self._unchecked = set(query.lookups)

    def mark_rows(self, trace: Trace, inputs: Mapping[str, Input]) -> None:
        for position, source in trace.checkable_joins().items():
            joined = inputs[source]
            self._unchecked.discard(joined.label)
            if joined.label in self._query.lookups or joined.label not in self._query.many_to_many:
                pairs = trace.pairs_sql(position)
                self._connection.execute(f'create or replace table "joined pairs" as {pairs}').fetchall()
                self._judge(joined)

    def _judge(self, joined: Input) -> None:
        ask = self._connection.sql
        [(second_matches, shared_rows)] = ask(SURPLUS).fetchall()
        twice = f"has more than one match in {joined.label}, which would count it twice"
        if second_matches and joined.label in self._query.lookups:
            _mark(joined, ask(SECOND_MATCHES), twice)
        elif 0 < second_matches <= shared_rows:
            _mark(joined, ask(SECOND_MATCHES), f"{twice} {IF_MEANT}")
        elif 0 < shared_rows < second_matches:
            cause = f"has a row of {joined.label} that matches more than one other, and would count twice"
            _mark(joined, ask(SHARED_ROWS), f"{cause} {IF_MEANT}")

    def check_all_were_seen(self) -> None:
        if self._unchecked:
            message = f"`lookups` cannot check '{min(self._unchecked)}'."
            raise Failure(Side.SOURCE, message, "It must be joined to other sources, with no DISTINCT or LIMIT.")


def _mark(loaded: Input, found: duckdb.DuckDBPyRelation, cause: str) -> None:
    places, firsts = found.limit(MAX_FAULTY_ROWS + 1).to_arrow_table().columns
    if len(places) > MAX_FAULTY_ROWS:
        raise Failure(Side.SOURCE, f"In over {MAX_FAULTY_ROWS:,} cases a record {cause}.", "Check what it joins on.")

    def origins(of: pa.ChunkedArray) -> Iterator[tuple[str, int]]:
        files, numbers = loaded.origins(of.combine_chunks())
        return zip(files.fill_null(loaded.label).to_pylist(), numbers.to_pylist(), strict=True)

    for place, own, first in zip(places.to_pylist(), origins(places), origins(firsts), strict=True):
        also = f"with {loaded.label}" if own == first else "also {}, row {}".format(*first)
        loaded.faults.setdefault(place, []).append(Fault(cause, None, also, file=own[0], row=own[1], spreads=True))
