"""Validates rendered lines, as the bytes that will be sent, and parts the good from the rejected."""

import json
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from feeds.engine.plan import Plan
from feeds.engine.render import Rendering
from feeds.engine.report import Problem
from feeds.engine.validation import Validator


@dataclass(frozen=True)
class Reject:
    key: str | None
    rows: int
    problems: list[Problem]
    line: str


@dataclass(frozen=True)
class Checked:
    lines: pa.Array
    rows: int
    rejects: list[Reject]
    # The sum of the lines' hashes, which no order of lines can change.
    fingerprint: int
    filled: Counter[str]


class Checker:
    def __init__(self, plan: Plan) -> None:
        self._validator, self._largest = Validator(plan.schema), plan.largest_record
        stamps = {name: value for name, value in plan.stamps.items() if name not in plan.mapping.fields}
        self._stamps = json.dumps(stamps, separators=(",", ":"))[1:-1]

    def check(self, rendering: Rendering) -> Checked:
        lines = self._stamped(rendering.lines)
        texts = _as_bytes(lines)
        problems = rendering.problems
        for record in self._validator.failing(texts):
            # A value that could not be read also shows as missing. Its first cause is the one to mend.
            if record not in problems:
                problems[record] = [
                    Problem(found.field, found.cause, *rendering.locate(record, found.steps), value=found.value)
                    for found in self._validator.explain(texts[record])
                ]
        if self._largest and lines.nbytes > self._largest:
            cause = f"is over the {self._largest / 10**6:g} MB that the partner takes in one record"
            for record in np.flatnonzero(pc.binary_length(lines).to_numpy() > self._largest).tolist():
                problems.setdefault(record, [Problem("", cause, *rendering.locate(record, []))])
        sizes = rendering.records.sizes
        rejects = [
            Reject(rendering.key(record), int(sizes[record]), problems[record], texts[record].decode().strip())
            for record in sorted(problems)
        ]
        unstamped = _as_bytes(rendering.lines) if self._stamps else texts
        fingerprint = sum(map(xxhash.xxh3_64_intdigest, unstamped))
        fingerprint -= sum(xxhash.xxh3_64_intdigest(unstamped[record]) for record in problems)
        if rejects:
            good = np.ones(len(lines), bool)
            good[list(problems)] = False
            lines, sizes = lines.filter(good), sizes[good]
        return Checked(lines, int(sizes.sum()), rejects, fingerprint, rendering.filled)

    def _stamped(self, lines: pa.Array) -> pa.Array:
        if not self._stamps:
            return lines
        stamped = pc.binary_replace_slice(lines, -len("}\n"), -len("}\n"), f",{self._stamps}")
        is_bare = pc.equal(lines, "{}\n")
        return pc.if_else(is_bare, f"{{{self._stamps}}}\n", stamped) if is_bare.true_count else stamped


def _as_bytes(lines: pa.Array) -> list[bytes]:
    texts: list[bytes] = lines.cast(pa.binary()).to_numpy(zero_copy_only=False).tolist()
    return texts
