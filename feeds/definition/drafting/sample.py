"""A few whole records' rows of a source, kept in a file so that a preview need not read the source again."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from feeds.engine.rows import FAULTS, FILE, ROW, Batches, Reader, Request, add_faults, column_key, faults_of
from feeds.engine.values import as_text
from feeds.sources.typed import find_columns

MAX_RECORDS = 1000
FIRST_ROWS = 5000
MAX_ROWS = 20_000
MAX_BYTES = 4_000_000  # of the first rows
SECONDS_TO_SEARCH = 15


@dataclass(frozen=True)
class Sample:
    rows: pa.RecordBatch | None
    is_everything: bool  # the source has no other rows
    is_whole: bool  # no other row of the source belongs to these records

    def save(self, path: Path) -> None:
        rows = self.rows if self.rows is not None else pa.record_batch({})
        facts = {"is_everything": "1" * self.is_everything, "is_whole": "1" * self.is_whole}
        with pa.ipc.new_file(str(path), rows.schema.with_metadata(facts)) as file:
            file.write_batch(rows)

    @classmethod
    def load(cls, path: Path) -> "Sample":
        file = pa.ipc.open_file(pa.py_buffer(path.read_bytes()))
        rows, facts = file.get_batch(0), file.schema.metadata
        return cls(rows if len(rows) else None, bool(facts[b"is_everything"]), bool(facts[b"is_whole"]))

    def read(self, request: Request) -> Batches:
        """The sample as a source. As in a run, a bad value matters only in a column that is asked for."""
        if self.rows is None:
            return
        find_columns(request.columns, self.rows.schema.names[:-3], "The source")
        asked = [column_key(name) for name in request.columns]
        rows = self.rows.select([*asked, FILE, ROW]).append_column(FAULTS, pa.nulls(len(self.rows), pa.string()))
        found = [(at, fault) for at, faults in faults_of(self.rows).items() for fault in faults]
        yield add_faults(rows, [(at, one) for at, one in found if not one.column or column_key(one.column) in asked])


def take_sample(read: Reader, request: Request, keys: Sequence[str]) -> Sample:
    """The first records, by the columns `keys`, with their other rows from wherever they are in the source."""
    deadline = time.monotonic() + SECONDS_TO_SEARCH
    with closing(read(request)) as batches:
        head: list[pa.RecordBatch] = []
        for rows in batches:
            head.append(rows)
            if sum(map(len, head)) > FIRST_ROWS:
                break
        if not any(map(len, head)):
            return Sample(None, True, True)
        start = pa.concat_batches(head)
        size = max(1, min(FIRST_ROWS, len(start) * MAX_BYTES // start.nbytes))
        if not keys:
            return Sample(start[: min(size, MAX_RECORDS)], len(start) <= min(size, MAX_RECORDS), True)
        wanted = _key_of(start[:size], keys).unique()[:MAX_RECORDS]
        found = [start.filter(pc.is_in(_key_of(start, keys), wanted))]
        seen, kept, is_whole = len(start), len(found[0]), True
        for rows in batches:
            found.append(rows.filter(pc.is_in(_key_of(rows, keys), wanted.drop_null())))
            seen, kept = seen + len(rows), kept + len(found[-1])
            if kept > MAX_ROWS or time.monotonic() > deadline:
                is_whole = False
                break
    is_whole = is_whole and kept <= MAX_ROWS
    return Sample(pa.concat_batches(found)[:MAX_ROWS], is_whole and seen == kept, is_whole)


def _key_of(rows: pa.RecordBatch, keys: Sequence[str]) -> pa.Array:
    texts = [as_text(rows[column_key(key)]) for key in keys]
    return reduce(lambda left, right: pc.binary_join_element_wise(left, right, "\0"), texts)


def differing_columns(path: Path, keys: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Those whose values differ in most of the sample's records that have several. Refunds differ in any case."""
    if (rows := Sample.load(path).rows) is None:
        return []
    records, found = _key_of(rows, keys), []
    for name in columns:
        values = rows[column_key(name)].cast(pa.float64(), safe=False)
        sales = pa.table({"record": records, "value": values}).drop_null().filter(pc.field("value") > 0)
        counts = sales.group_by("record").aggregate([("value", "count"), ("value", "count_distinct")])
        several, differing = (counts.filter(pc.field(f"value_{count}") > 1) for count in ("count", "count_distinct"))
        found += [name] * (2 * len(differing) > len(several))
    return found
