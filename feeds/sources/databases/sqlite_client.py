"""SQLite, which runs inside the worker and so is fenced in: it may select from its one file, and no more."""

import re
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from feeds.base.errors import Failure, Side, SourceNotReady
from feeds.base.host import Shelf
from feeds.sources.databases.client import (
    CATALOGUE_SECONDS,
    FETCH_ROWS,
    Batches,
    Client,
    Column,
    Compared,
    Description,
    Table,
    Value,
    as_columns,
    refusal,
    timed_out,
)

MAX_VALUE_BYTES = 16_000_000
READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
FORBIDDEN_FUNCTIONS = ("load_extension", "fts3_tokenizer")
# The first that matches the declared type, as SQLite picks an affinity. It keeps dates as text.
TYPES: tuple[tuple[str, str, Compared], ...] = (
    ("INT", "integer", "number"),
    ("CHAR|CLOB|TEXT", "text", "text"),
    ("DATETIME|TIMESTAMP", "datetime", "text"),
    ("DATE", "date", "text"),
    ("BOOL", "boolean", "number"),
    ("REAL|FLOA|DOUB|NUM|DEC|MONEY", "decimal", "number"),
)


class SqliteClient(Client):
    interleaves = True

    def __init__(self, name: str, shelf: Shelf) -> None:
        self._name = name
        if not any(entry.name == name and entry.size for entry in shelf.entries(name)):
            message = f"The customer's inbox has no file '{name}'."
            raise SourceNotReady(message, "Put the file there, or correct the source's path.")
        with ExitStack() as stack:
            uri = f"{stack.enter_context(shelf.fetch(name)).absolute().as_uri()}?mode=ro"
            try:
                self._connection = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
            except sqlite3.Error as error:
                raise refusal(str(error)) from error
            stack.callback(self._connection.close)
            self._connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            self._connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
            with self._working(CATALOGUE_SECONDS):
                self._connection.executescript("pragma trusted_schema = off; pragma cell_size_check = on; begin")
                self._connection.execute("select count(*) from sqlite_schema").fetchall()  # this takes the snapshot
            self._connection.set_authorizer(self._authorise)
            self._is_own_work = False
            self._stack = stack.pop_all()

    def close(self) -> None:
        self._stack.close()

    def _authorise(self, action: int, first: str | None, second: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_FUNCTION and second in FORBIDDEN_FUNCTIONS:
            return sqlite3.SQLITE_DENY
        # SQLite asks this when it first sets up a function such as json_each. The file is read-only in any case.
        sets_up = action == sqlite3.SQLITE_UPDATE and first == "sqlite_master"
        return sqlite3.SQLITE_OK if action in READING or sets_up or self._is_own_work else sqlite3.SQLITE_DENY

    @contextmanager
    def _working(self, seconds: float, deadline: float | None = None) -> Iterator[None]:
        deadline = deadline or time.monotonic() + seconds
        self._connection.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorname", "")
            if code == "SQLITE_INTERRUPT":
                raise timed_out(seconds) from error
            if code.startswith(("SQLITE_BUSY", "SQLITE_CORRUPT", "SQLITE_NOTADB")):
                fix = "Check that it is a SQLite database, and that it was copied whole."
                raise Failure(Side.SOURCE, f"{self._name} cannot be read: {error}.", fix, retry=True) from error
            raise refusal(str(error)) from error

    def tables(self) -> list[Table]:
        query = "select name, type from sqlite_schema where type in ('table', 'view') and name not glob 'sqlite_*'"
        with self._working(CATALOGUE_SECONDS):
            return [Table(name, (name,), kind == "view") for name, kind in sorted(self._connection.execute(query))]

    def describe(self, sql: str, table: Table | None) -> Description:
        with self._working(CATALOGUE_SECONDS):
            self._connection.execute(f"select * from {sql} t limit 0")
            # Only a view tells the declared types of a query's columns. Making one runs nothing.
            self._is_own_work = True
            try:
                self._connection.execute(f"create temp view feedport_described as select * from {sql} t")
                name = self.quote(table.label if table else "feedport_described")
                found = [row for row in self._connection.execute(f"pragma table_xinfo({name})") if row[6] != 1]
                self._connection.execute("drop view temp.feedport_described")
            finally:
                self._is_own_work = False
        columns = [_column(row[1], row[2]) for row in found]
        if not table or table.is_view:
            return Description(columns)
        keys = [f"t.{self.quote(row[1])}" for row in sorted(found, key=lambda row: row[5]) if row[5]]
        try:
            self._connection.execute(f"select t._rowid_ from {sql} t limit 0")
        except sqlite3.OperationalError:  # made WITHOUT ROWID
            return Description(columns, keys)
        return Description(columns, [*keys, "t._rowid_"], "t._rowid_")

    def fetch(self, sql: str, values: Mapping[str, Value], seconds: float) -> Batches:
        deadline = time.monotonic() + seconds
        with self._working(seconds, deadline):
            cursor = self._connection.execute(sql, values)
        while True:
            with self._working(seconds, deadline):
                rows = cursor.fetchmany(FETCH_ROWS)
            if not rows:
                return
            yield as_columns(rows)

    def parameter(self, name: str, column: Column) -> str:
        return f":{name}"

    def unreadable(self, text: str, dates_only: bool) -> str:
        # With a modifier, SQLite moves an impossible day on to a real one.
        if dates_only:
            return f"date({text}, '+0 days') is not {text} and date({text}, '+0 days') || ' 00:00:00' is not {text}"
        head, tail = f"substr({text}, 1, 19)", f"substr({text}, 20)"
        offset = f"case when {tail} glob '.[0-9]*' then ltrim(substr({text}, 21), '0123456789') else {tail} end"
        return (
            f"typeof({text}) != 'text' or date({text}, '+0 days') is not {text} and ("
            f"datetime({head}, '+0 days') is not replace({head}, 'T', ' ') "
            f"or not ({offset} in ('', 'Z') or {offset} glob '[+-][01][0-9]:[0-5][0-9]'))"
        )


def _column(name: str, stored: str) -> Column:
    for pattern, column_type, compared in TYPES:
        if re.search(pattern, stored.upper()):
            return Column(name, stored, column_type, compared)
    return Column(name, stored)
