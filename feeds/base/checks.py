"""One line of a connection test."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from feeds.base.errors import FeedportError


class Outcome(StrEnum):
    """From best to worst."""

    PASSED = "passed"
    UNCHECKED = "unchecked"
    WARNING = "warning"  # runs would work, but someone should look
    FAILED = "failed"


@dataclass(frozen=True)
class Check:
    title: str
    outcome: Outcome
    detail: str = ""
    fix: str = ""

    @classmethod
    def failed(cls, title: str, error: FeedportError, consequence: str = "") -> "Check":
        return cls(title, Outcome.FAILED, f"{error.message} {consequence}".strip(), error.fix)


def worst_of_each(checks: Iterable[Check]) -> list[Check]:
    """One check of each title."""
    worst: dict[str, Check] = {}
    for check in checks:
        worst[check.title] = max(worst.get(check.title, check), check, key=lambda one: list(Outcome).index(one.outcome))
    return list(worst.values())
