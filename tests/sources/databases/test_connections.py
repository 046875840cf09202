"""Connections are read-only, limited, fenced in, and see one snapshot."""

import subprocess
import tracemalloc
from itertools import chain

import pyarrow as pa
import pytest

from feeds.base.errors import Failure, Invalid, SourceNotReady
from feeds.engine.rows import Request
from feeds.sources.databases.sqlalchemy_url import SqlalchemyUrl
from feeds.sources.databases.sqlite import Sqlite
from tests.support.bigquery import NOW
from tests.support.databases import only
from tests.support.mariadb import PASSWORD, mariadb_server
from tests.support.reading import LONDON, read, session_of, values_of
from tests.support.servers import free_port, program
from tests.support.shop import definition

LIVE = ("sqlite", "postgresql", "mysql", "sqlalchemy")
IDS = Request(("id",), LONDON)


def numbers(database, count, also=""):
    """A query that gives the ids from 1 to `count`."""
    if database.kind == "sqlite":
        counting = f"with recursive n(id) as (select 1 union all select id + 1 from n where id < {count})"
        return f"{counting} select id{also} from n"
    series = (
        f"(select seq as id from seq_1_to_{count}) n" if database.kind == "mysql" else f"generate_series(1, {count}) id"
    )
    return f"select id{also} from {series}"


@only(*LIVE)
def test_all_sources_of_a_run_see_one_snapshot(database):
    for table in "ab":
        database.create(table, {"id": "integer"}, [(1,)])
    with session_of(a=database.source("a"), b=database.source("b")) as session:
        first = values_of(session.reader("a")(IDS), ["id"])
        for table in "ab":
            database.insert(table, [(2,)])
        assert (
            first
            == values_of(session.reader("a")(IDS), ["id"])
            == values_of(session.reader("b")(IDS), ["id"])
            == [(1,)]
        )


@only("bigquery")
def test_bigquerys_tables_are_read_as_of_one_moment(database):
    database.create("a", {"id": "integer"}, [(number,) for number in range(1200)])
    assert read(database.source("a"), ["id"]) == [(number,) for number in range(1200)]
    assert database.server.snapshots == [NOW]


@only("bigquery")
def test_a_bigquery_table_with_row_policies_is_read_as_it_is_now(database):
    database.create("guarded", {"id": "integer"}, [(1,)])
    database.server.with_row_policies.add("guarded")
    assert read(database.source("guarded"), ["id"]) == [(1,)]


@only(*LIVE)
def test_reads_may_overlap_or_be_given_up(database):
    database.create("t", {"id": "integer", "pad": "text"}, key="id")
    database.execute(
        f"insert into t select * from ({numbers(database, 50_000, f', {chr(39)}{200 * chr(120)}{chr(39)} as pad')}) n"
    )
    request, expected = Request(("id", "pad"), LONDON), [(number,) for number in range(1, 50_001)]
    with session_of(t=database.source("t")) as session:
        reader = session.reader("t")
        given_up, paused, unfinished = reader(request), reader(request), reader(request)
        next(given_up)
        given_up.close()
        assert len(first := next(paused)) < 50_000
        assert values_of(reader(IDS), ["id"]) == expected
        assert values_of(chain([first], paused), ["id"]) == expected
        next(unfinished)
        unfinished.close()


