"""An empty database of each kind, with one way to fill them."""

import sqlite3
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache

import psycopg

from tests.support import mariadb
from tests.support.bigquery import DATASET, PROJECT, bigquery_server
from tests.support.servers import Postgres

TYPES = {"integer": "bigint", "text": "varchar(200)", "decimal": "numeric(26, 6)", "datetime": "timestamp"}
TYPES |= {"instant": "timestamptz", "date": "date", "boolean": "boolean"}


@dataclass
class Database:
    settings: dict
    connection: object
    mark: str = "%s"
    own_types: dict | None = None

    @property
    def kind(self):
        return self.settings["kind"]

    def source(self, table=None, **settings):
        return self.settings | ({"table": table} if table else {}) | settings

    def execute(self, sql):
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def create(self, table, columns, rows=(), key=None, indexes=()):
        types = TYPES | (self.own_types or {})
        parts = [f'"{name}" {types.get(kind, kind)}' for name, kind in columns.items()]
        self.execute(f'drop table if exists "{table}"')
        self.execute(f'create table "{table}" ({", ".join(parts + [f"primary key ({key})"] * bool(key))})')
        for name in indexes:
            self.execute(f'create index "{table}_{name}" on "{table}" ("{name}")')
        self.insert(table, rows)

    def insert(self, table, rows):
        rows = [[self._stored(value) for value in row] for row in rows]
        for start in range(0, len(rows), 500):
            some = rows[start : start + 500]
            marks = ", ".join(f"({', '.join([self.mark] * len(row))})" for row in some)
            with closing(self.connection.cursor()) as cursor:
                cursor.execute(f'insert into "{table}" values {marks}', [value for row in some for value in row])
                if cursor.description:
                    cursor.fetchall()

    def _stored(self, value):
        if self.kind == "mysql" and isinstance(value, datetime) and value.tzinfo:
            return value.astimezone(UTC)
        is_text = self.kind == "sqlite" and (isinstance(value, Decimal) or hasattr(value, "isoformat"))
        return str(value) if is_text else value


@cache
def _one_database(port):
    """Emptying one is much quicker than making another."""
    return Postgres(port).new_database()


@contextmanager
def empty_database(kind, request):
    """`request` is pytest's, by which only the servers that are needed start."""
    if kind == "sqlite":
        path = request.getfixturevalue("shop").write(b"", "shop.sqlite")
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.executescript("pragma journal_mode = wal; pragma synchronous = off")
            yield Database({"kind": kind, "path": "shop.sqlite"}, connection, "?")
    elif kind == "mysql":
        port, name = request.getfixturevalue("mariadb"), f"d{uuid.uuid4().hex}"
        with mariadb.connect(port, sql_mode="ansi_quotes", init_command="set time_zone = '+00:00'") as connection:
            connection.query(f"create database {name} character set utf8mb4")
            connection.select_db(name)
            login = {
                "host": "127.0.0.1",
                "port": port,
                "database": name,
                "user": "reader",
                "password": mariadb.PASSWORD,
            }
            own_types = {"datetime": "datetime(6)", "instant": "timestamp(6) null"}
            yield Database({"kind": kind} | login, connection, own_types=own_types)
    elif kind == "bigquery":
        with bigquery_server() as server:
            settings = {"kind": kind, "project": PROJECT, "dataset": DATASET, "endpoint_url": server.url}
            database = Database(settings, server.data, "?")
            database.server = server
            yield database
    else:
        server = request.getfixturevalue("postgres")
        url = _one_database(server.port)
        login = {"host": "127.0.0.1", "port": server.port, "database": url.rpartition("/")[2], "user": "feedport"}
        if kind == "sqlalchemy":
            login = {"url": url.replace("postgresql:", "postgresql+psycopg:"), "password": "any"}
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("drop schema public cascade; create schema public")
            yield Database({"kind": kind} | login, connection)


def only(*kinds):
    """Run a test that takes `database` on these kinds alone."""

    def mark(test):
        test.kinds = kinds
        return test

    return mark
