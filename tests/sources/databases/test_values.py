"""Values come out of every database as they went in."""

from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from feeds.base.errors import Failure
from feeds.engine.rows import ROW, Request, faults_of
from tests.support.databases import only
from tests.support.reading import LONDON, read, session_of

TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\x00"), min_size=1, max_size=30)
TIMES = st.datetimes(datetime(1971, 1, 1), datetime(2037, 1, 1))
COLUMNS = {"id": "integer", "words": "text", "whole": "integer", "amount": "decimal", "day": "date"}
COLUMNS |= {"local": "datetime", "instant": "instant", "flag": "boolean"}


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_random_values_are_unchanged_also_through_a_query(database, data):
    # SQLite keeps a number as a binary float, which is good for 15 digits.
    limit = 10 ** (8 if database.kind == "sqlite" else 19)
    values = [TEXTS, st.integers(-(2**63), 2**63 - 1), st.decimals(-limit, limit, places=6), st.dates(date(1000, 1, 1))]
    values += [TIMES, TIMES.map(lambda moment: moment.replace(tzinfo=UTC)), st.booleans()]
    drawn = data.draw(st.lists(st.tuples(*(st.none() | value for value in values)), min_size=12, max_size=12))
    rows = [(number, *row) for number, row in enumerate(drawn)]
    database.create("things", COLUMNS, rows, key="id")
    source = database.source("things", timezone="UTC", columns={"flag": "boolean"})
    expected = [(*row[:5], row[5] and row[5].replace(tzinfo=UTC), *row[6:]) for row in rows]
    assert read(source, COLUMNS) == expected
    assert read({"kind": "query", "sql": "from things"}, COLUMNS, others={"things": source}) == expected


def test_a_time_with_no_zone_is_the_customers_unless_the_source_says(database):
    database.create("t", {"at": "datetime"}, [(datetime(2024, 6, 13, 10),)])
    assert read(database.source("t"), ["at"]) == [(datetime(2024, 6, 13, 9, tzinfo=UTC),)]
    assert read(database.source("t", timezone="Asia/Tokyo"), ["AT"]) == [(datetime(2024, 6, 13, 1, tzinfo=UTC),)]


def test_stored_numbers_are_not_read_by_the_sources_decimal_mark(database):
    database.create("t", {"stored": "decimal", "typed": "text"}, [(Decimal("1.234"), "1.234")])
    source = database.source("t", decimal_mark=",", columns={"typed": "decimal"})
    assert read(source, ["stored", "typed"]) == [(Decimal("1.234"), 1234)]


@pytest.mark.parametrize("columns", [["id"], []])
def test_an_empty_table_gives_no_rows(database, columns):
    database.create("t", {"id": "integer"})
    assert read(database.source("t"), columns) == []


@only("sqlite", "postgresql", "mysql", "sqlalchemy")
def test_odd_names_and_marks_in_a_query_stay_text(database):
    database.create("Odd Table", {"100% :of `it`": "text"}, [("a%b",), ("c",)])
    assert read(database.source("odd table"), ["100% :of `it`"]) == [("a%b",), ("c",)]
    query = "select 'x%s; :name ?' as said -- a comment\n;"
    assert read(database.source(query=query), ["said"]) == [("x%s; :name ?",)]


def test_a_missing_table_or_column_names_the_nearest(database):
    database.create("orders", {"quantity": "integer"})
    with pytest.raises(Failure, match=r"no table 'order'.*Did you mean 'orders'"):
        read(database.source("order"), [])
    with pytest.raises(Failure, match=r"no column 'quantty'.*Did you mean 'quantity'"):
        read(database.source("orders"), ["quantty"])
    with pytest.raises(Failure, match=r"The database refused: .*nothing") as failure:
        read(database.source(query="select nothing_much from orders"), [])
    assert not failure.value.retry


def test_the_survey_keeps_the_databases_types_and_looks_into_text(database):
    columns = {"code": "text", "placed": "text", "total": "decimal", "n": "integer"}
    database.create("t", columns, [("17", "2024-06-13 10:00:00", Decimal(2), 1)])
    with session_of(t=database.source("t")) as session:
        found = session.source("t").survey(session)
        assert session.source("t").column_types(session)["n"] == "integer"
    assert {name: kind.partition("(")[0] for name, kind in found.types.items()} == columns | {"placed": "datetime"}
    assert found.day_column == "placed"


ODD = {
    "postgresql": [
        ("numeric", "'NaN'"),
        ("float8", "'Infinity'"),
        ("timestamp", "'infinity'"),
        ("numeric", "0.1234567"),
    ],
    "mysql": [("datetime", "'0000-00-00'"), ("instant", "0"), ("bigint unsigned", "18446744073709551615")],
    "sqlite": [("integer", "'many'"), ("integer", "1.5"), ("real", "9e999"), ("datetime", "'2023-02-30 10:00'")],
}


@only(*ODD)
def test_a_value_that_does_not_fit_is_a_fault_of_its_row(database):
    for kind, value in ODD[database.kind]:
        database.create("t", {"id": "integer", "x": kind}, [(1, None)], key="id")
        database.execute(f"insert into t values (2, {value})")
        with session_of(t=database.source("t")) as session:
            [rows] = session.reader("t")(Request(("x",), LONDON))
        assert {rows[ROW][at].as_py(): fault.column for at, [fault] in faults_of(rows).items()} == {2: "x"}, value


@only("postgresql")
def test_postgresqls_own_types(database):
    database.execute("create domain cents as numeric(9, 2); create type size as enum ('S')")
    kinds = {"a": "money", "b": "cents", "c": "size", "d": "int[]", "e": "json", "f": "float4", "g": "char(4)"}
    kinds |= {"h": "numeric(20, 10)", "i": "bytea"}
    database.create("t", kinds)
    database.execute("""insert into t values (1234.56, 2.5, 'S', '{1,2}', '{"a": 1}', 0.1, 'ab', 0.0123456789, 'A')""")
    database.execute("create view v as select * from t")
    expected = (Decimal("1234.56"), 2.5, "S", "[1,2]", '{"a": 1}', Decimal("0.1"), "ab", Decimal("0.0123456789"), "41")
    assert read(database.source("t"), kinds) == read(database.source("public.v"), kinds) == [expected]


@only("mysql")
def test_mysqls_own_types(database):
    kinds = {"a": "bit(8)", "b": "int(5) zerofill", "c": "binary(2)", "d": "enum('S')", "e": "instant", "f": "datetime"}
    database.create("t", kinds)
    database.execute("insert into t values (5, 42, 'AB', 'S', 0, 0)")
    source = database.source("t", empty=["0000-00-00 00:00:00.000000"])
    assert read(source, kinds, zone=ZoneInfo("UTC")) == [(5, 42, "4142", "S", None, None)]
