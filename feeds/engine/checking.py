"""Validates rendered lines, as the bytes that will be sent, and parts the good from the rejected."""

import json
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from feeds.engine.json_text import VALUES_IN_MEMORY, bytes_of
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
        self._are_built_here = not plan.is_verbatim  # and so each line is sure to be one JSON value
        stamps = {name: value for name, value in plan.stamps.items() if name not in plan.mapping.fields}
        self._stamps = json.dumps(stamps, separators=(",", ":"))[1:-1]

    def check(self, rendering: Rendering) -> Checked:
        lines = self._stamped(rendering.lines)
        problems, fingerprint = rendering.problems, 0
        for start in range(0, len(lines), VALUES_IN_MEMORY):
            some = slice(start, start + VALUES_IN_MEMORY)
            texts = bytes_of(lines[some])
            # Where one record has a problem, more are likely to.
            is_sound = self._are_built_here and not problems and self._validator.all_valid(texts)
            for at in [] if is_sound else self._validator.failing(texts):
                # A value that could not be read also shows as missing. Its first cause is the one to mend.
                if (record := start + at) not in problems:
                    problems[record] = [
                        Problem(found.field, found.cause, *rendering.locate(record, found.steps), value=found.value)
                        for found in self._validator.explain(texts[at])
                    ]
            fingerprint += _hash(bytes_of(rendering.lines[some]) if self._stamps else texts)
        if self._largest and lines.nbytes > self._largest:
            cause = f"is over the {self._largest / 10**6:g} MB that the partner takes in one record"
            for record in np.flatnonzero(pc.binary_length(lines).to_numpy() > self._largest).tolist():
                problems.setdefault(record, [Problem("", cause, *rendering.locate(record, []))])
        sizes = rendering.records.sizes
        if not problems:
            return Checked(lines, int(sizes.sum()), [], fingerprint, rendering.filled)
        bad = np.zeros(len(lines), bool)
        bad[list(problems)] = True
        rejects = [
            Reject(rendering.key(record), int(sizes[record]), problems[record], text.decode().strip())
            for record, text in zip(sorted(problems), bytes_of(lines.filter(bad)), strict=True)
        ]
        fingerprint -= _hash(bytes_of(rendering.lines.filter(bad)))
        return Checked(lines.filter(~bad), int(sizes[~bad].sum()), rejects, fingerprint, rendering.filled)

    def _stamped(self, lines: pa.Array) -> pa.Array:
        if not self._stamps:
            return lines
        stamped = pc.binary_replace_slice(lines, -len("}\n"), -len("}\n"), f",{self._stamps}")
        is_bare = pc.equal(lines, "{}\n")
        return pc.if_else(is_bare, f"{{{self._stamps}}}\n", stamped) if is_bare.true_count else stamped


def _hash(texts: list[bytes]) -> int:
    return sum(map(xxhash.xxh3_64_intdigest, texts))
