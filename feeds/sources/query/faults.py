"""Sees to it that no value that an input could not read vanishes in a query.

A faulty row takes its faults into each row of the result that it is part of, whatever the WHERE says of its
unreadable values, and into the other rows of its window functions' partitions. If one of those values decides what it
joins, it comes as a row of its own. Where the query cannot be traced, there is no telling which rows it would have
changed, and the run stops.
"""

from collections.abc import Mapping, Sequence

import duckdb
import numpy as np
import pyarrow as pa

from feeds.engine.rows import Fault, column_key, filled
from feeds.engine.sandbox import ArrowStream
from feeds.sources.query.inputs import Input
from feeds.sources.query.joins import quoted
from feeds.sources.query.syntax import Mention
from feeds.sources.query.tracing import Trace, fault_column, fault_table
from feeds.sources.typed import Raw


class Carrier:
    def __init__(
        self, connection: duckdb.DuckDBPyConnection, trace: Trace, inputs: Mapping[str, Input], wanted: Sequence[str]
    ) -> None:
        self._connection, self._trace, self._inputs = connection, trace, inputs
        # The rows whose unreadable values decide what they join, until they turn up in the result.
        self._unjoined = {source: set[int]() for source in inputs}
        for loaded in inputs.values():
            self._prepare(loaded, set(map(column_key, wanted)))
        self.faulty = {source for source, loaded in inputs.items() if loaded.faults}
        tables = enumerate(part.table for part in trace.tables)
        self.columns = {fault_column(position): table for position, table in tables if table.source in self.faulty}

    def _prepare(self, loaded: Input, wanted: set[str]) -> None:
        if not loaded.faults:
            return
        if not self._trace.follows(loaded.source) or self._has_unknown_partition(loaded):
            raise loaded.failure(
                "The query works across rows, so there is no telling which records this would change.",
                "Mend the value, or leave its row out in a query source of its own.",
            )
        source, trace = loaded.source, self._trace
        only_shown, filtered_by, matched_by = (
            trace.only_shown(source),
            trace.filtered_by(source),
            trace.matched_by(source),
        )
        kept, unjudged = {}, []
        for place, faults in loaded.faults.items():
            if faults := [fault for fault in faults if fault.spreads or column_of(fault) not in only_shown - wanted]:
                kept[place] = [
                    fault if column_of(fault) in only_shown else fault._replace(spreads=True) for fault in faults
                ]
                unjudged.append(_touches(faults, filtered_by))
                if _touches(faults, matched_by):
                    self._unjoined[source].add(place)
        loaded.faults = kept
        places = {"place": pa.array(list(loaded.faults), pa.int64()), "unjudged": pa.array(unjudged, pa.bool_())}
        places["spreads"] = pa.array([any(fault.spreads for fault in faults) for faults in kept.values()], pa.bool_())
        self._connection.register("arriving rows", ArrowStream(pa.table(places)))
        self._connection.execute(
            f'create or replace table {fault_table(loaded.source)} as from "arriving rows"'
        ).fetchall()

    def _has_unknown_partition(self, loaded: Input) -> bool:
        if not self._trace.has_windows:
            return False
        keys, matched_by = self._trace.partitioned_by(loaded.source), self._trace.matched_by(loaded.source)
        return any(
            _touches(faults, matched_by) or _touches([fault for fault in faults if fault.column], keys)
            for faults in loaded.faults.values()
        )

    def carried_by(self, rows: pa.RecordBatch) -> list[tuple[int, Fault]]:
        carried = []
        for column, table in self.columns.items():
            positions = np.flatnonzero(filled(rows[column])).tolist()
            for position, place in zip(positions, rows[column].drop_null().to_pylist(), strict=True):
                self._unjoined[table.source].discard(place)
                carried += [(position, fault) for fault in self._inputs[table.source].faults[place]]
        return carried

    @property
    def has_left_any_behind(self) -> bool:
        return any(self._unjoined.values())

    def left_behind(self, types: Mapping[str, pa.DataType]) -> tuple[Raw, pa.Array]:
        """The faulty rows that joined nothing, with such of their values as the result would have shown."""
        parts = {name: [pa.nulls(0, kind)] for name, kind in types.items()}
        lost: list[list[Fault]] = []
        for table in {table.source: table for table in self.columns.values()}.values():
            places = sorted(self._unjoined[table.source])
            lost += [self._inputs[table.source].faults[place] for place in places]
            for name, kind in types.items():
                parts[name].append(self._values(table, name, places, kind))
        faults = [(position, fault) for position, faults in enumerate(lost) for fault in faults]
        numbers = np.array([faults[0].row for faults in lost], np.int64)
        columns = {name: pa.concat_arrays(arrays) for name, arrays in parts.items()}
        return Raw(columns, numbers, faults), pa.array([faults[0].file for faults in lost], pa.string())

    def _values(self, table: Mention, name: str, places: list[int], kind: pa.DataType) -> pa.Array:
        if column := places and self._trace.passed_on(name, table):
            query = (
                f"select {quoted(column)} from {quoted(table.source)} where rowid in (select unnest(?)) order by rowid"
            )
            values = self._connection.sql(query, params=[places]).to_arrow_table().column(0).combine_chunks()
            if values.type == kind:
                return values
        return pa.nulls(len(places), kind)


def column_of(fault: Fault) -> str | None:
    return fault.column and column_key(fault.column)


def _touches(faults: list[Fault], columns: set[str]) -> bool:
    return bool(columns) and any(
        fault.column is None or fault.spreads or column_of(fault) in columns for fault in faults
    )
