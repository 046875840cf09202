"""CSV. Every column is read as text, so that no value changes before its declared type is applied."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from feeds.base.errors import SourceNotReady
from feeds.engine.rows import Fault
from feeds.sources.formats import unpacked
from feeds.sources.typed import Raw, find_columns

BLOCK_SIZE = 4 << 20


def read(path: Path, name: str, columns: Sequence[str]) -> Iterator[Raw]:
    with io.TextIOWrapper(unpacked(path, name), encoding="utf-8-sig", newline="") as text:
        header = next(csv.reader(text), None)
    if header is None:
        raise SourceNotReady(f"{name} is empty.", "A day with no rows still needs its header.")
    places = find_columns(columns, header, name)
    names = [str(position) for position in range(len(header))]
    misshapen: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        misshapen.append(row)
        return "skip"

    with unpacked(path, name) as stream:
        reader = arrow_csv.open_csv(
            stream,
            arrow_csv.ReadOptions(
                use_threads=False, block_size=BLOCK_SIZE, column_names=names, skip_rows_after_names=1
            ),
            arrow_csv.ParseOptions(newlines_in_values=True, invalid_row_handler=set_aside),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[place] for place in places.values()] or names[:1],
            ),
        )
        number = 2
        for batch in reader:
            skipped = [row.number for row in misshapen if row.number >= number]
            numbers = np.arange(number, number + len(batch) + len(skipped))
            numbers = np.setdiff1d(numbers, skipped, assume_unique=True)[: len(batch)]
            yield Raw({column: batch[names[place]] for column, place in places.items()}, numbers)
            number = numbers[-1] + 1 if len(batch) else number
    if misshapen:
        yield _salvage(misshapen, places)


def _salvage(rows: list[arrow_csv.InvalidRow], places: dict[str, int]) -> Raw:
    """Keep what can be seen of misshapen rows, so that their orders are rejected with them."""
    cells = [dict(enumerate(next(csv.reader([row.text]), []))) for row in rows]
    columns = {name: pa.array([row.get(place) for row in cells], pa.string()) for name, place in places.items()}
    causes = [
        f"has {'more' if row.actual_columns > row.expected_columns else 'fewer'} fields than the header" for row in rows
    ]
    faults = [(at, Fault(cause, value=row.text)) for at, (cause, row) in enumerate(zip(causes, rows, strict=True))]
    return Raw(columns, np.array([row.number for row in rows]), faults)
