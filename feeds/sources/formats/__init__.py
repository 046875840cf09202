"""File formats, told by the name's ending. Each module has `read(path, name, columns)`."""

import csv
import io
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from feeds.base.errors import Failure, Side
from feeds.base.settings import Registry
from feeds.sources.typed import Raw

FORMATS: Registry[Callable[[Path, str, Sequence[str]], Iterator[Raw]]] = Registry(
    "file format",
    csv="feeds.sources.formats.delimited:read",
    parquet="feeds.sources.formats.parquet:read",
    jsonl="feeds.sources.formats.json_lines:read",
    ndjson="feeds.sources.formats.json_lines:read",
    json="feeds.sources.formats.json_lines:read",
)


def read_file(path: Path, name: str, columns: Sequence[str]) -> Iterator[Raw]:
    ending = name.lower().removesuffix(".gz").rpartition(".")[2]
    if ending not in FORMATS:
        fix = f"Its name must end in one of: .{', .'.join(FORMATS)}, with or without .gz."
        raise Failure(Side.SOURCE, f"The format of {name} is not known.", fix)
    try:
        yield from FORMATS[ending](path, name, columns)
    except (pa.ArrowInvalid, OSError, UnicodeError) as error:
        message = f"{name} cannot be read: {str(error).splitlines()[0]}."
        raise Failure(Side.SOURCE, message, "Check that it is complete, and save it again as UTF-8.") from error


def unpacked(path: Path, name: str) -> pa.NativeFile:
    return pa.input_stream(str(path), compression="gzip" if name.lower().endswith(".gz") else None)


def names_in(path: Path, name: str) -> list[str]:
    if name.lower().endswith(".parquet"):
        from pyarrow import parquet

        return list(parquet.read_schema(path).names)
    with io.TextIOWrapper(unpacked(path, name), encoding="utf-8-sig", newline="") as text:
        return next(csv.reader(text), []) if ".csv" in name.lower() else list(json.loads(text.readline()))
