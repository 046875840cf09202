"""Turns a batch of whole records' rows into lines of JSON, by walking the mapping once for the batch."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feeds.base.errors import Failure, Side
from feeds.engine.column_types import ANY_DECIMAL
from feeds.engine.encode import conversion_for, encode, holds_json
from feeds.engine.evaluator import Evaluated, Evaluator, label
from feeds.engine.groups import Groups, reduce
from feeds.engine.json_text import Fragments, Piece, enclose, gather, join, on_one_line
from feeds.engine.mapping import Node, field_path
from feeds.engine.plan import Plan
from feeds.engine.report import Problem, shorten
from feeds.engine.rows import FILE, ROW, WHOLE, Fault, Faults, column_key, faults_of
from feeds.engine.selection import KEY, RECORD
from feeds.engine.shape import Shape
from feeds.engine.validation import well_formed
from feeds.engine.values import NO_TEXT, as_text, natural_type, without_noise


class Rendering:
    """A line for each record of a batch, and the problems of those that cannot be sent."""

    def __init__(self, plan: Plan, rows: pa.RecordBatch, evaluator: Evaluator) -> None:
        self._plan = plan
        self._rows = rows
        self._evaluator = evaluator
        self._lists: dict[str, tuple[Groups, Groups]] = {}
        self.records = Groups.runs(rows[RECORD]) if plan.mapping.keys else Groups.singles(len(rows))
        self.problems: dict[int, list[Problem]] = {}
        self.filled: Counter[str] = Counter()
        for position, faults in faults_of(rows).items():
            for fault in faults:
                self._reject(position, fault)
        if plan.is_verbatim:
            pieces: Sequence[Piece] = [on_one_line(pc.ascii_trim_whitespace(rows[WHOLE].fill_null("")))]
        else:
            pieces = self._object(plan.mapping.fields, plan.shape, self.records, "").pieces
        self.lines = join([*pieces, "\n"], len(self.records))

    def key(self, record: int) -> str | None:
        key: str | None = self._rows[KEY][self.records.bounds[record]].as_py() if self._plan.mapping.keys else None
        return key

    def locate(self, record: int, steps: Sequence[str | int]) -> tuple[str | None, int]:
        """The file and row behind a place in a record, such as its third product."""
        position, group, path = self.records.bounds[record], record, ""
        for step in steps:
            if isinstance(step, str):
                path = field_path(path, step)
                continue
            if path not in self._lists:
                break
            items, lists = self._lists[path]
            group, path = lists.positions[lists.bounds[group] + step], f"{path}[]"
            position = items.positions[items.bounds[group]]
        return self._origin(position)

    def _origin(self, position: int) -> tuple[str | None, int]:
        return self._rows[FILE][position].as_py(), self._rows[ROW][position].as_py()

    def _reject(self, position: int, fault: Fault) -> None:
        path = fault.field or self._plan.field_by_column.get(column_key(fault.column or ""), "")
        file, row = (fault.file, fault.row) if fault.file else self._origin(position)
        problem = Problem(path, fault.cause, file, row, fault.column, shorten(fault.value))
        self.problems.setdefault(int(self.records.owners[position]), []).append(problem)

    def _reject_members(self, groups: Groups, faults: Faults, path: str) -> None:
        for member, fault in faults:
            self._reject(groups.positions[member], fault._replace(field=path))

    def _node(self, node: Node, shape: Shape, groups: Groups, path: str) -> Fragments:
        if node.where:
            passing, faults = self._evaluator.condition(node.where, self._rows, groups.among)
            self._reject_members(groups, faults, path)
            groups = groups.keeping(passing)
        if node.each:
            return self._list(node, shape, groups, path)
        content = self._content(node, shape, groups, path)
        if not node.where or node.take == "count":
            return content
        has_rows = groups.sizes > 0
        # A constant that depends on a filter tells something about the rows, as a column does.
        return (replace(content, has_data=has_rows) if content.has_data is None else content).only(has_rows)

    def _list(self, node: Node, shape: Shape, groups: Groups, path: str) -> Fragments:
        if node.keys:
            keys = self._evaluator.key(node.keys, self._rows, groups.among)
            self._reject_members(groups, keys.faults, path)
            members, lists = groups.split_by_key(keys.values)
        else:
            members, lists = groups.split_by_row()
        items = self._content(node, shape.item, members, f"{path}[]").unless_empty()
        lists = lists.keeping(items.present)
        if "[]" not in path or path.rpartition("[]")[0] in self._lists:
            self._lists[path] = members, lists
        return gather(items, lists.bounds)

    def _content(self, node: Node, shape: Shape, groups: Groups, path: str) -> Fragments:
        if node.fields:
            return self._object(node.fields, shape, groups, path)
        if node.items:
            items = [self._node(item, shape.item, groups, f"{path}[]").unless_empty() for item in node.items]
            return enclose("[", [("", item) for item in items], "]")
        if node.value is not None:
            return Fragments([self._constant(node, shape, path)], np.ones(len(groups), bool), None)
        return self._leaf(node, shape, groups, path)

    def _object(self, fields: dict[str, Node], shape: Shape, groups: Groups, path: str) -> Fragments:
        members = []
        for name, node in fields.items():
            value = self._node(node, shape.field(name), groups, field_path(path, name))
            is_kept = name in shape.required or node.take == "count"
            members.append((f"{json.dumps(name)}:", value if is_kept else value.unless_empty()))
        return enclose("{", members, "}")

    def _leaf(self, node: Node, shape: Shape, groups: Groups, path: str) -> Fragments:
        result = self._suited(self._evaluator.term(node, self._rows, groups.among), node, shape)
        self._reject_members(groups, result.faults, path)
        values, disagreeing = reduce(result.values, groups, node.take)
        if len(disagreeing):
            cause = "differs between rows that make one value; say which to take, or add them up"
            others = as_text(result.values.take(disagreeing)).to_pylist()
            firsts = as_text(values.take(groups.owners[disagreeing])).to_pylist()
            faults = [
                Fault(cause, label(node), f"{first} and {other}") for first, other in zip(firsts, others, strict=True)
            ]
            self._reject_members(groups, list(zip(disagreeing.tolist(), faults, strict=True)), path)
        self.filled[path] += len(values) - values.null_count
        encoded = encode(values, shape, self._plan.zone, self._plan.time_style)
        return replace(encoded, has_data=values.to_numpy() > 0) if node.take == "count" else encoded

    def _suited(self, result: Evaluated, node: Node, shape: Shape) -> Evaluated:
        """The values in the type that the field, and the way of taking one, call for."""
        kind = result.values.type
        if node.take == "count":
            return result
        if pa.types.is_list(kind):
            return self._suited_items(result, node, shape)
        if node.take == "sum" and natural_type(kind) in ("boolean", "date", "datetime"):
            raise Failure(Side.MAPPING, f"`{label(node)}` cannot be summed.", "Choose a column of numbers.")
        if holds_json(kind, shape):
            return _only_json(result, node)
        wanted = ANY_DECIMAL if node.take == "sum" and pa.types.is_string(kind) else conversion_for(kind, shape)
        if wanted == ANY_DECIMAL:
            result = replace(result, values=without_noise(result.values))
        return result.converted(wanted, self._plan.zone, node) if wanted else result

    def _suited_items(self, result: Evaluated, node: Node, shape: Shape) -> Evaluated:
        lists, items = result.values, Evaluated(result.values.flatten())
        if node.take in ("min", "max", "sum"):
            message = f"`{label(node)}` gives a list that cannot be used here."
            raise Failure(Side.MAPPING, message, "Take the first or last.")
        if not pa.types.is_decimal(items.values.type):
            items = items.converted(natural_type(items.values.type), self._plan.zone, node)
        items = self._suited(items, node, shape.item)
        owners = Groups.of_sizes(lists.value_lengths().fill_null(0).to_numpy())
        values = pa.ListArray.from_arrays(pa.array(owners.bounds, pa.int32()), items.values, mask=lists.is_null())
        return Evaluated(values, result.faults + [(owners.owners[at], fault) for at, fault in items.faults])

    def _constant(self, node: Node, shape: Shape, path: str) -> str:
        def unfit(cause: str) -> Failure:
            return Failure(Side.MAPPING, f"The constant {node.value!r} of {path} {cause}.", "Change the constant.")

        try:
            given = pa.array([Decimal(repr(node.value)) if isinstance(node.value, float) else node.value])
        except (ValueError, TypeError, OverflowError):
            raise unfit("cannot be sent") from None
        result = self._suited(Evaluated(given), node, shape)
        if result.faults or result.values.null_count:
            raise unfit(result.faults[0][1].cause if result.faults else "is blank")
        text: str = encode(result.values, shape, self._plan.zone, self._plan.time_style).joined()[0].as_py()
        return text


def _only_json(result: Evaluated, node: Node) -> Evaluated:
    """Text goes into the line as it is, so it must be one whole JSON value and nothing more."""
    texts = result.values.to_pylist()
    broken = np.array([text is not None and not well_formed(text) for text in texts], bool)
    faults = [(at, Fault("is not JSON", label(node), texts[at])) for at in np.flatnonzero(broken).tolist()]
    return Evaluated(pc.if_else(broken, NO_TEXT, result.values), result.faults + faults)
