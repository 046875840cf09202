"""Works out a column or expression for many rows at once. An expression that fails, fails only its rows."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.base.errors import Failure, Side
from feeds.engine.column_types import DEFAULT_PLACES
from feeds.engine.expressions import Expression, parse_expression
from feeds.engine.json_text import quote
from feeds.engine.mapping import Term
from feeds.engine.rows import Fault, Mask, Positions, column_key, filled, is_true
from feeds.engine.sandbox import ArrowStream, locked_connection, reason, time_limit
from feeds.engine.step_work import StepWork
from feeds.engine.values import as_text, convert, lost_values, natural_type

SECONDS_PER_BATCH = 30
Faults = list[tuple[int, Fault]]


@dataclass
class Evaluated:
    values: pa.Array
    faults: Faults = field(default_factory=list)

    def converted(self, column_type: str, zone: ZoneInfo, term: Term) -> "Evaluated":
        values = convert(self.values, column_type, zone)
        return Evaluated(values, self.faults + lost_values(self.values, values, column_type, label(term)))


def label(term: Term) -> str:
    return term.column or term.sql or ""


def columns_of(term: Term) -> tuple[str, ...]:
    own = parse_expression(term.sql).columns if term.sql else (term.column,) if term.column else ()
    joined = (name for step in term.then for name in step.join or [])
    return tuple({column_key(name): name for name in (*own, *joined)}.values())


class Evaluator:
    """`among` picks rows of the batch. Results and faults count from the first row picked."""

    def __init__(self, zone: ZoneInfo, seconds: float = SECONDS_PER_BATCH) -> None:
        self.zone = zone
        self._seconds = seconds
        self._connection: duckdb.DuckDBPyConnection | None = None
        self._lock = threading.Lock()

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def term(self, term: Term, rows: pa.RecordBatch, among: Positions | None = None) -> Evaluated:
        def column(name: str) -> pa.Array:
            return rows[column_key(name)] if among is None else rows[column_key(name)].take(among)

        if term.column:
            result = Evaluated(column(term.column))
        else:
            result = self._worked_out(term, column, len(rows if among is None else among))
        values, faults = StepWork(label(term), self.zone, column, self._sha256).run(term.then, result.values)
        return Evaluated(values, result.faults + faults)

    def _sha256(self, text: pa.Array) -> pa.Array:
        return self._run(parse_expression("sha256(address)"), pa.table({"address": text})).values

    def _worked_out(self, term: Term, column: Callable[[str], pa.Array], count: int) -> Evaluated:
        expression = parse_expression(label(term))
        inputs = {name: column(name) for name in expression.columns}
        result = self._run(expression, pa.table(inputs or {"_": pa.nulls(count, pa.int8())}))
        kind = result.values.type
        if pa.types.is_list(kind) or pa.types.is_decimal(kind):
            return result
        return result.converted(natural_type(kind), self.zone, term)

    def condition(self, where: str, rows: pa.RecordBatch, among: Positions | None = None) -> tuple[Mask, Faults]:
        result = self.term(Term(sql=where), rows, among)
        if not pa.types.is_boolean(result.values.type):
            fix = "Write a comparison, such as Quantity > 0."
            raise Failure(Side.MAPPING, f"The filter `{where}` is not true or false.", fix)
        return is_true(result.values), result.faults

    def key(self, terms: Sequence[Term], rows: pa.RecordBatch, among: Positions | None = None) -> Evaluated:
        """One text for each row that tells groups apart. It is null, with a fault, where a part is empty."""
        parts, faults = [], []
        for term in terms:
            result = self.term(term, rows, among)
            if pa.types.is_list(result.values.type):
                raise Failure(Side.MAPPING, f"`each: {label(term)}` is a list.", "Group by a single value.")
            parts.append(as_text(result.values))
            empty = set(np.flatnonzero(~filled(parts[-1])).tolist()) - {at for at, _ in result.faults}
            faults += result.faults
            faults += [(at, Fault("is empty, and rows are grouped by it", label(term))) for at in sorted(empty)]
        key = parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*map(quote, parts), ", ")
        return Evaluated(key, faults)

    def _run(self, expression: Expression, inputs: pa.Table) -> Evaluated:
        with self._lock:
            connection = self._connection = self._connection or locked_connection(self.zone)
            connection.register("inputs", ArrowStream(inputs))
            with time_limit(connection, self._seconds, f"The expression `{expression.text}`"):
                value = _exact_form(connection, expression, inputs)
                try:
                    return Evaluated(_select(connection, value))
                except (duckdb.DataError, duckdb.InvalidInputException):
                    # Inside a list, a result of null can be told from a failure.
                    tried = _select(connection, f"try([{value}])")
        failed = np.flatnonzero(~filled(tried))
        shown = [", ".join(map(str, row.values())) for row in _texts(inputs.take(failed)).to_pylist()]
        faults = [
            (position, Fault("cannot be worked out for these values", expression.text, text))
            for position, text in zip(failed.tolist(), shown, strict=True)
        ]
        return Evaluated(pc.list_element(tried, 0), faults)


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
