"""Reads a table or a user's query as typed rows, in a steady order."""

import re
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from feeds.base.errors import Failure, Side
from feeds.base.units import to_duration, to_zone
from feeds.engine.rows import Batches, Request, column_key
from feeds.sources.base import Session
from feeds.sources.databases.client import Column
from feeds.sources.databases.link import link_for
from feeds.sources.databases.own_query import Order, parse_query
from feeds.sources.databases.pushdown import Pushdown, push_down
from feeds.sources.typed import Raw, Typer, find_columns

if TYPE_CHECKING:
    from feeds.sources.databases.base import Database


class DatabaseReader:
    def __init__(self, source: "Database", session: Session) -> None:
        self._source = source
        self._link = link_for(source, session)
        self._client = self._link.client
        self._seconds = to_duration(source.timeout).total_seconds()
        self._declared = {column_key(name): column_type for name, column_type in source.columns.items()}
        if source.query:
            query = parse_query(source.query)
            table, self._place, self._own_order = None, "The query", query.order
            self._relation = f"(\n{self._client.escape(query.text)}\n)"
        else:
            table, self._place, self._own_order = self._link.table(source.table or ""), f"The table {source.table}", ()
            self._relation = self._client.relation(table)
        self.description = self._link.describe(self._relation, table)
        self.stored_types = {column.name: column.type for column in self.description.columns}
        self.types = {column.name: self._type(column) for column in self.description.columns}

    def __call__(self, request: Request) -> Batches:
        zone = to_zone(self._source.timezone) if self._source.timezone else request.zone
        typer = Typer(self._source.model_copy(update={"columns": self.types}), replace(request, zone=zone))
        keys = self._find(request.record_keys)
        with closing(self._fetch(request.columns, self._pushdown(request, keys, zone), keys)) as batches:
            for raw in batches:
                yield typer.typed(raw, None, self.raw_rows)

    def raw_rows(self, columns: Sequence[str]) -> Generator[Raw, None, None]:
        return self._fetch(columns, None, [])

    def settled(self, name: str, proposed: str) -> str:
        """The type of a column, given what its values suggest. Digits that are stored as text are an id."""
        [column] = self._find([name])
        if column_key(name) in self._declared:
            return self._type(column)
        if column.type == "decimal":
            return proposed if proposed.startswith("decimal") else column.type
        return "text" if proposed == "integer" and column.type == "text" and column.compared else proposed

    def _type(self, column: Column) -> str:
        return self._declared.get(column_key(column.name), column.type)

    def _find(self, names: Sequence[str]) -> list[Column]:
        places = find_columns(names, [column.name for column in self.description.columns], self._place)
        return [self.description.columns[places[name]] for name in names]

    def _pushdown(self, request: Request, keys: list[Column], zone: ZoneInfo) -> Pushdown | None:
        if not (request.window and request.time_column and all(map(self._compares_as_we_do, keys))):
            return None
        if any(re.match(r"[1-9]\d{3}-", marker) for marker in self._source.empty):  # a real date that means none
            return None
        [column] = self._find([request.time_column])
        pushdown = push_down(self._client, self._relation, column, self._type(column), request.window, zone)
        if pushdown and self._client.probes and self.description.order and column.compared != "text":
            # A table that holds only this day needs no second look for the rest of its records.
            probe = f"select 1 from {self._relation} t where {pushdown.outside} limit 1"
            if not any(len(batch[0]) for batch in list(self._link.fetch(probe, pushdown.values, self._seconds))):
                return None
        return pushdown

    def _compares_as_we_do(self, key: Column) -> bool:
        """As text, '7' and '7.0' differ. Read as integers, they are one record."""
        return key.compared is not None and (key.compared != "text" or self._type(key) == "text")

    def _fetch(self, names: Sequence[str], pushdown: Pushdown | None, keys: list[Column]) -> Generator[Raw, None, None]:
        columns = self._find(names)
        values = [self._client.selected(column) for column in columns]
        if self.description.number and self.description.number not in values:
            values.append(self.description.number)
        sql = self._statement(values or ["1"], columns, pushdown, keys if pushdown else [])
        count = 0
        with closing(self._link.fetch(sql, pushdown.values if pushdown else {}, self._seconds)) as batches:
            for batch in batches:
                numbers = np.arange(count + 1, count + 1 + len(batch[0]))
                if self.description.number:
                    with suppress(pa.ArrowInvalid):  # an unsigned key can be too large
                        numbers = batch[values.index(self.description.number)].cast(pa.int64()).to_numpy()
                count += len(numbers)
                yield _raw(names, columns, batch, numbers)
        if not count:  # an empty batch still shows the types
            yield _raw(names, columns, [pa.nulls(0, pa.string())] * len(names), np.arange(0))

    def _statement(
        self, values: list[str], columns: list[Column], pushdown: Pushdown | None, keys: list[Column]
    ) -> str:
        client, relation = self._client, self._relation
        # With its key first, a record's rows come together, and the engine need not sort them.
        order = [(client.column(key), "") for key in keys] + [self._ordering(term) for term in self._own_order]
        order += [(sql, "") for sql in self.description.order or filter(None, map(client.sortable, columns))]
        conditions = [pushdown.wanted] if pushdown else []
        if pushdown and keys:
            names = [client.column(key) for key in keys]
            whole = " and ".join(
                f"{name} in (select {name} from {relation} t where {pushdown.wanted})" for name in names
            )
            # An OR between the two would keep the planner from the index.
            conditions = [whole, f"({' or '.join(f'{name} is null' for name in names)}) and {pushdown.wanted}"]
        if not conditions and self.description.scans_in_order:
            order = []
        listed = [f"{sql} as c{at}" for at, sql in enumerate(values)]
        listed += [f"{sql} as o{at}" for at, (sql, _) in enumerate(order)]
        select = f"select {', '.join(listed)} from {relation} t"
        rows = " union all ".join(f"{select} where {condition}" for condition in conditions) or select
        ordering = ", ".join(f"o{at} {direction}" for at, (_, direction) in enumerate(order))
        shown = ", ".join(f"c{at}" for at in range(len(values)))
        return f"select {shown} from ({rows}) r" + (f" order by {ordering}" if order else "")

    def _ordering(self, term: Order) -> tuple[str, str]:
        columns = self.description.columns
        known = {str(number): column for number, column in enumerate(columns, 1)}
        known |= {column_key(column.name): column for column in columns}
        if column_key(term.column) not in known:
            message = f"The query is ordered by '{term.column}', which is not among its columns."
            raise Failure(Side.SOURCE, message, "Select it too, and order by the name that it is selected under.")
        return self._client.column(known[column_key(term.column)]), term.direction


def _raw(names: Sequence[str], columns: list[Column], batch: Sequence[pa.Array], numbers: np.ndarray) -> Raw:
    arrays = dict(zip(names, batch, strict=False))
    spelt = {name for name, column in zip(names, columns, strict=True) if column.compared in ("text", None)}
    native = {name: np.ones(len(numbers), bool) for name in names if name not in spelt}
    return Raw(
        arrays, numbers, native={name: mask for name, mask in native.items() if arrays[name].type == pa.string()}
    )
