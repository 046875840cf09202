"""Works out a column or expression for many rows at once. An expression that fails, fails only its rows."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.base.errors import Failure, Side
from feeds.engine.expressions import Expression, parse_expression
from feeds.engine.helper_work import HelperWork
from feeds.engine.json_text import quote
from feeds.engine.mapping import Term
from feeds.engine.rows import Fault, Faults, Mask, Positions, column_key, filled, is_true
from feeds.engine.values import as_text, convert, lost_values, natural_type

if TYPE_CHECKING:
    from feeds.engine.sql_work import SqlWork

SECONDS_PER_BATCH = 30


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
    joined = (name for helper in term.then for name in helper.join or [])
    return tuple({column_key(name): name for name in (*own, *joined)}.values())


def _unless_blank(text: pa.Array) -> pa.Array:
    is_blank = pc.utf8_is_space(text)
    return pc.if_else(is_blank, None, text) if is_blank.true_count else text


class Evaluator:
    """`among` picks rows of the batch. Results and faults count from the first row picked."""

    def __init__(self, zone: ZoneInfo, seconds: float = SECONDS_PER_BATCH) -> None:
        self.zone = zone
        self._seconds = seconds
        self._sql: SqlWork | None = None
        self._lock = threading.Lock()

    def close(self) -> None:
        if self._sql:
            self._sql.close()

    def term(self, term: Term, rows: pa.RecordBatch, among: Positions | None = None) -> Evaluated:
        def column(name: str) -> pa.Array:
            return rows[column_key(name)] if among is None else rows[column_key(name)].take(among)

        if term.column:
            result = Evaluated(column(term.column))
        else:
            result = self._worked_out(term, column, len(rows if among is None else among))
        values, faults = HelperWork(label(term), self.zone, column, self._sha256).run(term.then, result.values)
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
            parts.append(_unless_blank(as_text(result.values)))
            empty = set(np.flatnonzero(~filled(parts[-1])).tolist()) - {at for at, _ in result.faults}
            faults += result.faults
            faults += [(at, Fault("is empty, and rows are grouped by it", label(term))) for at in sorted(empty)]
        key = parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*map(quote, parts), ", ")
        return Evaluated(key, faults)

    def _run(self, expression: Expression, inputs: pa.Table) -> Evaluated:
        from feeds.engine.sql_work import SqlWork  # DuckDB is slow to load, and many mappings have no SQL

        with self._lock:
            self._sql = self._sql or SqlWork(self.zone, self._seconds)
            return Evaluated(*self._sql.run(expression, inputs))
