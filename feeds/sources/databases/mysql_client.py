"""MySQL and MariaDB. Values are taken as the text that the server sends, so that none changes on its way."""

import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import certifi
import pymysql
from pymysql.constants import FIELD_TYPE
from pymysql.converters import encoders
from pymysql.cursors import SSCursor

from feeds.base.addresses import QUIET_SECONDS
from feeds.base.errors import Side
from feeds.base.host import Host
from feeds.base.units import to_duration
from feeds.sources.databases.base import Server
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
    decimal_type,
    refusal,
    time_pattern,
    timed_out,
    unreachable,
)
from feeds.sources.databases.libpq import is_private

BEGIN = (
    "set time_zone = '+00:00', net_write_timeout = 3600, wait_timeout = 21600",
    "set session transaction isolation level repeatable read, read only",
    "start transaction with consistent snapshot",
)
TABLES = """
    select table_name, table_type from information_schema.tables where table_schema = database() order by table_name
"""
TYPES: dict[str, tuple[str, Compared]] = {
    **dict.fromkeys(("TINY", "SHORT", "INT24", "LONG", "LONGLONG", "YEAR", "BIT"), ("integer", "number")),
    **dict.fromkeys(("DECIMAL", "NEWDECIMAL", "FLOAT", "DOUBLE"), ("decimal", "number")),
    **dict.fromkeys(("VARCHAR", "VAR_STRING", "STRING", "BLOB"), ("text", "text")),
    "DATE": ("date", "date"),
    "DATETIME": ("datetime", "local"),
    "TIMESTAMP": ("datetime", "instant"),
}
TYPE_NAMES = {getattr(FIELD_TYPE, name): name for name in TYPES}
TIMED_OUT = (1969, 3024)  # MariaDB's and MySQL's
# Too many connections, a shutdown, a lock, a killed query or connection, a table rebuilt meanwhile, a lost server.
PASSING_TROUBLE = (1040, 1053, 1203, 1205, 1213, 1226, 1317, 1412, 1927, 2003, 2006, 2013)


class MysqlClient(Client):
    def __init__(self, settings: Server, host: Host) -> None:
        self._cursor: Any = None
        with _explained(CATALOGUE_SECONDS):
            # Our own socket goes to the address that was checked, and never to the host's own Unix socket.
            with host.addresses.connect(settings.host, settings.port, Side.SOURCE) as checked:
                self._connection: Any = pymysql.Connection(
                    host=settings.host,
                    user=settings.user,
                    password=(settings.password.get_secret_value() if settings.password else "").encode(),
                    database=settings.database,
                    charset="utf8mb4",
                    conv=dict(encoders.items()),  # with no decoders
                    local_infile=False,
                    autocommit=None,
                    defer_connect=True,
                    read_timeout=to_duration(settings.timeout).total_seconds() + QUIET_SECONDS,
                    write_timeout=QUIET_SECONDS,
                    ssl=_encryption(settings, checked.getpeername()[0]),
                    ssl_disabled=settings.tls == "off",
                )
                self._connection.connect(checked.dup())
            for statement in BEGIN:
                self._connection.query(statement)

    def close(self) -> None:
        # PyMySQL would read an unfinished result to its end.
        if self._cursor and self._cursor._result:
            self._cursor._result.unbuffered_active = False
        with suppress(pymysql.Error):
            self._connection.close()

    def tables(self) -> list[Table]:
        database = self._connection.db.decode()
        return [Table(name, (database, name), kind == "VIEW") for name, kind in self.rows(TABLES)]

    def describe(self, sql: str, table: Table | None) -> Description:
        self.rows(f"select * from {sql} t limit 0")
        columns = [_column(name, code, scale) for name, code, _, _, _, scale, _ in self._cursor.description]
        keys = self.rows(f"show keys from {sql} where key_name = 'PRIMARY'") if table else []
        return self.keyed(columns, [column for key in keys for column in columns if column.name == key[4]])

    def fetch(self, sql: str, values: Mapping[str, Value], seconds: float) -> Batches:
        with _explained(seconds):
            cursor = self._cursor = self._connection.cursor(SSCursor)
            if "mariadb" in self._connection.get_server_info().lower():
                cursor.execute("set max_statement_time = %s", [seconds])
            else:
                cursor.execute("set max_execution_time = %s", [int(seconds * 1000)])
            cursor.execute(sql, dict(values))
            while rows := cursor.fetchmany(FETCH_ROWS):
                yield as_columns(rows)

    def parameter(self, name: str, column: Column) -> str:
        return f"%({name})s"

    def quote(self, name: str) -> str:
        return self.escape("`" + name.replace("`", "``") + "`")

    def escape(self, sql: str) -> str:
        return sql.replace("%", "%%")

    def selected(self, column: Column) -> str:
        value = self.column(column)
        if column.compared == "instant":  # a zero date stays as it is, to match an empty marker
            return f"concat({value}, if(year({value}) > 0, 'Z', ''))"
        # Adding nothing makes a number of a BIT, and drops the zeros of ZEROFILL.
        return f"{value} + 0" if column.type == "integer" else value

    def sortable(self, column: Column) -> str:
        return f"cast({self.column(column)} as binary)" if column.type == "text" else self.column(column)

    def unreadable(self, text: str, dates_only: bool) -> str:
        return f"{text} not regexp '(?-i){time_pattern(dates_only)}'"


def _column(name: str, code: int, scale: int) -> Column:
    stored = TYPE_NAMES.get(code, "")
    column_type, compared = TYPES.get(stored, ("text", None))
    return Column(name, stored, decimal_type(scale) if "DECIMAL" in stored else column_type, compared)


def _encryption(settings: Server, address: str) -> ssl.SSLContext | None:
    """Given none, PyMySQL encrypts where the server offers it."""
    if settings.tls == "verify":
        if settings.ca_certificate:
            return ssl.create_default_context(cadata=settings.ca_certificate)
        return ssl.create_default_context(cafile=certifi.where())
    if settings.tls == "off" or is_private([address]):
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


@contextmanager
def _explained(seconds: float) -> Iterator[None]:
    try:
        yield
    except ssl.SSLError as error:
        raise refusal(str(error)) from None
    except OSError as error:
        raise unreachable(error.strerror or str(error)) from None
    except (pymysql.Error, RuntimeError, UnicodeError) as error:
        code, reason = error.args if len(error.args) == 2 else (0, str(error))
        if code in TIMED_OUT:
            raise timed_out(seconds) from None
        raise (unreachable if code in PASSING_TROUBLE and "CERTIFICATE" not in reason else refusal)(reason) from None
