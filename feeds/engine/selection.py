"""Decides which rows a run is about, by its window and its filter, and counts the others."""

from dataclasses import replace
from datetime import time
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.base.errors import Failure, Side
from feeds.engine.evaluator import Evaluated, Evaluator, columns_of, label
from feeds.engine.groups import Groups, reduce
from feeds.engine.mapping import Moment, Term
from feeds.engine.plan import Plan
from feeds.engine.report import Tally
from feeds.engine.rows import (
    FILE,
    Batches,
    Fault,
    Faults,
    Mask,
    Reader,
    add_faults,
    column_key,
    faults_of,
    filled,
    is_true,
)
from feeds.engine.times import TIMESTAMP
from feeds.engine.values import natural_type
from feeds.engine.window import local_moment

if TYPE_CHECKING:
    from feeds.engine.people import ErasedRowFinder

KEY = "KEY"
RECORD = "RECORD"  # numbers the records of a batch, since that is quicker to compare than their keys
TIME = "TIME"


class Selection:
    """`rows` does what can be done row by row, and `records` the rest, once a record's rows are together."""

    def __init__(self, plan: Plan, read: Reader, evaluator: Evaluator, tally: Tally) -> None:
        self._plan = plan
        self._read = read
        self._evaluator = evaluator
        self._tally = tally
        # A record counts as changed even when the changed row is one that the filter drops.
        self._filters_last = plan.wants_changes and plan.places_whole_records

    def rows(self, batches: Batches) -> Batches:
        plan = self._plan
        for rows in batches:
            self._tally.read += len(rows)
            if plan.time:
                times = self._times(rows, plan.time)
                rows = _blame(rows, times.faults, plan.time_setting).append_column(TIME, times.values)
            if not self._filters_last:
                rows = self._filter(rows)
            if plan.time and not plan.places_whole_records:
                rows = self._place(rows, Groups.singles(len(rows)), plan.time)
            if plan.mapping.keys:
                keys = self._evaluator.key(plan.mapping.keys, rows)
                rows = rows.append_column(KEY, keys.values)
                rows = rows if self._filters_last else _blame(rows, keys.faults, "each")
            yield rows

    def records(self, batches: Batches) -> Batches:
        plan = self._plan
        finder = plan.erased and plan.erased.finder(plan.mapping, plan.request.columns, self._evaluator)
        for rows in batches:
            if plan.time and plan.places_whole_records:
                rows = self._place(rows, Groups.runs(rows[RECORD]), plan.time)
            if self._filters_last:
                rows = self._filter(rows)
                rows = _blame(rows, self._evaluator.key(plan.mapping.keys, rows).faults, "each")
            yield self._without_erased(rows, finder) if finder and len(rows) else rows

    def _without_erased(self, rows: pa.RecordBatch, finder: "ErasedRowFinder") -> pa.RecordBatch:
        theirs = finder.theirs(
            rows, Groups.runs(rows[RECORD]) if self._plan.mapping.keys else Groups.singles(len(rows))
        )
        count = int(np.count_nonzero(theirs))
        self._tally.filtered += count
        self._tally.erased += count
        return _keep(rows, ~theirs)

    def _filter(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        if not (where := self._plan.mapping.where):
            return rows
        passing, faults = self._evaluator.condition(where, rows)
        rows = _blame(rows, faults, "where")
        # A row that the filter could not judge is kept, to be rejected. It must not vanish.
        passing = passing | _in_doubt(rows, Term(sql=where)) | _broken(rows) | _tainted(rows)
        outside = 0
        if self._plan.time and not self._filters_last:
            outside = int(np.count_nonzero(~passing & filled(rows[TIME]) & ~self._inside(rows[TIME])))
        self._tally.outside += outside
        self._tally.filtered += int(np.count_nonzero(~passing)) - outside
        return _keep(rows, passing)

    def _place(self, rows: pa.RecordBatch, groups: Groups, term: Term) -> pa.RecordBatch:
        times, _ = reduce(rows[TIME], groups, term.take if isinstance(term, Moment) and term.take else "max")
        inside = self._inside(times)
        if rows[TIME].null_count:
            unreadable = (_in_doubt(rows, term) | _broken(rows)) & ~filled(rows[TIME])
            missing = ~filled(times)[groups.owners] & ~unreadable
            if (undated := unreadable | missing).any():
                elsewhere = is_true(pc.is_in(rows[FILE], self._files_of_other_days))
                inside = inside | groups.with_any(undated & ~elsewhere)
                empty = Fault("is empty, so the row has no day", label(term))
                rows = _blame(rows, [(at, empty) for at in np.flatnonzero(missing).tolist()], self._plan.time_setting)
        if inside.all():
            return rows
        kept = inside[groups.owners]
        self._tally.outside += int(np.count_nonzero(~kept))
        return _keep(rows, kept)

    @cached_property
    def _files_of_other_days(self) -> pa.Array:
        """A row with no day counts against the days that its file holds. This takes a second look to tell."""
        term = self._plan.time
        assert term
        dated, inside = set(), set()
        for rows in self._read(replace(self._plan.request, columns=columns_of(term), record_keys=())):
            times = self._times(rows, term).values
            dated.update(rows[FILE].filter(filled(times)).unique().to_pylist())
            inside.update(rows[FILE].filter(self._inside(times)).unique().to_pylist())
        return pa.array(list(dated - inside - {None}), pa.string())

    def _times(self, rows: pa.RecordBatch, term: Term) -> Evaluated:
        result = self._evaluator.term(term, rows)
        given = natural_type(result.values.type)
        if given not in ("text", "date", "datetime") or pa.types.is_list(result.values.type):
            message = f"`{self._plan.time_setting}: {label(term)}` is {given}, not a date."
            raise Failure(Side.MAPPING, message, "Choose a column of type date or datetime.")
        times = result if given == "datetime" else result.converted("datetime", self._plan.zone, term)
        if self._plan.wants_changes and given != "datetime":
            return replace(times, values=self._widen_dates(result.values, times.values))
        return times

    def _widen_dates(self, given: pa.Array, times: pa.Array) -> pa.Array:
        """A change with only a date may have come at any hour, so it counts on the whole of that day."""
        window, zone = self._plan.window, self._plan.zone
        assert window
        noon = local_moment(window.start.astimezone(zone).date(), time(12), zone)
        is_date = pc.less_equal(pc.utf8_length(pc.utf8_trim_whitespace(given.cast(pa.string()))), len("2024-06-13"))
        same_day = pc.and_(is_date, pc.equal(times, pa.scalar(noon, TIMESTAMP)))
        return pc.if_else(same_day, pa.scalar(window.start, TIMESTAMP), times)

    def _inside(self, times: pa.Array) -> Mask:
        window = self._plan.window
        assert window
        inside = is_true(pc.greater_equal(times, pa.scalar(window.start, TIMESTAMP)))
        return inside & is_true(pc.less(times, pa.scalar(window.end, TIMESTAMP))) if window.end else inside


def _keep(rows: pa.RecordBatch, kept: Mask) -> pa.RecordBatch:
    return rows if kept.all() else rows.filter(kept)


def _blame(rows: pa.RecordBatch, faults: Faults, setting: str) -> pa.RecordBatch:
    """Add faults to the rows that have none yet. In the others they only follow from the first."""
    if not faults:
        return rows
    faulty = faults_of(rows) if setting == "each" else {}
    return add_faults(rows, [(at, fault._replace(field=setting)) for at, fault in faults if at not in faulty])


def _in_doubt(rows: pa.RecordBatch, term: Term) -> Mask:
    """The rows for which a term has no sure value, because it or one of its columns could not be read."""
    return _with_fault_in(rows, {column_key(name) for name in (*columns_of(term), label(term))})


def _broken(rows: pa.RecordBatch) -> Mask:
    return _with_fault_in(rows, {None})


def _tainted(rows: pa.RecordBatch) -> Mask:
    """The rows whose values a query may have worked out from one that could not be read."""
    mask = np.zeros(len(rows), bool)
    mask[[position for position, faults in faults_of(rows).items() if any(fault.spreads for fault in faults)]] = True
    return mask


def _with_fault_in(rows: pa.RecordBatch, columns: set[str] | set[None]) -> Mask:
    mask = np.zeros(len(rows), bool)
    for position, faults in faults_of(rows).items():
        mask[position] = any((fault.column and column_key(fault.column)) in columns for fault in faults)
    return mask
