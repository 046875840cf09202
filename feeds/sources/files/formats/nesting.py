"""Names for nested values. A field of an object is `customer.email`, and so is a field of an unnested list's items."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.base.errors import Failure, Side
from feeds.base.settings import Json
from feeds.engine.rows import Positions, column_key
from feeds.sources.files.formats.base import File
from feeds.sources.survey import Question


def is_within(name: str, outer: str) -> bool:
    """Whether a column is `outer` itself, or lies inside it."""
    return f"{column_key(name)}.".startswith(f"{column_key(outer)}.")


def unnested(lists: pa.Array) -> tuple[pa.Array, Positions]:
    """The items, and the position of each one's list. An empty list gives one null, so that its row is not lost."""
    sizes = pc.list_value_length(lists).fill_null(0).to_numpy()
    owners = np.repeat(np.arange(len(lists)), np.maximum(sizes, 1))
    is_item = sizes[owners] > 0
    return lists.flatten().take(pa.array(np.cumsum(is_item) - 1, mask=~is_item)), owners


def needs_unnesting(file: File, column: str, outer: str) -> Failure:
    message = f"In {file.name}, '{outer}' is a list, so '{column}' has several values for a row."
    return Failure(Side.SOURCE, message, f"Set the source's `unnest` to {outer}, for one row for each item.")


def propose_unnesting(file: File, lists: Sequence[str]) -> tuple[Json, list[Question]]:
    """`lists` are the lists of objects. Unnesting changes what a row is, so only an order's lines are taken unasked."""
    if file.source.unnest or not lists:
        return {}, []
    lines = [name for name in lists if name.lower().endswith(("items", "lines", "products", "orders", "data"))]
    best = min(lines, key=lambda name: ("item" not in name.lower(), name.count(".")), default=None)
    if best and len(lists) == 1:
        return {"unnest": best}, []
    choices: list[tuple[object, str]] = [(name, f"one row for each of '{name}'") for name in lists]
    question = Question(lists[0], "The records hold lists. What is a row?", "unnest", [*choices, (None, "a record")])
    return {"unnest": best} if best else {}, [question]
