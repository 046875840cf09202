"""Cuts CSV text at a row's end, and keeps a stray quote from swallowing the rows after it.

Arrow reads on to the next quote, however far, and reports nothing. So it is given only well-formed text.
"""

import re
from dataclasses import dataclass, field

import numpy as np

QUOTE, LF, CR = b'"\n\r'
QUOTED = re.compile(rb'"(?:[^"]++|"")*+"')
LINE_END = re.compile(rb"\r\n?|\n")
FIGURES = re.compile(rb"-?\d[\d .,:/TZ+-]*")
# In narrower files, a line of an address can have as many commas as a row.
MIN_TELLING_WIDTH = 4


@dataclass
class Rows:
    data: bytes
    rest: bytes = b""  # the start of a row that goes on in the next block
    misquoted: list[int] = field(default_factory=list)  # counted from 0
    ends_open: bool = False


class Quoting:
    def __init__(self, delimiter: str, width: int) -> None:
        self._delimiter = delimiter.encode()
        self._width = width
        self._edges = self._delimiter + b"\r\n"
        self._field = re.compile(b"[^%s]*" % self._edges)

    def whole_rows(self, data: bytes, *, is_last: bool) -> Rows:
        """`data` starts a row and ends a line."""
        if QUOTE not in data:
            return Rows(data)
        end = self._well_formed_end(data)
        if end is None or (is_last and end < len(data)):
            return self._mended(data, is_last)
        return Rows(data[:end], data[end:])

    def _well_formed_end(self, data: bytes) -> int | None:
        """Where the last whole row ends, if every quote opens a field, closes one or is doubled."""
        codes = np.frombuffer(data, np.uint8)
        quotes = np.flatnonzero(codes == QUOTE)
        opening, closing = quotes[::2], quotes[1::2]
        for places in (opening - 1, closing + 1):  # at either end of the data, a quote is its own neighbour
            if codes.take(places, mode="clip").tobytes().translate(None, self._edges + b'"'):
                return None
        ends = np.flatnonzero((codes == LF) | (codes == CR) if CR in data else codes == LF)
        quotes_before = np.searchsorted(quotes, ends)
        is_quoted = quotes_before % 2 == 1
        for after in np.unique(quotes_before[is_quoted & (quotes_before < len(quotes))]).tolist():
            if self._holds_rows(data, quotes[after - 1], quotes[after]):
                return None
        return len(data) if len(opening) == len(closing) else int(ends[~is_quoted].max(initial=-1)) + 1

    def _holds_rows(self, data: bytes, start: int, end: int) -> bool:
        """Whether each line of a quoted field is a full row by itself, as when two stray quotes pair up."""
        if self._width < MIN_TELLING_WIDTH or not LINE_END.search(data, start, end):
            return False
        after = LINE_END.search(data, end)
        lines = data[_line_start(data, 0, start) : after.start() if after else None].splitlines()
        rows = [line.split(self._delimiter) for line in lines if line]
        if any(len(row) != self._width for row in rows):
            return False
        # Prose can have the right number of commas, but does not line up in figures as ids and prices do.
        return any(all(FIGURES.fullmatch(cell) for cell in column) for column in zip(*rows, strict=True))

    def _mended(self, data: bytes, is_last: bool) -> Rows:
        rows, mended = Rows(b""), bytearray()
        done = row = row_start = mended_row_start = 0
        while (quote := data.find(QUOTE, done)) >= 0:
            between = data[done:quote]
            if line_ends := len(LINE_END.findall(between)):
                row, row_start = row + line_ends, _line_start(data, done, quote)
                mended_row_start = len(mended) + row_start - done
            unpadded = between.rstrip(b" ")
            start = done + len(unpadded)
            end = self._field_end(data, quote)
            quoted = QUOTED.match(data, quote)
            if start and data[start - 1] not in self._edges:  # an inch mark, which Arrow takes as text
                mended += data[done:end]
            elif not quoted and not is_last:
                rows.data, rows.rest = bytes(mended + between)[:mended_row_start], data[row_start:]
                return rows
            elif quoted and self._ends_field(data, quoted.end()) and not self._holds_rows(data, *quoted.span()):
                mended += unpadded + quoted[0]
                end = self._field_end(data, quoted.end())
            else:
                mended += b'%s"%s"' % (unpadded, data[start:end].replace(b'"', b'""'))
                # `"Big" mug` is only text. Anything else leaves the field's extent in doubt.
                if not quoted or quoted.end() > end or data[end - 1] == QUOTE:
                    rows.misquoted.append(row)
                rows.ends_open |= not quoted
            done = end
        rows.data = bytes(mended + data[done:])
        return rows

    def _field_end(self, data: bytes, position: int) -> int:
        match = self._field.match(data, position)
        assert match
        return match.end()

    def _ends_field(self, data: bytes, position: int) -> bool:
        return not data[position : self._field_end(data, position)].strip(b" ")


def _line_start(data: bytes, floor: int, position: int) -> int:
    after_lf = data.rfind(LF, floor, position) + 1
    return max(after_lf, data.rfind(CR, max(after_lf, floor), position) + 1)
