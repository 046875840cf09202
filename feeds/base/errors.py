"""Errors that people are meant to read. Anything else that is raised is a bug in Feedport."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from difflib import get_close_matches
from enum import StrEnum


class Side(StrEnum):
    """Whose side an error is on."""

    SOURCE = "source"
    MAPPING = "mapping"
    DESTINATION = "destination"
    PARTNER = "partner"
    FEEDPORT = "feedport"


class FeedportError(Exception):
    """Says what happened and what to do about it."""

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(f"{message} {fix}".strip())
        self.message = message
        self.fix = fix


class Refused(FeedportError):
    """A request that cannot be met as it stands. Nothing was changed."""


Place = tuple[str | int, ...]


class Invalid(Refused):
    """Settings that are wrong, each at a place such as `("destination", "bucket")`."""

    def __init__(self, *problems: tuple[Place, str]) -> None:
        lines = [f"{'.'.join(map(str, place))}: {text}" if place else text for place, text in problems]
        super().__init__("\n".join(lines))
        self.problems = problems


@contextmanager
def at(*place: str | int) -> Iterator[None]:
    """Say where in the settings the block's refusals belong."""
    try:
        yield
    except Invalid as error:
        raise Invalid(*(((*place, *inner), text) for inner, text in error.problems)) from error
    except Refused as error:
        raise Invalid((place, str(error))) from error


class Failure(FeedportError):
    """Work that went wrong. `retry` says whether trying again can help, and `retry_after` how long to wait first."""

    def __init__(
        self, side: Side, message: str, fix: str = "", *, retry: bool = False, retry_after: timedelta | None = None
    ) -> None:
        super().__init__(message, fix)
        self.side = side
        self.retry = retry
        self.retry_after = retry_after


class SourceNotReady(Failure):
    """The data has not arrived. The run waits for it until its deadline."""

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(Side.SOURCE, message, fix, retry=True)


def suggest(name: str, known: Iterable[str]) -> str:
    """Name the nearest match to a misspelt name, or else the choices."""
    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    choices = list(by_folded.values())
    if not choices:
        return "There are none yet."
    return f"Choose from: {', '.join(choices[:30])}{', …' if len(choices) > 30 else ''}."
