"""A window that is pushed down loses nothing, and one day costs one day."""

import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from feeds.engine.window import Window, local_moment
from feeds.sources.databases.sqlite_client import SqliteClient
from tests.support.databases import only
from tests.support.reading import LONDON, read
from tests.support.shop import DAY, SALES, definition, parse_lines

# Havana's clocks change at midnight, and Auckland's noon is the day before in UTC.
DAYS = [("Europe/London", date(2024, 10, 27)), ("America/Havana", date(2024, 11, 3))]
DAYS += [("America/Havana", date(2024, 3, 9)), ("Pacific/Auckland", date(2024, 6, 13))]
TODAY = {"window": Window.of_day(DAY, LONDON), "time_column": "at"}


def is_wanted(when, window, zone):
    if not isinstance(when, datetime):
        return when is None or (when >= window.start.astimezone(zone).date() and is_before_end(when, window, zone))
    return window.start <= when and (not window.end or when < window.end)


def is_before_end(day, window, zone):
    return not window.end or local_moment(day, datetime.min.time(), zone) < window.end


@pytest.mark.parametrize("stored", ["datetime", "instant", "date", "text"])
def test_it_gives_all_that_a_full_read_would_place_in_the_window(database, stored):
    chance = random.Random(6)
    spell = {
        "datetime": lambda when: when,
        "instant": lambda when: when.replace(tzinfo=UTC),
        "date": lambda when: when.date(),
        "text": lambda when: chance.choice(
            [str(when), str(when.date()), *(when.isoformat() + end for end in ("Z", "+14:00", ".5-11:00"))]
        ),
    }[stored]
    times = [
        datetime.combine(day, datetime.min.time()) + timedelta(minutes=30 * step)
        for _, day in DAYS
        for step in range(-60, 110)
    ]
    rows = [(number, chance.choice([None, *range(400)]), spell(when)) for number, when in enumerate(times)]
    database.create("t", {"id": "integer", "k": "integer", "at": stored}, [*rows, (-1, 7, None)], key="id")
    for number, (name, day) in enumerate(DAYS):
        zone = ZoneInfo(name)
        source = database.source("t", columns={"at": "datetime"} if stored == "text" else {})
        source |= {"timezone": "Asia/Tokyo"} if number == 3 and stored != "date" else {}
        everything = read(source, ["id", "k", "at"], zone=zone)
        whole_day = Window.of_day(day, zone)
        for window in (whole_day, Window(whole_day.start + timedelta(hours=15))):
            wanted = {row for row in everything if is_wanted(row[2], window, zone)}
            keys = {key for _, key, _ in wanted} - {None}
            request = {"zone": zone, "window": window, "time_column": "at"}
            alone = read(source, ["id", "k", "at"], **request)
            whole = read(source, ["id", "k", "at"], **request, record_keys=("k",))
            assert wanted <= set(alone)
            assert wanted | {row for row in everything if row[1] in keys} <= set(whole)
            assert len(whole) == len(set(whole))
            is_judged = (database.kind, stored) != ("sqlalchemy", "text")
            assert not (is_judged and window.end) or len(alone) < len(everything) / 3


def test_text_that_is_not_surely_a_time_always_comes(database):
    odd = ["", "soon", "13/06/2024", "2019-02-30", "2019-05-01 25:00:00", "2019-05-01 10:00:00 or so", " 2024-06-13"]
    odd += ["2019-05-01 10:00:001", "2019-05-01 24:00:00", "2019-05-01t10:00:00", "1718272800", None]
    database.create("t", {"id": "integer", "at": "text"}, enumerate(["2019-05-01 10:00:00", *odd]), key="id")
    ids = {number for number, _ in read(database.source("t"), ["id", "at"], **TODAY)}
    assert ids - {0} == set(range(1, len(odd) + 1))
    assert 0 not in ids or database.kind == "sqlalchemy"


@only("postgresql", "mysql", "sqlite")
def test_a_stored_time_that_is_no_time_counts_against_the_day(database, shop):
    odd = {"postgresql": "'-infinity'", "mysql": "'0000-00-00'", "sqlite": "'never'"}[database.kind]
    fill(database, shop, [(1, 1, datetime(2024, 6, 13, 10), 1), (2, 2, datetime(2020, 1, 1), 1)])
    database.execute(f"insert into t values (3, 3, {odd}, 1)")
    run = shop.export()
    assert run.status == "failed" and "row 3: at is not a date" in run.message


def test_keys_that_only_we_take_for_the_same_stay_together(database):
    rows = [("7", datetime(2024, 6, 13, 23)), ("7.0", datetime(2024, 6, 20))]
    database.create("t", {"k": "text", "at": "datetime"}, rows)
    assert len(read(database.source("t", columns={"k": "integer"}), ["k", "at"], **TODAY, record_keys=("k",))) == 2


def test_a_date_that_is_an_empty_marker_comes(database):
    database.create("t", {"at": "date"}, [(date(1900, 1, 1),)])
    assert read(database.source("t", empty=["1900-01-01"]), ["at"], **TODAY) == [(None,)]


