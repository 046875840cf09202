"""Parquet, whose columns bring their own types."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from pyarrow import parquet

from feeds.sources.formats import unpacked
from feeds.sources.typed import Raw, find_columns

BATCH_ROWS = 40_000


def read(path: Path, name: str, columns: Sequence[str]) -> Iterator[Raw]:
    with ExitStack() as stack:
        if name.lower().endswith(".gz"):  # Parquet is read from its end, which a gzip stream cannot do
            copy = stack.enter_context(tempfile.NamedTemporaryFile())
            shutil.copyfileobj(stack.enter_context(unpacked(path, name)), copy)
            copy.flush()
            path = Path(copy.name)
        file = stack.enter_context(parquet.ParquetFile(path, pre_buffer=False))
        present = file.schema_arrow.names
        stored = {column: present[place] for column, place in find_columns(columns, present, name).items()}
        number = 1
        for batch in file.iter_batches(BATCH_ROWS, columns=list(stored.values()), use_threads=False):
            numbers = np.arange(number, number + len(batch))
            yield Raw({column: batch[stored_name] for column, stored_name in stored.items()}, numbers)
            number += len(batch)
