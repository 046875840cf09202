"""JSON Lines. Numbers are kept as the text that was written, since a float would change them."""

import io
import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from feeds.base.settings import Json
from feeds.engine.rows import Fault, column_key
from feeds.sources.formats import unpacked
from feeds.sources.typed import Raw, find_columns

BATCH_ROWS = 20_000
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def read(path: Path, name: str, columns: Sequence[str]) -> Iterator[Raw]:
    seen: dict[str, str] = {}
    with io.TextIOWrapper(unpacked(path, name), encoding="utf-8-sig") as text:
        lines = ((number, line) for number, line in enumerate(text, 1) if not line.isspace())
        while batch := list(islice(lines, BATCH_ROWS)):
            records = [_parse(line) for _, line in batch]
            faults = [
                (at, Fault("is not a JSON object", value=batch[at][1]))
                for at, record in enumerate(records)
                if record is None
            ]
            seen |= {column_key(key): key for record in records if record for key in record}
            keyed = [{column_key(key): value for key, value in (record or {}).items()} for record in records]
            values = {column: _column([record.get(column_key(column)) for record in keyed]) for column in columns}
            yield Raw(values, np.array([number for number, _ in batch]), faults)
    if seen:
        find_columns(columns, list(seen.values()), name)


def _parse(line: str) -> Json | None:
    try:
        record = DECODER.decode(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _column(values: list[object]) -> pa.Array:
    return pa.array(
        [value if value is None or isinstance(value, str) else json.dumps(value) for value in values],
        pa.string(),
    )
