"""Finds the header among a sheet's first rows, below any title."""

import re
from collections.abc import Sequence, Set

from feeds.engine.rows import column_key

HEAD_ROWS = 50
MAX_SNIFFED = 4000  # bytes of a line
FIGURES = re.compile(r"[\W\d]*\d[\W\dT]*")
Row = Sequence[str]


def find_header(rows: Sequence[Row], expected: Set[str]) -> int | None:
    """Its position: the row with most of the expected names, or else the one that looks like a header."""
    shown = [at for at, row in enumerate(rows) if _filled(row)]
    if not shown:
        return None
    best = max(shown, key=lambda at: (count_expected(rows[at], expected), len(_filled(rows[at]))))
    if count_expected(rows[best], expected):
        return best
    best = shown[0]
    for at in shown[1:]:
        names, cells = _filled(rows[best]), _filled(rows[at])
        # Two cells may be a title's label and value, unless the last row has as many.
        is_wide = len(names) >= 3 or len(names) == len(rows[shown[-1]]) > 1
        if is_wide and at == best + 1 and _is_wording(names) and _has_no_gaps(rows[best]):
            break
        if _is_wording(cells) and len(cells) > len(names) * _is_wording(names):
            best = at
        elif len(cells) >= 3 and len(names) >= 3:
            break
    return best


def header_line(head: bytes, delimiters: str, expected: Set[str]) -> str:
    """The header of a text file whose delimiter is not known yet."""
    lines = [line[:MAX_SNIFFED].decode(errors="ignore") for line in head.splitlines()[:HEAD_ROWS]]
    at = find_header([re.split(f"[{delimiters}]", line.replace('"', "")) for line in lines], expected)
    return "" if at is None else lines[at]


def count_expected(row: Row, expected: Set[str]) -> int:
    return len(expected & set(map(column_key, row)))


def names_in(header: Row) -> list[str]:
    """Those that can be asked for: a name that appears twice cannot."""
    keys = list(map(column_key, header))
    return [name.strip() for name, key in zip(header, keys, strict=True) if key and keys.count(key) == 1]


def _filled(row: Row) -> list[str]:
    return [cell for cell in row if cell.strip()]


def _is_wording(cells: Row) -> bool:
    return sum(bool(FIGURES.fullmatch(cell)) for cell in cells) * 4 < len(cells)


def _has_no_gaps(row: Row) -> bool:
    return all(row[1 : len(_filled(row))])
