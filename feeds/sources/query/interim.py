"""Runs a query's WITH clauses, subqueries and UNION ALLs one by one, each into a table that remembers its faults.

What is left can then be traced like any join, which keeps rows in the order of their sources, shows a join that
multiplies them, and lets a bad value fail only the records that it reaches.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy, deepcopy
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from feeds.base.settings import Json
from feeds.engine.rows import Fault
from feeds.sources.query.faults import Carrier
from feeds.sources.query.inputs import Input
from feeds.sources.query.joins import quoted
from feeds.sources.query.multiplying import JoinGuard
from feeds.sources.query.syntax import Select, is_cross_join, parts_of, syntax_tree, tables_in, written_out
from feeds.sources.query.tracing import Trace, place_column


class Untraceable(Exception):
    """The query must be judged whole."""


class _Interim(Input):
    def origins(self, places: pa.Array) -> tuple[pa.Array, pa.Array]:
        return pa.nulls(len(places), pa.string()), pc.add(places, 1)


def joins_sources_in_parts(select: Select) -> bool:
    """Run whole, such a query gives its rows in no steady order. One that only reshapes a source is spared the room."""
    node = select.node
    has_parts = node["cte_map"]["map"] or _is_plain_union(node) or any(_subqueries(node.get("from_table")))
    joins = [part for part in parts_of(node) if part.get("type") == "JOIN"]
    return bool(has_parts) and len(select.sources) > 1 and not all(map(is_cross_join, joins))


class InterimTables:
    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        inputs: Mapping[str, Input],
        names: Mapping[str, Sequence[str]],
        guard: JoinGuard,
        folder: Path,
    ) -> None:
        self._connection, self._guard, self._folder = connection, guard, folder
        self._inputs, self._names = dict(inputs), dict(names)

    def trace(self, select: Select) -> tuple[Trace, dict[str, Input]]:
        """The query with tables in the place of its parts, and those that it reads."""
        if any(part.get("type") == "RECURSIVE_CTE_NODE" for part in parts_of(select.node)):
            raise Untraceable
        try:
            node = self._flattened(deepcopy(select.node))
            return self._traced(_select(_reading(self._store(node)) if _is_plain_union(node) else node))
        # A subquery may use the columns of the tables beside it, or fail on rows that an outer WHERE would drop.
        except (duckdb.ProgrammingError, duckdb.DataError) as error:
            raise Untraceable from error

    def _traced(self, select: Select) -> tuple[Trace, dict[str, Input]]:
        trace = Trace(select, self._names)
        trace.check(self._connection)
        self._guard.mark_rows(trace, self._inputs)
        # A carrier keeps only the faults that matter to its own query.
        return trace, {source: copy(self._inputs[source]) for source in select.sources}

    def _flattened(self, node: Json) -> Json:
        clauses = node["cte_map"]["map"]
        while clauses:
            clause = clauses.pop(0)
            table = self._store(
                self._flattened(clause["value"]["query_node"]), clause["value"]["aliases"], clause["key"]
            )
            for place in list(tables_in(node)):
                if place["table_name"].lower() == clause["key"].lower():
                    renames = place["column_name_alias"]
                    place |= _mention(table, place["alias"] or place["table_name"]) | {"column_name_alias": renames}
        for place in _subqueries(node.get("from_table")):
            table = self._store(self._flattened(place["subquery"]["node"]), place["column_name_alias"], place["alias"])
            alias = place["alias"]
            place.clear()
            place |= _mention(table, alias)
        if _is_plain_union(node):
            node["children"] = [_reading(self._store(self._flattened(child))) for child in node["children"]]
        return node

    def _store(self, node: Json, renames: Sequence[str] = (), label: str = "") -> str:
        # No source's name has a space.
        table = _Interim(f"interim {len(self._inputs)}", self._folder)
        table.label = label.lower() or "a subquery"
        (self._fill_from_union if _is_plain_union(node) else self._fill)(table, node)
        if renames:
            listed, name = ", ".join(map(quoted, renames)), quoted(table.source)
            self._connection.execute(f"create or replace table {name} as from {name} renamed({listed})").fetchall()
            table.faults = _spreading(table)
        [(table.count,)] = self._connection.sql(f"select count(*) from {quoted(table.source)}").fetchall()
        self._inputs[table.source] = table
        self._names[table.source] = self._connection.sql(f"from {quoted(table.source)}").columns
        return table.source

    def _fill(self, table: Input, node: Json) -> None:
        select, name = _select(node), quoted(table.source)
        trace, inputs = self._traced(select)
        carrier = Carrier(self._connection, trace, inputs, self._connection.sql(select.text).columns)
        self._connection.execute(f"create table {name} as {trace.sql(carrier.faulty)}").fetchall()
        if carrier.columns:
            carried = self._connection.sql(f"select {', '.join(carrier.columns)} from {name}").to_arrow_table()
            for rows in carried.combine_chunks().to_batches():
                for place, fault in carrier.carried_by(rows):
                    table.faults.setdefault(place, []).append(fault)
        if carrier.has_left_any_behind:
            raise Untraceable
        for column in [*map(place_column, range(len(trace.tables))), *carrier.columns]:
            self._connection.execute(f"alter table {name} drop column {column}")

    def _fill_from_union(self, table: Input, node: Json) -> None:
        """UNION ALL keeps its parts' rows in order, and gives their columns the names of the first."""
        self._connection.execute(f"create table {quoted(table.source)} as {_select(node).text}").fetchall()
        parts = [self._inputs[child["from_table"]["table_name"]] for child in node["children"]]
        start = 0
        for part in parts:
            is_renamed = self._names[part.source] != self._names[parts[0].source]
            faults = _spreading(part) if is_renamed else part.faults
            table.faults |= {start + place: found for place, found in faults.items()}
            start += part.count


def _spreading(table: Input) -> dict[int, list[Fault]]:
    """Under another name, a bad value could be in any column."""
    return {place: [fault._replace(spreads=True) for fault in faults] for place, faults in table.faults.items()}


def _is_plain_union(node: Json) -> bool:
    return node.get("setop_type") in ("UNION", "UNION_BY_NAME") and node["setop_all"] and not node["modifiers"]


def _subqueries(place: Json | None) -> Iterator[Json]:
    if place and place["type"] == "SUBQUERY":
        yield place
    elif place and place["type"] == "JOIN":
        yield from _subqueries(place["left"])
        yield from _subqueries(place["right"])


def _select(node: Json) -> Select:
    tree = syntax_tree("select 1")
    tree["statements"][0]["node"] = node
    return Select(written_out(tree), tree)


def _reading(table: str) -> Json:
    node: Json = syntax_tree(f"from {quoted(table)}")["statements"][0]["node"]
    return node


def _mention(table: str, alias: str) -> Json:
    place: Json = _reading(table)["from_table"]
    return place | {"alias": alias}
