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


def mark_multiplied_rows(
    query: "Query", connection: duckdb.DuckDBPyConnection, trace: Trace, inputs: Mapping[str, Input]
) -> None:
    joins = trace.checkable_joins()
    if unchecked := set(query.lookups) - set(joins.values()):
        message = f"`lookups` cannot check '{min(unchecked)}'."
        raise Failure(Side.SOURCE, message, "It needs a plain join of sources, with no WITH, DISTINCT or LIMIT.")
    for position, source in joins.items():
        if source in query.many_to_many and source not in query.lookups:
            continue
        connection.execute(f'create table "joined pairs" as {trace.pairs_sql(position)}').fetchall()
        [(second_matches, shared_rows)] = connection.sql(SURPLUS).fetchall()
        twice = f"has more than one match in {source}, which would count it twice"
        if second_matches and source in query.lookups:
            _mark(inputs[source], connection.sql(SECOND_MATCHES), twice)
        elif 0 < second_matches <= shared_rows:
            _mark(inputs[source], connection.sql(SECOND_MATCHES), f"{twice} {IF_MEANT}")
        elif 0 < shared_rows < second_matches:
            cause = f"has a row of {source} that matches more than one other, and would count twice {IF_MEANT}"
            _mark(inputs[source], connection.sql(SHARED_ROWS), cause)
        connection.execute('drop table "joined pairs"')


def _mark(loaded: Input, found: duckdb.DuckDBPyRelation, cause: str) -> None:
    places, firsts = found.limit(MAX_FAULTY_ROWS + 1).to_arrow_table().columns
    if len(places) > MAX_FAULTY_ROWS:
        raise Failure(Side.SOURCE, f"In over {MAX_FAULTY_ROWS:,} cases a record {cause}.", "Check what it joins on.")

    def origins(of: pa.ChunkedArray) -> Iterator[tuple[str, int]]:
        files, numbers = loaded.origins(of.combine_chunks())
        return zip(files.fill_null(loaded.source).to_pylist(), numbers.to_pylist(), strict=True)

    for place, own, first in zip(places.to_pylist(), origins(places), origins(firsts), strict=True):
        also = f"with {loaded.source}" if own == first else "also {}, row {}".format(*first)
        loaded.faults.setdefault(place, []).append(Fault(cause, None, also, file=own[0], row=own[1], spreads=True))
