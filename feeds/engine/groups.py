"""Rows of a batch gathered into groups, and one value from each group."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.engine.mapping import Take
from feeds.engine.rows import Mask, Positions, filled, is_true
from feeds.engine.values import as_text


@dataclass(frozen=True)
class Groups:
    """Group `i` has the members from `bounds[i]` up to `bounds[i + 1]`, and may have none.

    `among` gives each member's position in the batch. It is None when the members are the batch's rows.
    """

    bounds: Positions
    among: Positions | None = None

    @classmethod
    def singles(cls, count: int) -> Self:
        return cls(np.arange(count + 1))

    @classmethod
    def of_sizes(cls, sizes: Positions, among: Positions | None = None) -> Self:
        return cls(np.concatenate([[0], np.cumsum(sizes)]), among)

    @classmethod
    def runs(cls, keys: pa.Array) -> Self:
        """Neighbours with the same key. A null key is the same as no other."""
        return cls(np.flatnonzero(_edges(keys)))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def sizes(self) -> Positions:
        return np.diff(self.bounds)

    @cached_property
    def owners(self) -> Positions:
        """Each member's group."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def positions(self) -> Positions:
        return np.arange(self.bounds[-1]) if self.among is None else self.among

    @cached_property
    def are_singles(self) -> bool:
        return bool(self.bounds[-1] == len(self) and self.sizes.all())

    def keeping(self, members: Mask) -> "Groups":
        """The same groups with only some of their members."""
        if members.all():
            return self
        return Groups(np.concatenate([[0], np.cumsum(members)])[self.bounds], self.positions[members])

    def with_any(self, members: Mask) -> Mask:
        return self.keeping(members).sizes > 0

    def split_by_row(self) -> tuple["Groups", "Groups"]:
        """A group for each member, and those groups gathered under these."""
        return Groups(np.arange(self.bounds[-1] + 1), self.among), Groups(self.bounds)

    def split_by_key(self, keys: pa.Array) -> tuple["Groups", "Groups"]:
        """The same for each key within a group, in the order of first appearance."""
        edges = _edges(keys)
        edges[self.bounds] = True
        runs = Groups(np.flatnonzero(edges), self.among)
        starts = runs.bounds[:-1]
        codes = keys.take(starts).dictionary_encode(null_encoding="encode").indices.to_numpy()
        pairs = self.owners[starts] * len(keys) + codes
        if np.diff(np.sort(pairs)).all():  # no key comes back, so no row need move
            return runs, Groups(np.searchsorted(runs.bounds, self.bounds))
        _, first_runs, subgroups = np.unique(pairs, return_index=True, return_inverse=True)
        firsts = starts[first_runs]
        members = subgroups[runs.owners]
        order = np.argsort(firsts[members], kind="stable")
        inner = Groups.of_sizes(np.bincount(members)[np.argsort(firsts)], self.positions[order])
        return inner, Groups(np.searchsorted(np.sort(firsts), self.bounds))

    def agree_on(self, values: pa.Array) -> bool:
        """Whether the members of each group have one value."""
        edges = _edges(values)
        edges[self.bounds] = False
        return not edges.any()


def _edges(values: pa.Array) -> Mask:
    """For each place before, between and after the values, whether a run of equal ones starts or ends there."""
    edges = np.ones(len(values) + 1, bool)
    edges[1:-1] = ~is_true(pc.equal(values[1:], values[:-1]))
    return edges


def reduce(values: pa.Array, groups: Groups, take: Take | None) -> tuple[pa.Array, Positions]:
    """One value for each group, skipping nulls. Without `take`, also the members that disagree with it."""
    nobody = np.zeros(0, np.int64)
    if groups.are_singles and take != "count":
        return values, nobody
    members = filled(values)
    groups, values = groups.keeping(members), values.drop_null()
    if take == "count":
        return pa.array(groups.sizes), nobody
    if take == "sum":
        return _aggregate(_with_room_to_add(values), groups, take), nobody
    ends = groups.bounds[1:] - 1 if take == "last" else groups.bounds[:-1]
    chosen = values.take(pa.array(ends, mask=groups.sizes == 0))
    if take in ("first", "last"):
        return chosen, nobody
    comparable = as_text(values) if pa.types.is_list(values.type) else values
    if groups.agree_on(comparable):
        return chosen, nobody
    if take:
        return _aggregate(values, groups, take), nobody
    differing = is_true(pc.not_equal(comparable, comparable.take(ends[groups.owners])))
    return chosen, np.flatnonzero(members)[differing]


def _with_room_to_add(numbers: pa.Array) -> pa.Array:
    """Arrow lets a sum wrap round."""
    if pa.types.is_integer(numbers.type):
        return numbers.cast(pa.decimal128(38, 0))
    largest = max(abs(end or 0) for end in pc.min_max(numbers).as_py().values())
    has_room = largest * len(numbers) < 10 ** (37 - numbers.type.scale)
    return numbers if has_room else numbers.cast(pa.decimal256(76, numbers.type.scale))


def _aggregate(values: pa.Array, groups: Groups, function: str) -> pa.Array:
    table = pa.table({"owner": groups.owners, "value": values})
    totals = table.group_by("owner", use_threads=False).aggregate([("value", function)])
    places = pc.index_in(pa.array(np.arange(len(groups))), totals["owner"].combine_chunks())
    return totals[f"value_{function}"].combine_chunks().take(places)
