"""Excel workbooks. Reading one is slow and a sheet has at most a million rows, so it is read once and kept."""

import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa

from feeds.base.errors import Failure, Side, suggest
from feeds.base.settings import Json
from feeds.engine.rows import Fault, column_key
from feeds.sources.files.formats.base import File, OpenFile
from feeds.sources.files.formats.cells import Faulty, Native, visible_sheets
from feeds.sources.files.formats.header import HEAD_ROWS, count_expected, find_header, names_in
from feeds.sources.limits import check_columns
from feeds.sources.survey import Question
from feeds.sources.typed import Raw

BATCH_ROWS = 20_000
NO_VALUE = "is an error, or a formula that Excel has not worked out"


class Workbook(OpenFile):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        self._lock = threading.Lock()
        self._read: tuple[list[str], list[Raw]] | None = None

    def names(self) -> list[str]:
        return names_in(self._header(self._likeliest(())[0], ())[1])

    def proposals(self) -> tuple[Json, list[Question]]:
        if len(self._heads) == 1:
            return {}, []
        sheet = self._likeliest(())[0]
        choices: list[tuple[object, str]] = [(name, f"the sheet '{name}'") for name in self._heads]
        return {"sheet": sheet}, [
            Question("", "The workbook has several sheets. Which has the rows?", "sheet", choices)
        ]

    def rows(self, columns: Sequence[str], part: int) -> Iterator[Raw]:
        with self._lock:
            header, batches = self._read = self._read or self._read_sheet(columns)
        places = {name: str(place) for name, place in self.find(columns, header).items()}
        for raw in batches:
            values = {name: raw.columns[place] for name, place in places.items()}
            faults = [
                (at, fault._replace(column=name))
                for at, fault in raw.faults
                for name, place in places.items()
                if fault.column == place and fault.value not in self.file.source.empty
            ]
            yield Raw(values, raw.numbers, faults, {name: raw.native[place] for name, place in places.items()})

    @cached_property
    def _heads(self) -> dict[str, list[list[str]]]:
        """The first rows of each sheet that may be meant."""
        stated = self.file.source.sheet
        with visible_sheets(self.file) as sheets:
            names = [name for name in sheets if not stated or column_key(name) == column_key(stated)]
            if stated and not names:
                raise Failure(Side.SOURCE, f"{self.file.name} has no sheet '{stated}'.", suggest(stated, sheets))
            heads = {name: list(islice(sheets[name](), HEAD_ROWS)) for name in names}
        if heads := {name: rows for name, rows in heads.items() if find_header(rows, set()) is not None}:
            return heads
        raise self.file.empty()

    def _header(self, sheet: str, columns: Sequence[str]) -> tuple[int, list[str]]:
        at = find_header(self._heads[sheet], self.expected(columns)) or 0
        header = self._heads[sheet][at]
        width = max(place for place, name in enumerate(header, 1) if name.strip())
        check_columns(self.file.name, width)
        return at + 1, header[:width]

    def _likeliest(self, columns: Sequence[str]) -> list[str]:
        """The sheets with most of the expected columns, the widest first."""
        headers = {name: self._header(name, columns)[1] for name in self._heads}
        counts = {name: count_expected(header, self.expected(columns)) for name, header in headers.items()}
        best = [name for name in counts if counts[name] == max(counts.values())]
        return sorted(best, key=lambda name: -len(headers[name]))

    def _read_sheet(self, columns: Sequence[str]) -> tuple[list[str], list[Raw]]:
        sheet, *others = self._likeliest(columns)
        number, header = self._header(sheet, columns)
        self.find(columns, header)
        if others:
            message = f"In {self.file.name}, the sheets '{sheet}' and '{others[0]}' both have the columns."
            raise Failure(Side.SOURCE, message, "Set the source's `sheet` to the one that is meant.")
        with visible_sheets(self.file) as sheets:
            below = islice(enumerate(sheets[sheet](), 1), number, None)
            rows = ((number, row[: len(header)]) for number, row in below if any(map(str.strip, row[: len(header)])))
            batches = [_batch(batch, len(header)) for batch in iter(lambda: list(islice(rows, BATCH_ROWS)), [])]
        return header, batches or [_batch([], len(header))]


def _batch(rows: list[tuple[int, list[str]]], width: int) -> Raw:
    """Its columns are named by their positions."""
    columns, native, faults = {}, {}, []
    for place, *cells in zip_longest(map(str, range(width)), *(row for _, row in rows), fillvalue=""):
        columns[place] = pa.array(cells, pa.string())
        native[place] = np.array([isinstance(cell, Native) for cell in cells], bool)
        faults += [(at, Fault(NO_VALUE, place, str(cell))) for at, cell in enumerate(cells) if isinstance(cell, Faulty)]
    return Raw(columns, np.array([number for number, _ in rows], np.int64), faults, native)
