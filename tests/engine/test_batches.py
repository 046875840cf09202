"""The engine gives the same records however the rows are cut into batches or ordered."""

import tempfile
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from unittest.mock import patch
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from feeds.engine import ordering
from feeds.engine.generate import generate
from feeds.engine.mapping import Mapping
from feeds.engine.parts import Packing
from feeds.engine.plan import Plan
from feeds.engine.rows import make_batch
from feeds.engine.times import TIMESTAMP
from feeds.engine.window import Window
from tests.support.shop import DAY, parse_lines

ZONE = ZoneInfo("UTC")
START = datetime(DAY.year, DAY.month, DAY.day, tzinfo=UTC)
MAPPING = Mapping.parse(
    {
        "day": {"column": "at", "take": "min"},
        "where": "price <> 0",
        "each": "id",
        "fields": {
            "id": "id",
            "total": {"column": "price", "take": "sum"},
            "names": {"each": "row", "column": "name"},
        },
    }
)
ROWS = st.lists(
    st.tuples(
        st.sampled_from("abcdef"),
        st.integers(-3, 30).map(lambda hours: START + timedelta(hours=hours)),
        st.sampled_from(["0", "0.1", "-19.99", "12345678901234567.89"]).map(Decimal),
        st.none() | st.text(min_size=1, max_size=6),
    ),
    max_size=30,
)


def run(rows, batch_size, part_size=None, stamps=None):
    def read(request):
        for start in range(0, len(rows), batch_size):
            ids, times, prices, names = zip(*rows[start : start + batch_size], strict=True)
            columns = {
                "id": pa.array(ids),
                "at": pa.array(times, TIMESTAMP),
                "price": pa.array(prices, pa.decimal128(38, 6)),
                "name": pa.array(names, pa.string()),
            }
            yield make_batch(columns, "rows.csv", np.arange(start, start + len(ids)))

    plan = Plan(MAPPING, {}, ZONE, Window.of_day(DAY, ZONE), stamps=stamps or {})
    with tempfile.TemporaryDirectory() as folder:
        output = generate(plan, read, Path(folder), Packing(True, part_size))
        return output, [parse_lines(part.path.read_bytes()) for part in output.parts]


def by_plain_python(rows):
    orders = defaultdict(list)
    for row in rows:
        if row[2]:
            orders[row[0]].append(row)
    for key, lines in sorted(orders.items()):
        if min(line[1] for line in lines).date() == DAY:
            names = [line[3] for line in lines if line[3]]
            yield {"id": key, "total": sum(line[2] for line in lines)} | ({"names": names} if names else {})


@given(ROWS, st.integers(1, 12), st.sampled_from(["in order", "scattered", "scattered beyond memory"]))
def test_records_match_plain_python(rows, batch_size, how):
    rows = sorted(rows, key=lambda row: row[0]) if how == "in order" else rows
    with patch.object(ordering, "DEALT_BYTES", 1 if "memory" in how else ordering.DEALT_BYTES):
        output, [records] = run(rows, batch_size)
    assert sorted(records, key=lambda record: record["id"]) == list(by_plain_python(rows))
    assert output.tally.read == len(rows)


@given(ROWS, st.integers(1, 200))
def test_parts_are_cut_at_line_ends_and_hold_what_fits(rows, part_size):
    output, parts = run(rows, 7, part_size)
    assert [record for part in parts for record in part] == run(rows, 7)[1][0]
    assert all(part.raw_size <= part_size or part.records == 1 for part in output.parts)
    assert all(
        one.raw_size + other.raw_size > part_size for one, other in zip(output.parts, output.parts[1:], strict=False)
    )


def test_the_fingerprint_ignores_line_order_and_stamps_but_not_a_penny():
    first, second = ("a", START, Decimal(1), "x"), ("b", START, Decimal(2), "y")
    plain, _ = run([first, second], 5)
    stamped, [records] = run([second, first], 5, stamps={"made": "today"})
    assert records[0] == {"id": "b", "total": 2, "names": ["y"], "made": "today"}
    assert stamped.fingerprint == plain.fingerprint
    assert run([first, ("b", START, Decimal("2.01"), "y")], 5)[0].fingerprint != plain.fingerprint


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("xyz"), st.sampled_from("12")), max_size=20))
def test_lists_in_lists_keep_the_order_in_which_keys_first_appear(rows):
    def read(request):
        columns = {name: pa.array([row[at] for row in rows], pa.string()) for at, name in enumerate("abc")}
        yield make_batch(columns, None, np.arange(len(rows)))

    sizes = {"each": "c", "fields": {"size": "c", "rows": {"column": "c", "take": "count"}}}
    groups = {"each": "b", "fields": {"id": "b", "sizes": sizes}}
    mapping = Mapping.parse({"each": "a", "fields": {"id": "a", "groups": groups}})
    with tempfile.TemporaryDirectory() as folder:
        [part] = generate(Plan(mapping, {}, ZONE), read, Path(folder), Packing()).parts
        records = parse_lines(part.path.read_bytes())

    tree = defaultdict(lambda: defaultdict(Counter))
    for line, group, size in rows:
        tree[line][group][size] += 1
    assert {record["id"]: record["groups"] for record in records} == {
        line: [
            {"id": group, "sizes": [{"size": size, "rows": count} for size, count in sizes.items()]}
            for group, sizes in groups.items()
        ]
        for line, groups in tree.items()
    }
