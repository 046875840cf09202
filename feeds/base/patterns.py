"""Matching against patterns that are built from users' text.

Python's `re` backtracks, so a name with a few wildcards could keep it busy for years. RE2's time is linear.
"""

from functools import lru_cache
from typing import Any


def whole_match(pattern: str, text: str) -> tuple[str, ...] | None:
    """The groups, if the pattern matches all of the text."""
    match = _compiled(pattern).fullmatch(text.encode(errors="replace").decode())  # a file's name need not be UTF-8
    return tuple(match.groups()) if match else None


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> Any:
    import re2

    return re2.compile(pattern)
