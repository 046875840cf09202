"""Runs one expression over a batch of rows in the locked DuckDB."""

from contextlib import suppress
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

WHOLE = ("tinyint", "smallint", "integer", "bigint", "hugeint", "utinyint", "usmallint", "uinteger", "ubigint")
NUMBERS = (*WHOLE, "decimal", "float", "double")
# A subtraction such as 100.1 - 100 leaves noise within a float's first 15 digits.
FLOAT_PLACES = 9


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
        kind = connection.sql(f"select {expression.enclosed} from inputs").types[0]
    except duckdb.Error as error:
        types = ", ".join(f"{column.name} is {natural_type(column.type)}" for column in inputs.schema)
        raise Failure(
            Side.MAPPING,
            f"The expression `{expression.text}` does not work: {reason(error)}",
            f"Check the types of the source's columns: {types}." if expression.columns else "",
        ) from error
    _check_comparisons(connection, expression)
    if kind.id not in ("list", "array"):
        return _exact_value(expression.enclosed, kind.id, expression)
    item = _exact_value("item", dict(kind.children)["child"].id, expression)  # type: ignore[union-attr]
    return f"list_transform({expression.enclosed}, lambda item: {item})"


def _exact_value(value: str, kind: str, expression: Expression) -> str:
    if kind in ("list", "array", "struct", "map", "union", "blob", "variant"):
        what = "a list in a list" if kind in ("list", "array") else f"a {kind}"
        raise Failure(Side.MAPPING, f"`{expression.text}` gives {what}.", "Give one value, or a list of them.")
    if kind in ("double", "float"):
        # By way of text, or a float's noise would become a double's digits.
        value, kind = f"round(exact({value}::text), {FLOAT_PLACES})", "decimal"
    if kind == "decimal" and expression.has_unrounded_quotient:
        return f"round({value}, {DEFAULT_PLACES})"
    return value if kind in (*NUMBERS, "boolean", "date") or kind.startswith("timestamp") else f"{value}::text"


def _check_comparisons(connection: duckdb.DuckDBPyConnection, expression: Expression) -> None:
    for operands in expression.equated:
        with suppress(duckdb.BinderException):  # an operand may name a lambda's variable
            selected = connection.sql(f"select {', '.join(operands)} from inputs")
            check_comparable(selected, Side.MAPPING, f"The expression `{expression.text}`")


def check_comparable(operands: duckdb.DuckDBPyRelation, side: Side, subject: str) -> None:
    """DuckDB refuses text > 0, but for text = 0 it rounds the text, so that '0.4' would be equal."""
    kinds = [kind.id for kind in operands.types]
    if "varchar" in kinds and set(kinds) & set(NUMBERS):
        message = f"{subject} compares {operands.columns[kinds.index('varchar')]}, which is text, with a number."
        fix = "Give the column a type of number in its source, or put the number in 'single quotes'."
        raise Failure(side, message, fix)
