"""Parquet, whose columns bring their own types. Each row group is a part."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from feeds.base.settings import Json
from feeds.engine.rows import column_key
from feeds.engine.times import PER_SECOND, TIMESTAMP
from feeds.sources.files.formats.base import File, OpenFile
from feeds.sources.files.formats.nesting import is_within, needs_unnesting, propose_unnesting, unnested
from feeds.sources.limits import check_columns, check_nesting, check_size
from feeds.sources.survey import Question
from feeds.sources.typed import Raw

BATCH_ROWS = 40_000
LIST_STEPS = re.compile(r"\.(list|bag)\.(element|item|array_element)")
UNITS = {"milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}


class Parquet(OpenFile):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        with ExitStack() as stack, self._reading():
            self._path = stack.enter_context(file.unpacked())
            self._metadata = parquet.read_metadata(self._path)
            check_columns(file.name, self._metadata.num_columns)
            with self._open() as opened:
                self._schema = opened.schema_arrow
            self._types = dict(chain.from_iterable(self._leaves(field.name, field.type, 1) for field in self._schema))
            self._kept = stack.pop_all()
        self._groups = [self._metadata.row_group(part) for part in range(self._metadata.num_row_groups)]
        self._firsts = np.cumsum([1, *(group.num_rows for group in self._groups)])
        self.part_count = len(self._groups) or 1

    def close(self) -> None:
        self._kept.close()

    def names(self) -> list[str]:
        return list(self._types)

    def proposals(self) -> tuple[Json, list[Question]]:
        lists = [name for name, kind in self._types.items() if _is_list(kind) and pa.types.is_struct(kind.value_type)]
        return propose_unnesting(self.file, lists)

    def rows(self, columns: Sequence[str], part: int) -> Iterator[Raw]:
        stored = self._stored_names(columns)
        needed = [*stored.values(), self.file.source.unnest or ""]
        fields = [field for field in self._schema if any(is_within(name, field.name) for name in needed)]
        number = int(self._firsts[part])
        with self._reading():
            for batch in self._batches(fields, part):
                values, numbers = dict(zip(batch.schema.names, batch.columns, strict=True)), np.arange(len(batch))
                while nested := next((name for name in values if self._opens(name, values[name].type)), None):
                    outer = values.pop(nested)
                    if _is_list(outer.type):
                        items, owners = unnested(outer)
                        values = {name: column.take(owners) for name, column in values.items()} | {nested: items}
                        numbers = numbers[owners]
                    else:
                        values |= zip((f"{nested}.{name}" for name in outer.type.names), outer.flatten(), strict=True)
                values |= {name: values[name].cast(TIMESTAMP) for name in self._in_utc if _is_time(values.get(name))}
                yield Raw({column: _flat(values[name]) for column, name in stored.items()}, numbers + number)
                number += len(batch)

    def bounds(self, column: str) -> pa.Array | None:
        name = self._stored_names([column]).get(column, "")
        stored = {self._metadata.schema.column(place).path: place for place in range(self._metadata.num_columns)}
        if not self._groups or name not in self._schema.names or name not in stored:
            return None
        kind, layout = self._types[name], self._metadata.schema.column(stored[name])
        stated = [group.column(stored[name]).statistics for group in self._groups]
        sure = [one if one and one.has_min_max and one.null_count == 0 else None for one in stated]
        if pa.types.is_timestamp(kind) and layout.physical_type == "INT64":
            # As counts, since a Python time has no room for nanoseconds.
            unit = UNITS[json.loads(layout.logical_type.to_json())["timeUnit"]]
            counts = [end for one in sure for end in ((one.min_raw, one.max_raw) if one else (None, None))]
            return pa.array(counts, pa.timestamp(unit, kind.tz))
        if pa.types.is_integer(kind) or pa.types.is_date(kind) or kind in (pa.string(), pa.large_string()):
            return pa.array([end for one in sure for end in ((one.min, one.max) if one else (None, None))], kind)
        return None

    def _stored_names(self, columns: Sequence[str]) -> dict[str, str]:
        for outer in (name for name, kind in self._types.items() if _is_list(kind)):
            for column in columns:
                if column_key(column).startswith(f"{column_key(outer)}."):
                    raise needs_unnesting(self.file, column, outer)
        names = self.names()
        return {column: names[place] for column, place in self.find(columns, names).items()}

    def _batches(self, fields: list[pa.Field], part: int) -> Iterator[pa.RecordBatch]:
        if not self._groups or not self._groups[part].num_rows:
            yield pa.RecordBatch.from_pylist([], pa.schema(fields))
            return
        check_size(self.file.name, self._groups[part].total_byte_size, self._path.stat().st_size)
        with self._open() as file:
            yield from file.iter_batches(BATCH_ROWS, [part], [field.name for field in fields], use_threads=False)

    def _open(self) -> parquet.ParquetFile:
        # In nanoseconds, an INT96 time such as 9999-12-31 would wrap round.
        options = {"pre_buffer": False, "page_checksum_verification": True, "coerce_int96_timestamp_unit": "us"}
        return parquet.ParquetFile(self._path, metadata=self._metadata, **options)

    @cached_property
    def _in_utc(self) -> set[str]:
        """The columns of INT96 times. They name no zone, but Spark and Hive store UTC. Arrow states its own types."""
        if b"ARROW:schema" in (self._metadata.metadata or {}):
            return set()
        layouts = map(self._metadata.schema.column, range(self._metadata.num_columns))
        return {LIST_STEPS.sub("", layout.path) for layout in layouts if layout.physical_type == "INT96"}

    def _opens(self, name: str, kind: pa.DataType) -> bool:
        return bool(pa.types.is_struct(kind) or (_is_list(kind) and is_within(self.file.source.unnest or "", name)))

    def _leaves(self, name: str, kind: pa.DataType, depth: int) -> Iterator[tuple[str, pa.DataType]]:
        check_nesting(self.file.name, depth)
        if not self._opens(name, kind):
            yield name, kind
        elif _is_list(kind):
            yield from self._leaves(name, kind.value_type, depth + 1)
        else:
            for field in kind:
                yield from self._leaves(f"{name}.{field.name}", field.type, depth + 1)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError, UnicodeError) as error:
            raise self.file.damaged(str(error).replace(str(self.file.path), self.file.name)) from error


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind))


def _is_time(values: pa.Array | None) -> bool:
    return values is not None and pa.types.is_timestamp(values.type)


def _flat(values: pa.Array) -> pa.Array:
    """A list that is not unnested is JSON text, as it is in a JSON file."""
    if pa.types.is_nested(values.type):
        from feeds.sources.files.columnar import computed

        return computed("to_json(c0)::text", values)
    if pa.types.is_duration(values.type):  # in seconds, whatever unit the writer chose
        tick = pa.scalar(1 / Decimal(PER_SECOND[values.type.unit]))
        return pc.multiply(values.cast(pa.int64()).cast(pa.decimal128(19)), tick)
    if isinstance(values.type, pa.UuidType):
        return pa.array([value and str(value) for value in values.to_pylist()], pa.string())
    return values
