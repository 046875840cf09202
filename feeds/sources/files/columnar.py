"""What DuckDB does for whole columns and Arrow does not: hashes and JSON. Only Feedport's own SQL runs here."""

from importlib.metadata import version

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from feeds.engine.values import as_text

Hashes = NDArray[np.uint64]
# Hashes are comparable only within one version.
HASH_VERSION = version("duckdb")


def query(sql: str, *columns: pa.Array, **parameters: object) -> list[pa.Array]:
    """The table `rows` has the columns c0, c1 and so on."""
    from feeds.engine.sandbox import ArrowStream, own_connection  # DuckDB is slow to load

    with own_connection() as cursor:
        cursor.register("rows", ArrowStream(pa.table(columns, [f"c{place}" for place in range(len(columns))])))
        result: pa.Table = cursor.sql(sql, params=parameters).to_arrow_table()
    return [column.combine_chunks() for column in result.columns]


def computed(expression: str, *columns: pa.Array) -> pa.Array:
    return query(f"select {expression} from rows", *columns)[0]


def row_hashes(columns: list[pa.Array]) -> Hashes:
    hashes: Hashes = computed(f"hash({', '.join(f'c{place}' for place in range(len(columns)))})", *columns).to_numpy()
    return hashes


def key_hashes(columns: list[pa.Array]) -> Hashes:
    """Keys are compared as text, as the engine does, since a column's type may differ between files."""
    return row_hashes(list(map(as_text, columns)))


def distinct(hashes: list[Hashes]) -> Hashes:
    """Sorted. numpy's own `unique` goes through a hash table, which is several times slower here."""
    ordered = np.sort(np.concatenate([np.zeros(0, np.uint64), *hashes]))
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def among(hashes: Hashes, ordered: Hashes) -> NDArray[np.bool_]:
    if not len(ordered):
        return np.zeros(len(hashes), bool)
    found: NDArray[np.bool_] = ordered.take(np.searchsorted(ordered, hashes), mode="clip") == hashes
    return found
