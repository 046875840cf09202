"""What a mapping makes of a sample. Pages read this without loading the engine."""

from dataclasses import dataclass, field
from datetime import date

from feeds.engine.report import Finding, Tally


@dataclass(frozen=True)
class ShownRecord:
    line: str
    problems: list[str]


@dataclass
class Preview:
    tally: Tally = field(default_factory=Tally)
    valid: list[ShownRecord] = field(default_factory=list)
    rejected: list[ShownRecord] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    # Why no record could be made, by the field's path or the setting's name. Under "" when none is to blame.
    errors: dict[str, str] = field(default_factory=dict)
    days: list[date] = field(default_factory=list)  # those of the sample's rows, in order
    is_everything: bool = False
    is_whole: bool = True
