"""Random text, decimals and times come out of every format as they went in."""

import csv
import json
import tempfile
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feeds.base.errors import Failure
from tests.support.files import Inbox, csv_text, parquet, xls, xlsx

NAMES = ["text", "amount", "at"]
TYPES = {"amount": "decimal", "at": "datetime"}
AWKWARD = st.sampled_from(list("\",;\t\r\n\\{}[]: '0é€𝄞"))
TEXTS = st.text(st.characters(codec="utf-8") | AWKWARD, min_size=1)
TIMES = st.datetimes(datetime(1971, 1, 1), datetime(2060, 1, 1))
ROWS = st.lists(st.tuples(TEXTS, st.decimals(-(10**19), 10**19, places=6), TIMES), min_size=1, max_size=8)
# Excel holds 15 digits, no control characters, and whole seconds.
CELLS = st.tuples(
    st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Cn"]), min_size=1),
    st.decimals(-(10**8), 10**8, places=6),
    TIMES.map(lambda time: time.replace(year=2024, month=1, microsecond=0)),
)


def read(content, name, chunk_size=1 << 20, **settings):
    with tempfile.TemporaryDirectory() as folder, patch("feeds.sources.files.formats.base.CHUNK_SIZE", chunk_size):
        inbox = Inbox(Path(folder))
        inbox.write(content, name)
        return [(*map(row.get, NAMES), row["faults"]) for row in inbox.read(*NAMES, columns=TYPES, **settings)]


def as_expected(rows):
    return [(text, amount, at.replace(tzinfo=UTC), []) for text, amount, at in rows]


@given(
    ROWS,
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.integers(16, 400),
)
def test_csv(rows, delimiter, quoting, encoding, chunk_size):
    lines = [(text, f"{amount:f}", f"{at}Z") for text, amount, at in rows]
    content = csv_text(NAMES, *lines, delimiter=delimiter, quoting=quoting).encode(encoding)
    assert read(content, "a.csv", chunk_size) == as_expected(rows)


@given(ROWS, st.sampled_from([",.", ".,", " ,", "'."]), st.sampled_from(["%d/%m/%Y", "%d.%m.%Y", "%b %d, %Y"]))
def test_csv_as_people_spell_it(rows, marks, layout):
    rows = [*rows, ("x", Decimal("0.5"), datetime(2024, 6, 13))]
    spelt = str.maketrans(",.", marks)
    lines = [(text, f"{amount:,f}".translate(spelt), f"{at:{layout} %I:%M:%S.%f %p} UTC") for text, amount, at in rows]
    assert read(csv_text(NAMES, *lines, delimiter=";"), "a.csv") == as_expected(rows)


@given(ROWS, st.booleans(), st.booleans(), st.integers(16, 400))
def test_json(rows, is_array, is_ascii, chunk_size):
    lines = [
        f'{{"text": {json.dumps(text, ensure_ascii=is_ascii)}, "amount": {amount:f}, "at": "{at}Z"}}'
        for text, amount, at in rows
    ]
    assert read(f"[{','.join(lines)}]" if is_array else "\n".join(lines), "a.json", chunk_size) == as_expected(rows)


@given(ROWS)
def test_parquet(rows):
    schema = pa.schema({"text": pa.string(), "amount": pa.decimal128(30, 6), "at": pa.timestamp("ns", "UTC")})
    table = pa.table(list(map(list, zip(*rows, strict=True))), schema=schema)
    assert read(parquet(table, row_group_size=3), "a.parquet") == as_expected(rows)


@pytest.mark.parametrize(("book", "name"), [(xlsx, "a.xlsx"), (xls, "a.xls")])
@given(st.lists(CELLS, min_size=1, max_size=8))
def test_workbooks(book, name, rows):
    assert read(book(NAMES, *[(text, float(amount), at) for text, amount, at in rows]), name) == as_expected(rows)


@pytest.mark.parametrize(("name", "start"), [("a.csv", "text,amount,at\n"), ("a.json", '{"text":'), ("a.json", "[")])
@given(st.text(AWKWARD, max_size=60), st.binary(max_size=3), st.integers(16, 100))
def test_rubbish_gives_rows_or_a_message(name, start, rubbish, noise, chunk_size):
    try:
        rows = read((start + rubbish).encode() + noise, name, chunk_size)
    except Failure as failure:
        assert name in failure.message
    else:
        assert all(len(row) == 4 for row in rows)
