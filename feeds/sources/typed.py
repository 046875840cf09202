"""Gives raw columns the types that their source declares."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from feeds.base.errors import Failure, Side, suggest
from feeds.engine.rows import Fault, Positions, Request, column_key, make_batch
from feeds.engine.values import convert, lost_values, natural_type


@dataclass(frozen=True)
class Raw:
    """Columns as a file or database holds them, under the names that were asked for."""

    columns: Mapping[str, pa.Array]
    numbers: Positions
    faults: Sequence[tuple[int, Fault]] = field(default_factory=list)


class Typer:
    def __init__(self, declared: Mapping[str, str], request: Request) -> None:
        self._types = {column_key(name): column_type for name, column_type in declared.items()}
        self._zone = request.zone

    def typed(self, raw: Raw, file: str | None) -> pa.RecordBatch:
        columns, faults = {}, list(raw.faults)
        broken = {position for position, _ in faults}
        for name, given in raw.columns.items():
            # The first file settles the type of a column that is not declared, so that all files agree.
            column_type = self._types.setdefault(column_key(name), natural_type(given.type))
            try:
                columns[name] = convert(given, column_type, self._zone)
            except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
                message = f"The column '{name}' holds {given.type}, which cannot be read as {column_type}."
                raise Failure(Side.SOURCE, message, "Export it as text.") from error
            faults += [lost for lost in lost_values(given, columns[name], column_type, name) if lost[0] not in broken]
        return make_batch(columns, file, raw.numbers, faults)


def find_columns(wanted: Iterable[str], present: Sequence[str], place: str) -> dict[str, int]:
    """The position of each wanted column among those present."""
    keys = [column_key(name) for name in present]
    for name in wanted:
        if column_key(name) not in keys:
            raise Failure(Side.SOURCE, f"{place} has no column '{name}'.", suggest(name, present))
        if keys.count(column_key(name)) > 1:
            raise Failure(Side.SOURCE, f"{place} has more than one column '{name}'.", "Rename one of them.")
    return {name: keys.index(column_key(name)) for name in wanted}
