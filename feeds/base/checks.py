"""One line of a connection test."""

from dataclasses import dataclass
from enum import StrEnum

from feeds.base.errors import FeedportError


class Outcome(StrEnum):
    PASSED = "passed"
    WARNING = "warning"  # runs would work, but someone should look
    FAILED = "failed"
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class Check:
    title: str
    outcome: Outcome
    detail: str = ""
    fix: str = ""

    @classmethod
    def failed(cls, title: str, error: FeedportError, consequence: str = "") -> "Check":
        return cls(title, Outcome.FAILED, f"{error.message} {consequence}".strip(), error.fix)
