"""A source's path: wildcards, and the date."""

import re
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from feeds.base.patterns import whole_match

MAX_LENGTH = 1024
WILDCARDS = {"**/": "(?:[^./][^/]*/)*", "**": "(?:[^./][^/]*/)*[^/]*", "*": "[^/]*", "?": "[^/]"}
DATE = re.compile(r"\{date(?::([^{}]+))?\}")
PIECE = re.compile(r"(\*\*/|\*\*|\*|\?|\{date(?::[^{}]+)?\})")
DIRECTIVE = re.compile(r"(%-?.?)")
# From the longest span of time to the shortest.
DIGITS = {"%Y": "4", "%y": "2", "%m": "2", "%-m": "1,2", "%j": "3", "%d": "2", "%-d": "1,2"}
# Upload tools, browsers and Excel keep unfinished work under such names, and jobs mark their end with the others.
NOT_DATA = re.compile(r"(\.|~\$).*|.*\.(tmp|part|partial|filepart|crdownload|crc|md5|sha256|done)|_success|thumbs\.db")


def check_path(path: str) -> str:
    if len(path) > MAX_LENGTH:
        raise ValueError(f"Give a path of up to {MAX_LENGTH:,} characters.")
    if re.search(r"[{}]", DATE.sub("", path)):
        raise ValueError("Only the date can stand in braces, as in {date} or {date:%Y/%m/%d}.")
    for layout in DATE.findall(path):
        if unknown := [directive for directive in DIRECTIVE.findall(layout) if directive not in DIGITS]:
            raise ValueError(f"'{unknown[0]}' is not a part of a date. Choose from: {', '.join(DIGITS)}.")
    if path.count("*") > 8:
        raise ValueError("Use `*` at most 8 times.")
    return path


@dataclass(frozen=True)
class Pattern:
    path: str

    @property
    def is_dated(self) -> bool:
        return bool(DATE.search(self.path))

    def on(self, day: date) -> "Pattern":
        return Pattern(DATE.sub(lambda match: day.strftime(match[1] or "%Y-%m-%d"), self.path))

    @property
    def prefix(self) -> str:
        """What every matching name starts with."""
        return self._pieces[0]

    def matches(self, name: str) -> bool:
        if len(self._pieces) > 1 and NOT_DATA.fullmatch(name.rpartition("/")[2].lower()):
            return False
        return whole_match(self._regex, name) is not None

    def date_in(self, name: str) -> tuple[int, ...]:
        """The parts of a matching name's date, in an order that sorts."""
        digits = whole_match(self._regex, name)
        assert digits is not None
        parts = dict(zip((piece for piece in self._pieces if piece in DIGITS), digits, strict=True))
        return tuple(int(parts[directive]) for directive in DIGITS if directive in parts)

    @cached_property
    def _pieces(self) -> list[str]:
        pieces = []
        for piece in PIECE.split(self.path.removeprefix("./")):
            match = DATE.fullmatch(piece)
            pieces += DIRECTIVE.split(match[1] or "%Y-%m-%d") if match else [piece]
        return pieces

    @cached_property
    def _regex(self) -> str:
        signs = WILDCARDS | {directive: rf"(\d{{{count}}})" for directive, count in DIGITS.items()}
        # Windows saves .CSV as readily as .csv.
        stem, dot, ending = self._pieces[-1].rpartition(".")
        head = "".join(signs.get(piece) or re.escape(piece) for piece in self._pieces[:-1])
        return f"{head}{re.escape(stem + dot)}(?i:{re.escape(ending)})"
