"""The one streaming pass: read, select, group, render, validate, split and compress.

Each stage works on a batch while the one before it prepares the next, so memory stays flat.
"""

import json
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from feeds.engine.checking import Checked, Checker, Reject
from feeds.engine.evaluator import Evaluator
from feeds.engine.ordering import Scattered, gathered_by_key, unless_scattered, whole_records
from feeds.engine.parts import Packing, Part, PartFile, PartWriter
from feeds.engine.plan import Plan
from feeds.engine.render import Rendering
from feeds.engine.report import Finding, Findings, Problem, Tally
from feeds.engine.rows import Reader
from feeds.engine.selection import Selection
from feeds.engine.threads import in_own_thread, quick_thread_switches

T = TypeVar("T")
Progress = Callable[[Tally], None]


@dataclass(frozen=True)
class Output:
    parts: list[Part]
    tally: Tally
    findings: list[Finding]
    rejects: Part | None  # gzipped JSON Lines: each rejected record with its problems
    fingerprint: str
    filled: dict[str, int]  # for each mapped field, how many values were not empty


def generate(plan: Plan, read: Reader, folder: Path, packing: Packing, progress: Progress | None = None) -> Output:
    """Write a document's parts into `folder`. `progress` is called between batches, and may raise to stop."""
    with quick_thread_switches():
        try:
            return _write(plan, read, folder, packing, progress, gather_in=None)
        except Scattered:
            return _write(plan, read, folder, packing, progress, gather_in=folder)


def check_records(plan: Plan, read: Reader, tally: Tally, gather_in: Path | None) -> Generator[Checked, None, None]:
    """Validated batches. Unless there is a folder to gather rows in, this raises `Scattered` when it needs one."""
    with ExitStack() as stages:

        def ahead(items: Generator[T, None, None]) -> Generator[T, None, None]:
            return stages.enter_context(in_own_thread(items))

        checker = Checker(plan)
        evaluator = stages.enter_context(closing(Evaluator(plan.zone)))
        selection = Selection(plan, read, evaluator, tally)
        batches = selection.rows(ahead(read(plan.request)))
        if plan.mapping.keys and gather_in:
            batches = whole_records(ahead(gathered_by_key(batches, gather_in)))
        elif plan.mapping.keys:
            batches = unless_scattered(whole_records(batches))
        renderings = ahead(Rendering(plan, rows, evaluator) for rows in selection.records(batches) if len(rows))
        for checked in ahead(checker.check(rendering) for rendering in renderings):
            tally.records += len(checked.lines)
            tally.delivered += checked.rows
            tally.rejected_records += len(checked.rejects)
            tally.rejected += sum(reject.rows for reject in checked.rejects)
            yield checked


def _write(
    plan: Plan, read: Reader, folder: Path, packing: Packing, progress: Progress | None, gather_in: Path | None
) -> Output:
    tally, findings, filled, fingerprint = Tally(), Findings(), Counter[str](), 0
    with (
        closing(PartWriter(folder, packing)) as parts,
        closing(PartFile(folder / "rejects", gzip=True)) as rejects,
        closing(check_records(plan, read, tally, gather_in)) as batches,
    ):
        for checked in batches:
            parts.write(checked.lines)
            rejects.write("".join(map(_reject_line, checked.rejects)).encode(), len(checked.rejects))
            for reject in checked.rejects:
                for problem in reject.problems:
                    findings.add(problem)
            fingerprint += checked.fingerprint
            filled.update(checked.filled)
            if progress:
                progress(tally)
        if not tally.adds_up:
            raise AssertionError(f"Rows are unaccounted for: {tally}")
        return Output(
            parts.finish(),
            tally,
            findings.commonest_first(),
            rejects.finish() if rejects.records else None,
            f"{tally.records}-{fingerprint % 2**64:016x}",
            dict(filled),
        )


def _reject_line(reject: Reject) -> str:
    problems = [{name: getattr(problem, name) for name in Problem.__slots__} for problem in reject.problems]
    return json.dumps({"key": reject.key, "problems": problems, "record": reject.line}) + "\n"
