"""The suffixes of new versions: a to z, then za to zz, then zza.

They are in order as plain text, by length first, and inside whole file names, so any way of comparing them agrees.
"""

from collections.abc import Iterable
from itertools import count
from string import ascii_lowercase

FIRST_SUFFIX = "a"


def suffix_above(taken: Iterable[str]) -> str:
    """The lowest suffix that sorts after all of these, whoever chose them."""
    folded = [suffix.lower() for suffix in taken]
    highest, longest = max(folded, default=""), max(map(len, folded), default=0)
    suffixes = ("z" * extra + letter for extra in count(max(longest - 1, 0)) for letter in ascii_lowercase)
    return next(suffix for suffix in suffixes if suffix > highest)