@only(*LIVE)
def test_memory_does_not_grow_with_the_table(database):
    peaks = []
    for count in (600_000, 2_000_000) if database.kind == "postgresql" else (45_000, 130_000):
        source = database.source(query=numbers(database, count), columns={"id": "text"})
        with session_of(t=source) as session:
            reader, sizes, held = session.reader("t"), [], [0]
            tracemalloc.start()
            for rows in reader(IDS):
                sizes.append(len(rows))
                held.append(pa.total_allocated_bytes() + rows.nbytes + tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        assert sum(sizes) == count and 1 < len(sizes) <= count / 10_000
        peaks.append(max(held))
    assert peaks[1] < 1.3 * peaks[0]


@only(*LIVE)
def test_a_slow_read_is_stopped(database):
    slow = f"select max(id) as id from ({numbers(database, 10**12)}) n where id + id = 1"
    query = "select 1 as id from pg_sleep(600)" if database.kind in ("postgresql", "sqlalchemy") else slow
    with pytest.raises(Failure, match=r"took over 1 seconds|statement timeout"):
        read(database.source(query=query, timeout="1s"), ["id"])


@only("postgresql", "sqlalchemy", "mysql")
def test_a_query_cannot_write(database):
    database.create("t", {"id": "integer"})
    body = "begin insert into t values (1); return 1; end"
    language = body if database.kind == "mysql" else f"language plpgsql as '{body}'"
    database.execute(f"create function note() returns int {language}")
    with pytest.raises(Failure, match=r"(?i)read.only"):
        read(database.source(query="select note() as id"), ["id"])
    assert not database.execute("select * from t")


@pytest.mark.parametrize(
    "query",
    [
        "delete from t",
        "select 1; select 2",
        "attach 'other.sqlite' as other",
        "load data local infile 'rows.csv' into table t",
        "select 1) a, (select 2",
        "select id from t order by lower(name)",
    ],
)
def test_only_one_select_is_taken(query):
    with pytest.raises(Invalid, match="query: "):
        Sqlite.parse({"kind": "sqlite", "path": "a", "query": query})


@only("sqlite")
def test_sqlite_shows_nothing_of_the_host(database):
    database.create("t", {"id": "integer"})
    for query in ("select file as id from pragma_database_list", "select load_extension('none') as id"):
        with pytest.raises(Failure, match=r"not authorized|prohibited"):
            read(database.source(query=query), ["id"])
    assert read(database.source(query="select value as id from json_each('[7]')"), ["id"]) == [("7",)]


def test_a_sqlite_file_that_is_missing_or_damaged_is_explained(shop):
    source = {"kind": "sqlite", "path": "shop.sqlite", "table": "t"}
    with pytest.raises(SourceNotReady):
        read(source, [])
    shop.write("id\n1\n" * 100, "shop.sqlite")
    with pytest.raises(Failure, match=r"shop\.sqlite cannot be read"):
        read(source, [])


@only("postgresql", "mysql", "sqlalchemy", "bigquery")
def test_the_address_rule_holds_after_a_name_is_looked_up(database, settings):
    settings.ALLOWED_NETWORKS = ()
    source = {
        key: value.replace("127.0.0.1", "localhost") if isinstance(value, str) else value
        for key, value in database.source("t").items()
    }
    with pytest.raises(Failure, match="loopback, private or link-local"):
        read(source, [])


@only("postgresql", "mysql")
def test_a_server_that_is_down_is_tried_again_and_a_wrong_login_is_not(database):
    for wrong, retry in (({"port": free_port()}, True), ({"user": "nobody", "password": "not-this-one"}, False)):
        with pytest.raises(Failure) as failure:
            read(database.source("t", **wrong), [])
        assert failure.value.retry == retry and "not-this-one" not in str(failure.value)


@only("postgresql")
def test_the_hosts_own_passwords_are_not_tried(database, monkeypatch, tmp_path):
    database.create("t", {"id": "integer"}, [(1,)])
    database.execute("create role guarded superuser login password 'the p&ss/word'")
    [(rules,)] = database.execute("show hba_file")
    with open(rules, "r+") as file:  # noqa: PTH123
        others = file.read()
        file.seek(0)
        file.write("host all guarded 127.0.0.1/32 scram-sha-256\n" + others)
    database.execute("select pg_reload_conf(), pg_sleep(0.2)")
    (passwords := tmp_path / "pgpass").write_text("*:*:*:guarded:the p&ss/word\n")
    passwords.chmod(0o600)
    monkeypatch.setenv("PGPASSFILE", str(passwords))
    monkeypatch.setenv("PGPASSWORD", "the p&ss/word")
    with pytest.raises(Failure, match="no password supplied"):
        read(database.source("t", user="guarded"), [])
    assert read(database.source("t", user="guarded", password="the p&ss/word"), ["id"]) == [(1,)]


@only("postgresql", "mysql")
def test_verify_refuses_a_server_with_no_encryption(database):
    with pytest.raises(Failure, match="SSL"):
        read(database.source("t", tls="verify"), [])


def test_verify_checks_the_servers_certificate(home, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *making.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    with mariadb_server(
        tmp_path, f"--ssl-key={key}", f"--ssl-cert={certificate}", "--require-secure-transport=off"
    ) as port:
        source = {"kind": "mysql", "host": "127.0.0.1", "port": port, "database": "mysql", "user": "reader"}
        source |= {"password": PASSWORD, "query": "select 1 as id", "tls": "verify"}
        assert read(source | {"ca_certificate": certificate.read_text()}, ["id"]) == [(1,)]
        with pytest.raises(Failure, match="CERTIFICATE_VERIFY_FAILED"):
            read(source, ["id"])


@pytest.mark.parametrize(
    "url",
    [
        "sqlite:///shop.sqlite",
        "duckdb:///shop.duckdb",
        "mssql+pyodbc://me@dsn",
        "postgresql+psycopg:///shop",
        "postgresql+psycopg://me@db.example.com/shop?host=elsewhere",
        "postgresql+psycopg://me@db.example.com/shop?service=",
        "postgresql+psycopg://me:secret@db.example.com/shop",
        "oracle+oracledb://me@db.example.com/(DESCRIPTION=x)",
        "snowflake://me@account/shop?authenticator=workload_identity",
    ],
)
def test_only_plain_sqlalchemy_urls_are_taken(url):
    with pytest.raises(Invalid, match="url: "):
        SqlalchemyUrl.parse({"kind": "sqlalchemy", "url": url, "password": "x", "table": "t"})


def test_a_driver_that_is_not_installed_is_named(home):
    source = {
        "kind": "sqlalchemy",
        "url": f"mssql+pymssql://me@127.0.0.1:{free_port()}/shop",
        "password": "x",
        "table": "t",
    }
    with pytest.raises(Failure, match="can install pymssql"):
        read(source, [])


@only("postgresql")
def test_a_source_that_breaks_midway_leaves_the_earlier_delivery(database, shop):
    def export(breaks_at):
        lines = f"""select id as "order", timestamp '2024-06-13 10:00' as at, 'A' as sku, 'Mug' as name,
            1 + 0 / (id - {breaks_at}) as quantity, 1.5 as price from generate_series(1, 1000) id"""
        shop.apply(definition() | {"sources": {"orders": database.source(query=lines)}})
        return shop.export()

    assert export(0).status == "delivered"
    delivered = shop.files()
    assert "division by zero" in export(600).message
    assert shop.files() == delivered


@only("postgresql", "mysql")
def test_a_connection_that_is_cut_midway_is_never_a_short_read(database):
    with session_of(t=database.source(query=numbers(database, 3_000_000))) as session:
        batches = session.reader("t")(IDS)
        next(batches)
        if database.kind == "mysql":
            database.execute("kill user reader")
        else:
            database.execute(
                "select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'Feedport'"
            )
        with pytest.raises(Failure) as failure:
            list(batches)
    assert failure.value.retry
