"""Runs the engine on a sample. Call it in a bounded child process."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from feeds.base.errors import FeedportError
from feeds.definition.drafting.preview import Preview, ShownRecord
from feeds.definition.drafting.sample import Sample
from feeds.engine.evaluator import Evaluator, columns_of
from feeds.engine.generate import check_records
from feeds.engine.mapping import Grouped, Term
from feeds.engine.ordering import Scattered
from feeds.engine.plan import Plan
from feeds.engine.report import Findings
from feeds.engine.rows import Request
from feeds.engine.times import local_times

SHOWN_RECORDS = 20
MAX_SHOWN_LENGTH = 200_000


def make_preview(plan: Plan, path: Path) -> Preview:
    sample = Sample.load(path)
    try:
        try:
            preview = _check(plan, sample, None)
        except Scattered:
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                preview = _check(plan, sample, Path(folder))
        _add_days(preview, plan, sample)
    except FeedportError as error:
        preview = Preview(errors=_blame(plan, sample) or {"": str(error)})
    return replace(preview, is_everything=sample.is_everything, is_whole=sample.is_whole)


def _check(plan: Plan, sample: Sample, sort_in: Path | None) -> Preview:
    preview, findings = Preview(), Findings()
    for checked in check_records(plan, sample.read, preview.tally, sort_in):
        for line in checked.lines[: SHOWN_RECORDS - len(preview.valid)].to_pylist():
            preview.valid.append(ShownRecord(line.strip()[:MAX_SHOWN_LENGTH], []))
        for reject in checked.rejects[: SHOWN_RECORDS - len(preview.rejected)]:
            problems = [problem.describe() for problem in reject.problems[:5]]
            preview.rejected.append(ShownRecord(reject.line[:MAX_SHOWN_LENGTH], problems))
        for reject in checked.rejects:
            for problem in reject.problems:
                findings.add(problem)
    preview.findings = findings.commonest_first()
    return preview


def _add_days(preview: Preview, plan: Plan, sample: Sample) -> None:
    if term := plan.time:
        with closing(Evaluator(plan.zone)) as evaluator:
            for rows in sample.read(Request(columns_of(term), plan.zone)):
                times = evaluator.term(term, rows).converted("datetime", plan.zone, term).values.drop_null()
                with suppress(OverflowError, ValueError):  # a year that Python has no date for
                    preview.days = sorted(local_times(times, plan.zone).cast(pa.date32()).unique().to_pylist())


def _blame(plan: Plan, sample: Sample) -> dict[str, str]:
    """The engine stops at the first column or expression that does not work. This finds each, with its field."""
    errors: dict[str, str] = {}
    with closing(Evaluator(plan.zone)) as evaluator:
        for place, term, is_filter in _terms(plan):
            try:
                for rows in sample.read(Request(columns_of(term), plan.zone)):
                    if is_filter and term.sql:
                        evaluator.condition(term.sql, rows[:1])
                    else:
                        evaluator.term(term, rows[:1])
            except FeedportError as error:
                errors.setdefault(place, str(error))
    return errors


def _terms(plan: Plan) -> Iterator[tuple[str, Term, bool]]:
    if plan.time:
        yield plan.time_setting, plan.time, False
    nodes: list[tuple[str, Grouped]] = [("", plan.mapping), *plan.mapping.walk()]
    for path, node in nodes:
        yield from ((path or "each", key, False) for key in node.keys)
        if node.where:
            yield path or "where", Term(sql=node.where), True
        if isinstance(node, Term) and (node.column or node.sql):
            yield path, node, False
