"""Gives raw columns the types that their source declares."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from feeds.base.errors import Failure, Side, suggest
from feeds.engine.rows import Fault, Mask, Positions, Request, column_key, make_batch
from feeds.engine.values import NO_TEXT, convert, lost_values, natural_type, once_each
from feeds.sources.base import Source
from feeds.sources.judge import Judge


@dataclass(frozen=True)
class Raw:
    """Columns as a file or database holds them, under the names that were asked for."""

    columns: Mapping[str, pa.Array]
    numbers: Positions
    faults: Sequence[tuple[int, Fault]] = field(default_factory=list)
    # Where a column of text holds what was stored as a number or date, whose spelling is ours and in no doubt.
    native: Mapping[str, Mask] = field(default_factory=dict)
    # Whether the file is of a kind that is usually written with decimal commas.
    favours_commas: bool = False

    def spelt(self, name: str) -> pa.Array:
        """The values of a column that were stored as text."""
        values = self.columns[name]
        return pc.if_else(self.native[name], NO_TEXT, values) if name in self.native else values


Again = Callable[[Sequence[str]], Iterator[Raw]]


class Typer:
    def __init__(self, source: Source, request: Request) -> None:
        self._source = source
        self._types = {column_key(name): column_type for name, column_type in source.columns.items()}
        self._zone = request.zone
        self._judges: dict[tuple[str | None, str], Judge] = {}

    def typed(self, raw: Raw, file: str | None, again: Again | None = None) -> pa.RecordBatch:
        """`again` reads some columns of the same file from the start. It is called only to settle a doubt."""
        columns, faults = {}, list(raw.faults)
        broken = {position for position, _ in faults}
        for name, stored in raw.columns.items():
            # The first file settles the type of a column that is not declared, so that all files agree.
            column_type = self._types.setdefault(column_key(name), natural_type(stored.type))
            try:
                given = without_markers(stored, self._source.empty)
                if is_text(given) and column_type != "text":
                    columns[name] = self._read_text(given, raw, name, self._judge(raw, file, name, again))
                else:
                    columns[name] = convert(given, column_type, self._zone)
            except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
                message = f"The column '{name}' holds {stored.type}, which cannot be read as {column_type}."
                raise Failure(Side.SOURCE, message, "Export it as text.") from error
            faults += [lost for lost in lost_values(given, columns[name], column_type, name) if lost[0] not in broken]
        return make_batch(columns, file, raw.numbers, faults)

    def _read_text(self, text: pa.Array, raw: Raw, name: str, judge: Judge) -> pa.Array:
        if name not in raw.native:
            return once_each(text, judge.read)
        native = raw.native[name]
        spelt = once_each(pc.if_else(native, NO_TEXT, text), judge.read)
        return pc.coalesce(spelt, once_each(pc.if_else(native, text, NO_TEXT), judge.read_native))

    def _judge(self, raw: Raw, file: str | None, name: str, again: Again | None) -> Judge:
        if (file, name) not in self._judges:
            column_type = self._types[column_key(name)]
            judge = Judge(self._source, column_type, self._zone, f"The column '{name}'{f' of {file}' if file else ''}")
            judge.favours_commas = raw.favours_commas
            if again:
                judge.witnesses = [partial(_texts, again, [name])]
                # Whole numbers seldom show their mark, but the file's amounts do.
                amounts = [other for other in raw.columns if self._types.get(column_key(other), "").startswith("dec")]
                if column_type == "integer" and amounts:
                    judge.witnesses.append(partial(_texts, again, amounts))
            self._judges[file, name] = judge
        return self._judges[file, name]


def _texts(again: Again, names: Sequence[str]) -> Iterator[pa.Array]:
    for raw in again(names):
        yield from (raw.spelt(name).cast(pa.string()).unique() for name in names if is_text(raw.columns[name]))


def is_text(values: pa.Array) -> bool:
    return bool(values.type in (pa.string(), pa.large_string()))


def without_markers(values: pa.Array, markers: Sequence[str]) -> pa.Array:
    """Text of any Arrow type as plain strings, with null for each empty marker. Other values stay as they are."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if not is_text(values):
        return values
    text = values.cast(pa.string())
    if not markers:
        return text
    return pc.if_else(pc.is_in(pc.utf8_trim_whitespace(text), pa.array(markers, pa.string())), NO_TEXT, text)


def find_columns(wanted: Iterable[str], present: Sequence[str], place: str) -> dict[str, int]:
    """The position of each wanted column among those present."""
    keys = [column_key(name) for name in present]
    for name in wanted:
        if column_key(name) not in keys:
            raise Failure(Side.SOURCE, f"{place} has no column '{name}'.", suggest(name, present))
        if keys.count(column_key(name)) > 1:
            raise Failure(Side.SOURCE, f"{place} has more than one column '{name}'.", "Rename one of them.")
    return {name: keys.index(column_key(name)) for name in wanted}
