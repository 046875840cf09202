"""What a pass found: where every row went, and why records were rejected."""

from dataclasses import dataclass

MAX_FINDINGS = 200
MAX_SAMPLES = 5
MAX_VALUE_LENGTH = 300


@dataclass
class Tally:
    """In rows: read = delivered + outside + filtered + rejected."""

    read: int = 0
    delivered: int = 0
    outside: int = 0
    filtered: int = 0
    rejected: int = 0
    records: int = 0
    rejected_records: int = 0
    erased: int = 0  # of the filtered rows, those of erased people

    @property
    def adds_up(self) -> bool:
        return self.read == self.delivered + self.outside + self.filtered + self.rejected


@dataclass(frozen=True, slots=True)
class Problem:
    """One reason to reject one record. It reads as `<column or field> <cause>`."""

    field: str
    cause: str
    file: str | None = None
    row: int | None = None
    column: str | None = None
    value: str | None = None

    def describe(self) -> str:
        place = ", ".join(filter(None, [self.file, f"row {self.row}" if self.row else None]))
        subject = self.column or self.field or ("the record" if self.value else "the row")
        value = "" if self.value is None else f": {self.value}"
        return f"{place}{': ' if place else ''}{subject} {self.cause}{value}"


@dataclass
class Finding:
    field: str
    cause: str
    count: int
    samples: list[Problem]


class Findings:
    """Problems counted by field and cause."""

    def __init__(self) -> None:
        self._by_cause: dict[tuple[str, str], Finding] = {}

    def add(self, problem: Problem) -> None:
        key = (problem.field, problem.cause)
        if key not in self._by_cause:
            key = key if len(self._by_cause) < MAX_FINDINGS else ("", "has other problems")
            self._by_cause.setdefault(key, Finding(*key, 0, []))
        finding = self._by_cause[key]
        finding.count += 1
        if len(finding.samples) < MAX_SAMPLES:
            finding.samples.append(problem)

    def commonest_first(self) -> list[Finding]:
        return sorted(self._by_cause.values(), key=lambda finding: -finding.count)


def shorten(value: str | None) -> str | None:
    return value if value is None or len(value) <= MAX_VALUE_LENGTH else value[:MAX_VALUE_LENGTH] + "…"
