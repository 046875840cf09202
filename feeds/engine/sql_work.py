"""Runs one expression over a batch of rows in the locked DuckDB."""

from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.base.errors import Failure, Side
from feeds.engine.column_types import DEFAULT_PLACES
from feeds.engine.expressions import Expression
from feeds.engine.rows import Fault, filled
from feeds.engine.sandbox import ArrowStream, locked_connection, reason, time_limit
from feeds.engine.values import as_text, natural_type


class SqlWork:
    def __init__(self, zone: ZoneInfo, seconds: float) -> None:
        self._connection = locked_connection(zone)
        self._seconds = seconds

    def close(self) -> None:
        self._connection.close()

    def run(self, expression: Expression, inputs: pa.Table) -> tuple[pa.Array, list[tuple[int, Fault]]]:
        connection = self._connection
        connection.register("inputs", ArrowStream(inputs))
        with time_limit(connection, self._seconds, f"The expression `{expression.text}`"):
            value = _exact_form(connection, expression, inputs)
            try:
                return _select(connection, value), []
            except (duckdb.DataError, duckdb.InvalidInputException):
                # Inside a list, a result of null can be told from a failure.
                tried = _select(connection, f"try([{value}])")
        failed = np.flatnonzero(~filled(tried))
        shown = [", ".join(map(str, row.values())) for row in _texts(inputs.take(failed)).to_pylist()]
        faults = [
            (position, Fault("cannot be worked out for these values", expression.text, text))
            for position, text in zip(failed.tolist(), shown, strict=True)
        ]
        return pc.list_element(tried, 0), faults


def _texts(table: pa.Table) -> pa.Table:
    return pa.table({name: as_text(table[name].combine_chunks()) for name in table.column_names})


def _select(connection: duckdb.DuckDBPyConnection, value: str) -> pa.Array:
    return connection.sql(f"select {value} from inputs").to_arrow_table().column(0).combine_chunks()


def _exact_form(connection: duckdb.DuckDBPyConnection, expression: Expression, inputs: pa.Table) -> str:
    """The expression, wrapped so that it gives one of our types and no float noise."""
    try:
        kind = connection.sql(f"select {expression.enclosed} from inputs").types[0].id
    except duckdb.Error as error:
        types = ", ".join(f"{column.name} is {natural_type(column.type)}" for column in inputs.schema)
        raise Failure(
            Side.MAPPING,
            f"The expression `{expression.text}` does not work: {reason(error)}",
            f"Check the types of the source's columns: {types}." if expression.columns else "",
        ) from error
    if kind in ("struct", "map", "union", "blob"):
        raise Failure(Side.MAPPING, f"`{expression.text}` gives a {kind}.", "Give one value, or a list.")
    value = expression.enclosed
    if kind in ("double", "float"):
        value, kind = f"exact({value})", "decimal"
    if kind == "decimal" and expression.has_unrounded_quotient:
        return f"round({value}, {DEFAULT_PLACES})"
    return f"cast({value} as text)" if kind in ("interval", "time", "uuid", "enum", "bit") else value
