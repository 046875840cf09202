"""CSV and its kin. Every column is read as text, so that no value changes before its declared type is applied."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from feeds.base.errors import Failure, Side
from feeds.engine.rows import Fault, Mask, is_true
from feeds.sources.files.formats.base import OpenFile
from feeds.sources.files.formats.header import HEAD_ROWS, find_header, header_line, names_in
from feeds.sources.files.formats.quoting import Quoting, Rows
from feeds.sources.files.formats.text import LINE_ENDS, blocks, checked, garbled
from feeds.sources.limits import MAX_LINE_SIZE, check_columns
from feeds.sources.typed import Raw

DELIMITERS = "\t;,|"  # a header that holds several is most likely split by the first
HEAD_SIZE = csv.field_size_limit()
OTHER_FORMATS = {b"PK\x03\x04": "a workbook or a zip", b"PAR1": "Parquet", b"%PDF": "a PDF"}
MISQUOTED = Fault("has a quote that does not close its field")


@dataclass(frozen=True)
class Grid:
    delimiter: str
    is_padded: bool  # a space follows each delimiter
    header: list[str]
    header_number: int
    width: int


class Delimited(OpenFile):
    def names(self) -> list[str]:
        return names_in(self._grid(()).header)

    def rows(self, columns: Sequence[str], part: int) -> Iterator[Raw]:
        grid = self._grid(columns)
        places = self._places(columns, grid)
        number = 1
        for rows in self._whole_rows(grid):
            parsed = _Parsed(rows, grid, number)
            raw = parsed.raw(places)
            number += parsed.count
            if not rows.data.endswith(LINE_ENDS) and (rows.ends_open or parsed.ends_short):
                raise self.file.damaged(f"it ends in the middle of row {number - 1}, or a quote is never closed")
            yield raw

    def _whole_rows(self, grid: Grid) -> Iterator[Rows]:
        quoting, rest = Quoting(grid.delimiter, grid.width), b""
        for block in chain(blocks(self.file), [b""]):
            is_last = not block.endswith(LINE_ENDS) or len(rest) > MAX_LINE_SIZE
            rows = quoting.whole_rows(rest + block, is_last=is_last)
            rest = rows.rest
            if rows.data:
                yield rows

    @cached_property
    def _head(self) -> bytes:
        head = b""
        for block in blocks(self.file):
            head += block[: HEAD_SIZE - len(head)]
            if len(head) == HEAD_SIZE:
                head = head.rpartition(b"\n")[0] or head
                break
        for mark, kind in OTHER_FORMATS.items():
            if head.startswith(mark):
                raise Failure(Side.SOURCE, f"{self.file.name} is {kind}, not CSV.", "Give it its proper ending.")
        return head

    def _grid(self, columns: Sequence[str]) -> Grid:
        expected = self.expected(columns)
        delimiter, is_padded = self._dialect(expected)
        text = Quoting(delimiter, 0).whole_rows(self._head, is_last=True).data[:HEAD_SIZE].decode(errors="ignore")
        rows = list(islice(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), HEAD_ROWS))
        if (at := find_header(rows, expected)) is None:
            raise self.file.empty()
        header = rows[at]
        check_columns(self.file.name, len(header))
        # Some programs end every row with a delimiter but not the header, or the reverse.
        below = [row for row in rows[at + 1 :] if any(row)]
        named = max(place for place, name in enumerate(header, 1) if name.strip())
        widths = {len(row) if len(row) >= named and not any(row[named:]) else len(header) for row in below}
        return Grid(delimiter, is_padded, header, at + 1, widths.pop() if len(widths) == 1 else len(header))

    def _dialect(self, expected: set[str]) -> tuple[str, bool]:
        """The sniffer is shown only the header, since titles, decimal commas and ragged rows mislead it."""
        delimiters = (self.file.source.delimiter or DELIMITERS).replace("tab", "\t")
        sniffer = csv.Sniffer()
        sniffer.preferred = list(delimiters)
        try:
            dialect = sniffer.sniff(header_line(self._head, delimiters, expected), delimiters)
        except csv.Error:  # a header of one name has no delimiter
            return "," if "," in delimiters else delimiters, False
        return dialect.delimiter, dialect.skipinitialspace

    def _places(self, columns: Sequence[str], grid: Grid) -> dict[str, int]:
        try:
            return self.find(columns, grid.header)
        except Failure as missing:
            if self.file.source.delimiter or not set(DELIMITERS) & set("".join(grid.header)):
                raise
            fix = f"{missing.fix} If its fields are not split by {grid.delimiter!r}, set the source's `delimiter`."
            raise Failure(Side.SOURCE, missing.message, fix) from None


class _Parsed:
    """Whole rows, the first of which has the number `first`."""

    def __init__(self, rows: Rows, grid: Grid, first: int) -> None:
        self._rows, self._grid, self._first = rows, grid, first
        self._data, self._is_garbled = checked(rows.data)
        self.count = 0
        self.ends_short = False

    def raw(self, places: dict[str, int]) -> Raw:
        grid = self._grid
        table, misshapen = self._parse(sorted({*places.values(), *range(len(grid.header), grid.width)}) or [0])
        self.count = len(table) + len(misshapen)
        positions = np.delete(np.arange(self.count), [row.number - 1 for row in misshapen])
        kept = (positions + self._first > grid.header_number) & ~self._blank(table)
        if not kept.all():
            table, positions = table.filter(kept), positions[kept]
        causes = dict.fromkeys(self._rows.misquoted, MISQUOTED)
        for place in range(len(grid.header), grid.width):
            causes |= dict.fromkeys(positions[~_is_blank(table[str(place)])].tolist(), _misshapen("more"))
        columns = {name: table[str(place)] for name, place in places.items()}
        if salvaged := dict(self._salvage(misshapen, causes)):
            # What can be seen of them is kept, so that their orders are rejected with them.
            positions = np.concatenate([positions, list(salvaged)])
            order = np.argsort(positions)
            for name, place in places.items():
                cells = pa.array([row[place] if place < len(row) else None for row in salvaged.values()], pa.string())
                columns[name] = pa.concat_arrays([columns[name], cells]).take(order)
            positions = positions[order]
        if grid.is_padded:
            columns = {name: pc.ascii_ltrim(values, " ") for name, values in columns.items()}
        faulty = np.flatnonzero(np.isin(positions, list(causes))).tolist() if causes else []
        faults = [(at, causes[positions[at]]) for at in faulty] + (garbled(columns) if self._is_garbled else [])
        return Raw(columns, positions + self._first, faults, favours_commas=grid.delimiter == ";")

    def _parse(self, places: Sequence[int]) -> tuple[pa.RecordBatch, list[arrow_csv.InvalidRow]]:
        names = [str(place) for place in range(self._grid.width)]
        misshapen: list[arrow_csv.InvalidRow] = []

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            misshapen.append(row)
            return "skip"

        table = arrow_csv.read_csv(
            pa.BufferReader(self._data),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(self._data) + 1, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=self._grid.delimiter, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,  # it has been checked already
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[place] for place in places],
            ),
        )
        arrays = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
        return pa.record_batch(arrays, table.column_names), misshapen

    def _blank(self, table: pa.RecordBatch) -> Mask:
        """Rows with nothing in any column, including those that were not asked for."""
        blank = np.ones(len(table), bool)
        for values in table.columns:
            if not (blank := blank & _is_blank(values)).any():
                return blank
        return reduce(np.logical_and, map(_is_blank, self._parse(range(self._grid.width))[0].columns))

    def _salvage(self, rows: list[arrow_csv.InvalidRow], causes: dict[int, Fault]) -> Iterator[tuple[int, list[str]]]:
        delimiter = self._grid.delimiter
        for row in rows:
            position = row.number - 1
            if position + self._first > self._grid.header_number and row.text.strip(f' \t"\x1a{delimiter}'):
                is_short = row.actual_columns < row.expected_columns
                self.ends_short = is_short and row.number == self.count
                fault = causes.get(position) or _misshapen("fewer" if is_short else "more")
                causes[position] = fault._replace(value=row.text)
                yield position, next(csv.reader([row.text[:HEAD_SIZE]], delimiter=delimiter))


def _misshapen(how: str) -> Fault:
    return Fault(f"has {how} fields than the header")


def _is_blank(text: pa.Array) -> Mask:
    return is_true(pc.or_(pc.equal(pc.binary_length(text), 0), pc.ascii_is_space(text)))
