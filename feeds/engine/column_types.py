"""The column types that a source can declare."""

import re
from typing import Annotated

from pydantic import AfterValidator

COLUMN_TYPES = ("text", "integer", "decimal", "boolean", "date", "datetime")
DEFAULT_PLACES = 6
MAX_PLACES = 18
ANY_DECIMAL = f"decimal({MAX_PLACES})"


def decimal_places(column_type: str) -> int | None:
    """6 for `decimal`, 10 for `decimal(10)`, None for other types."""
    match = re.fullmatch(r"decimal(?:\((\d{1,2})\))?", column_type)
    return int(match[1] or DEFAULT_PLACES) if match else None


def _check_type(given: str) -> str:
    places = decimal_places(given)
    if given not in COLUMN_TYPES and (places is None or places > MAX_PLACES):
        raise ValueError(
            f"'{given}' is not a column type. Choose from: {', '.join(COLUMN_TYPES)}, "
            f"or decimal(N) for up to {MAX_PLACES} places."
        )
    return given


ColumnType = Annotated[str, AfterValidator(_check_type)]