def fill(database, shop, rows, key="id", **source):
    database.create("t", {"id": "integer", "k": "integer", "at": "datetime", "n": "integer"}, rows, key, ["at", "k"])
    line = {"name": {"value": "Mug"}, "sku": "id", "quantity": "n", "revenue": "n"}
    fields = SALES["fields"] | {"order_id": "k", "products": {"each": "row", "fields": line}}
    given = definition(document={"each": "k", "fields": fields})
    shop.apply(given | {"sources": {"orders": database.source(**source or {"table": "t"})}})


def test_an_order_over_midnight_goes_once_and_whole(database, shop):
    times = [
        datetime(2024, 6, 12, 23, 59),
        datetime(2024, 6, 13, 0, 1),
        datetime(2024, 6, 13, 23, 58),
        datetime(2024, 8, 1),
    ]
    fill(database, shop, [(number, number // 2, when, 1) for number, when in enumerate(times)])
    assert shop.export().status == "delivered"
    assert [[line["sku"] for line in order["products"]] for order in shop.records()] == [["2", "3"]]


@only("sqlite", "postgresql", "mysql")
def test_an_order_stored_after_midnight_appears_once_under_the_day_it_was_placed(database, shop):
    fill(database, shop, [(1, 1, datetime(2024, 6, 13, 9), 1), (2, 2, datetime(2024, 6, 14, 9), 1)])
    shop.go_live()
    database.insert("t", [(3, 3, datetime(2024, 6, 13, 23, 58), 1), (4, 3, datetime(2024, 6, 14, 0, 3), 1)])
    assert [shop.export(day).status for day in (DAY, date(2024, 6, 14))] == ["delivered"] * 2
    sent = {
        name.split("/")[2]: [order["order_id"] for order in parse_lines(data)] for name, data in shop.files().items()
    }
    assert sent == {"20240613": ["1", "3"], "20240614": ["2"]}


@pytest.mark.parametrize(
    ("key", "source", "skus"),
    [
        ("id", {"table": "t"}, "1234"),
        (None, {"query": "select * from t"}, "1234"),
        (None, {"query": "select * from t order by t.n desc, 1"}, "2413"),
        (
            None,
            {"query": "select t.k, t.at, t.id, t.n, u.id as turn from t, t u where u.id = 5 - t.id order by u.id"},
            "4321",
        ),
        (None, {"query": "select * from t where k = 1 order by id desc limit 2"}, "43"),
    ],
)
def test_the_same_data_gives_the_same_order_however_it_is_stored(database, shop, key, source, skus):
    rows = [(number, 1, datetime(2024, 6, 13, 10), 2 - number % 2) for number in (1, 2, 3, 4)]
    fingerprints = set()
    for stored in (rows, [*rows[::-1], (5, 2, datetime(2020, 1, 1), 1)]):
        fill(database, shop, stored, key, **source)
        fingerprints.add(shop.export().results.get().fingerprint)
        assert "".join(line["sku"] for line in shop.records()[0]["products"]) == skus
    assert len(fingerprints) == 1


def ten_years():
    start = datetime(2015, 1, 1)
    return [(number, number // 2, start + timedelta(hours=3 * number), 1) for number in range(29_200)]


def rows_touched(database):
    if database.kind == "mysql":
        return int(database.execute("show global status like 'Rows_read'")[0][1])
    others = "select count(*) from pg_stat_activity where application_name = 'Feedport'"
    while database.execute(others)[0][0]:  # a connection reports its counts as it ends
        pass
    return database.execute("select seq_tup_read + idx_tup_fetch from pg_stat_user_tables where relname = 't'")[0][0]


@only("postgresql", "mysql", "sqlalchemy")
@pytest.mark.parametrize("source", [{"table": "t"}, {"query": "select * from t order by id"}])
def test_one_day_of_ten_years_touches_one_days_rows(database, shop, source):
    fill(database, shop, ten_years(), **source)
    database.execute("analyze table t" if database.kind == "mysql" else "analyze t")
    before = rows_touched(database)
    assert shop.export().results.get().tally.read == 8
    assert 0 < rows_touched(database) - before < (1200 if database.kind == "sqlalchemy" else 200)


@only("sqlite")
def test_sqlite_fetches_its_rows_through_indexes(database, shop, monkeypatch):
    fetch, steps = SqliteClient.fetch, []

    def explaining(client, sql, values, seconds):
        steps.extend(row[3] for row in client._connection.execute(f"explain query plan {sql}", values))
        return fetch(client, sql, values, seconds)

    monkeypatch.setattr(SqliteClient, "fetch", explaining)
    fill(database, shop, ten_years())
    assert shop.export().results.get().tally.read <= 4 * 8
    assert any(step.startswith("SEARCH t") for step in steps)
    assert not [step for step in steps if step.startswith("SCAN t") and "COVERING INDEX" not in step]


@only("postgresql")
def test_a_query_source_passes_the_window_on(database, shop):
    fill(database, shop, ten_years())
    join = {"kind": "query", "sql": "select t.*, label from t left join (values (1, 'one')) v(n, label) using (n)"}
    assert len(read(join, ["k", "at", "label"], others={"t": database.source("t")}, **TODAY, record_keys=("k",))) == 8
