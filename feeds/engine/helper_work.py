"""Carries out mapping helpers on whole columns. After a split, a helper works on each part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.base.errors import Failure, Side
from feeds.engine.column_types import ANY_DECIMAL, MAX_PLACES
from feeds.engine.helpers import Helper
from feeds.engine.rows import Fault, Faults, filled
from feeds.engine.values import as_text, convert, lost_values, natural_type, once_each


@dataclass
class HelperWork:
    label: str
    zone: ZoneInfo
    column: Callable[[str], pa.Array]
    sha256: Callable[[pa.Array], pa.Array]

    def run(self, helpers: Sequence[Helper], values: pa.Array) -> tuple[pa.Array, Faults]:
        faults: Faults = []
        for helper in helpers:
            values, found = (self._on_parts if pa.types.is_list(values.type) else self._on_values)(helper, values)
            faults += found
        return values, faults

    def _on_parts(self, helper: Helper, lists: pa.Array) -> tuple[pa.Array, Faults]:
        if helper.join or helper.makes_list:
            message = f"`{helper.name}` cannot work on the list that `{self.label}` gives."
            raise Failure(Side.MAPPING, message, "Keep one `part` first.")
        owners = pc.list_parent_indices(lists).to_numpy()
        parts, faults = self._on_values(helper, lists.flatten())
        lists = _regroup(parts, owners, len(lists))
        if helper.default:
            only = self._defaulted(pa.nulls(1, parts.type), helper.default)
            lists = pc.coalesce(lists, pa.ListArray.from_arrays([0, 1], only)[0])
        return lists, [(int(owners[at]), fault) for at, fault in faults]

    def _on_values(self, helper: Helper, values: pa.Array) -> tuple[pa.Array, Faults]:
        if helper.default is not None:
            return self._defaulted(values, helper.default), []
        if helper.round is not None:
            numbers = convert(values, ANY_DECIMAL, self.zone)
            rounded = pc.round(numbers.cast(pa.decimal256(40, MAX_PLACES)), helper.round, "half_towards_infinity")
            return rounded.cast(pa.decimal128(38, helper.round)), lost_values(values, numbers, ANY_DECIMAL, self.label)
        text = self._text(values)
        if helper.lookup:
            return self._looked_up(text, helper)
        if helper.split:
            return _split(text, helper.split, helper.part), []
        if helper.join:
            for name in helper.join:
                more = self._text(self.column(name))
                text = pc.coalesce(pc.binary_join_element_wise(text, more, helper.separator), text, more)
            return text, []
        if helper.email_sha256:
            return once_each(as_text(pc.utf8_lower(pc.utf8_trim_whitespace(text))), self.sha256), []
        change = {"trim": pc.utf8_trim_whitespace, "lower": pc.utf8_lower, "upper": pc.utf8_upper}[helper.name]
        return as_text(change(text)), []

    def _text(self, values: pa.Array) -> pa.Array:
        """A time is written by the customer's clock, so that its date part is the customer's day."""
        if not pa.types.is_timestamp(values.type):
            return as_text(values)
        text = as_text(values.cast(pa.timestamp("us", self.zone.key)))
        return pc.replace_substring_regex(text, r"(?:\.0{6})?([+-]\d\d)(\d\d)$", r"\1:\2")

    def _defaulted(self, values: pa.Array, default: str) -> pa.Array:
        """The values keep their type if the default fits it, and else become text."""
        column_type = natural_type(values.type)
        typed = convert(pa.array([default]), column_type, self.zone)
        same = convert(values, column_type, self.zone)
        if typed.null_count or same.null_count > values.null_count:
            return self._text(values).fill_null(default)
        return same.fill_null(typed[0])

    def _looked_up(self, text: pa.Array, helper: Helper) -> tuple[pa.Array, Faults]:
        table = helper.lookup or {}
        places = pc.index_in(text, pa.array(list(table), pa.string()))
        found = as_text(pa.array(list(table.values()), pa.string())).take(places)
        if helper.unlisted == "keep":
            return pc.if_else(places.is_valid(), found, text), []
        missing = np.flatnonzero(filled(text) & ~filled(places)).tolist() if helper.unlisted == "reject" else []
        return found, [(at, Fault("is not in the look-up table", self.label, text[at].as_py())) for at in missing]


def _split(text: pa.Array, mark: str, part: int | None) -> pa.Array:
    lists = pc.split_pattern(text, mark)
    parts = as_text(pc.utf8_trim_whitespace(lists.flatten()))
    if part is None:
        return _regroup(parts, pc.list_parent_indices(lists).to_numpy(), len(text))
    sizes = lists.value_lengths().fill_null(0).to_numpy()
    ends = np.cumsum(sizes)
    places = ends - sizes + part - 1 if part > 0 else ends + part
    return parts.take(pa.array(places, mask=sizes < abs(part)))


def _regroup(parts: pa.Array, owners: np.ndarray, count: int) -> pa.Array:
    """Lists of the parts that are not empty. A list with none is itself empty."""
    sizes = np.bincount(owners[filled(parts)], minlength=count)
    bounds = pa.array(np.concatenate([[0], np.cumsum(sizes)]), pa.int32())
    return pa.ListArray.from_arrays(bounds, parts.drop_null(), mask=pa.array(sizes == 0))
