"""Keeps a repeated row in a look-up source, such as a product listed twice, from doubling what was sold."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from feeds.base.errors import Failure, Side
from feeds.engine.rows import Fault
from feeds.sources.query.inputs import Input
from feeds.sources.query.tracing import Trace, place_column


class Lookups:
    """A traced result is in the order of its tables' rows, so a second match comes straight after the first."""

    def __init__(self, sources: Sequence[str], trace: Trace, inputs: Mapping[str, Input]) -> None:
        joined = [part.table.source for part in trace.tables]
        for source in sources:
            if source not in joined[1:] or not trace.is_in_source_order:
                message = f"`lookups` cannot check '{source}'."
                raise Failure(Side.SOURCE, message, "It needs a plain join of sources, with no ORDER BY or GROUP BY.")
        self._watched = {at: inputs[source] for at, source in enumerate(joined) if at and source in sources}
        self.columns = [place_column(at) for at in range(max(self._watched, default=-1) + 1)]
        self._last = np.full((1, len(self.columns)), -2)

    def second_matches(self, rows: pa.RecordBatch) -> list[tuple[int, Fault]]:
        if not self._watched:
            return []
        places = np.vstack([self._last, np.column_stack([rows[name].fill_null(-1) for name in self.columns])])
        self._last, is_same = places[-1:], places[1:] == places[:-1]
        faults = []
        for at, loaded in self._watched.items():
            for position in np.flatnonzero(is_same[:, :at].all(axis=1) & ~is_same[:, at]).tolist():
                files, numbers = loaded.origins(pa.array(places[position : position + 2, at]))
                first, second = (file or loaded.source for file in files.to_pylist())
                cause = f"has more than one match in {loaded.source}, which would count it twice"
                other = f"also {first}, row {numbers[0]}"
                faults.append((position, Fault(cause, None, other, file=second, row=numbers[1].as_py(), spreads=True)))
        return faults
