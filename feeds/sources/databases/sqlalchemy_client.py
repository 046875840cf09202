"""A warehouse through SQLAlchemy. Its transaction is read-only where it can be, and is never committed."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import sqlalchemy
from sqlalchemy.exc import DBAPIError, NoSuchModuleError, SQLAlchemyError

from feeds.base.addresses import CONNECT_SECONDS
from feeds.base.errors import Failure, Side
from feeds.base.host import Host
from feeds.base.units import to_duration
from feeds.sources.databases.client import (
    FETCH_ROWS,
    Batches,
    Client,
    Column,
    Description,
    Table,
    Value,
    as_columns,
    refusal,
    timed_out,
    unreachable,
)
from feeds.sources.databases.libpq import libpq_options
from feeds.sources.databases.sqlalchemy_url import DRIVERS, SqlalchemyUrl

SAMPLE_ROWS = 1000
WRONG_LOGIN = re.compile(r"password|login failed|logon denied|does not exist$", re.IGNORECASE)
UNSORTABLE = ("JSON", "XML", "LOB", "TEXT", "IMAGE", "GEO", "VARIANT", "SUPER")


class SqlalchemyClient(Client):
    def __init__(self, settings: SqlalchemyUrl, host: Host) -> None:
        url = sqlalchemy.make_url(settings.url).set(password=settings.password.get_secret_value())
        seconds = int(to_duration(settings.timeout).total_seconds())
        url, arguments, beginning = _fenced(url, host, seconds)
        self._family = url.get_backend_name()
        self.has_odd_times = self._family == "postgresql"
        try:
            engine = sqlalchemy.create_engine(url, connect_args=arguments, poolclass=sqlalchemy.NullPool)
        except (NoSuchModuleError, ImportError):
            fix = f"An operator can install {DRIVERS[url.drivername][0]}."
            raise Failure(Side.FEEDPORT, f"The driver for {url.drivername} is not installed.", fix) from None
        with ExitStack() as stack, _explained(connecting=True):
            self._connection = stack.enter_context(engine.connect())
            if self._family == "oracle":
                self._connection.connection.driver_connection.call_timeout = seconds * 1000  # type: ignore[union-attr]
            for statement in beginning:
                self._connection.exec_driver_sql(statement)
            self._stack = stack.pop_all()

    def close(self) -> None:
        self._stack.close()

    def tables(self) -> list[Table]:
        with _explained():
            catalogue = sqlalchemy.inspect(self._connection)
            own = catalogue.default_schema_name
            schemas = [name for name in catalogue.get_schema_names() if name.lower() != "information_schema"]
            return [
                Table(name if schema == own else f"{schema}.{name}", (schema, name), is_view)
                for schema in sorted(schemas, key=lambda schema: schema != own)
                for is_view, names in ((False, catalogue.get_table_names), (True, catalogue.get_view_names))
                for name in sorted(names(schema))
            ]

    def describe(self, sql: str, table: Table | None) -> Description:
        with _explained():
            if table:
                catalogue, (schema, name) = sqlalchemy.inspect(self._connection), table.path
                columns = [_reflected(found["name"], found["type"]) for found in catalogue.get_columns(name, schema)]
                keys = [] if table.is_view else catalogue.get_pk_constraint(name, schema)["constrained_columns"]
                return self.keyed(columns, [column for key in keys for column in columns if column.name == key])
            # Drivers have no common way to tell a query's types, so its first rows do.
            with self._execute(f"select * from {sql} t", {}) as result:
                names, rows = list(result.keys()), result.fetchmany(SAMPLE_ROWS)
        firsts = [next((row[at] for row in rows if row[at] is not None), None) for at in range(len(names))]
        return Description(
            [
                _column(name, "", type(first), bool(getattr(first, "tzinfo", None)))
                for name, first in zip(names, firsts, strict=True)
            ]
        )

    def _execute(self, sql: str, values: Mapping[str, Value]) -> Any:
        return self._connection.execute(sqlalchemy.text(sql), values, execution_options={"yield_per": FETCH_ROWS})

    def fetch(self, sql: str, values: Mapping[str, Value], seconds: float) -> Batches:
        deadline = time.monotonic() + seconds
        try:
            with _explained():
                for rows in self._execute(sql, values).partitions(FETCH_ROWS):
                    yield as_columns(rows)
                    if time.monotonic() > deadline:
                        raise timed_out(seconds)
        except Failure as error:
            raise timed_out(seconds) if time.monotonic() > deadline else error from None

    def parameter(self, name: str, column: Column) -> str:
        return f":{name}"

    def quote(self, name: str) -> str:
        # The dialect knows which names it has put in lower case. It doubles '%', which `text` will do again.
        preparer = self._connection.dialect.identifier_preparer
        quoted = preparer.quote(name)
        return self.escape(quoted.replace("%%", "%") if "%%" in preparer.quote("%") else quoted)

    def escape(self, sql: str) -> str:
        return sql.replace(":", "\\:")

    def sortable(self, column: Column) -> str | None:
        is_plain_text = self._family == "postgresql" and column.stored == "TEXT"
        is_sortable = is_plain_text or not any(word in column.stored for word in UNSORTABLE)
        return self.column(column) if is_sortable and column.compared else None


def _fenced(url: sqlalchemy.URL, host: Host, seconds: int) -> tuple[sqlalchemy.URL, dict[str, Any], list[str]]:
    """The URL and the driver's arguments, held to the address rule and the time limit, and the first statements."""
    name, family = url.host or "", url.get_backend_name()
    if family in ("postgresql", "redshift"):
        snapshot = "set transaction isolation level repeatable read, read only"
        beginning = [snapshot, f"set statement_timeout = {seconds * 1000}", "set timezone = 'UTC'"]
        return url, libpq_options(name, url.password or "", host), beginning
    if family == "snowflake":  # the URL names an account, under a domain that only Snowflake controls
        server = f"{name.removesuffix('.snowflakecomputing.com')}.snowflakecomputing.com"
        host.addresses.resolve(server, Side.SOURCE)
        limits = {"STATEMENT_TIMEOUT_IN_SECONDS": seconds, "TIMEZONE": "UTC", "CLIENT_TELEMETRY_ENABLED": False}
        return url, {"host": server, "port": 443, "login_timeout": CONNECT_SECONDS, "session_parameters": limits}, []
    url = url.set(host=min(host.addresses.resolve(name, Side.SOURCE), key=lambda address: ":" in address))
    if family == "oracle":
        return url, {"tcp_connect_timeout": CONNECT_SECONDS}, ["set transaction read only"]
    return url, {"timeout": seconds, "login_timeout": CONNECT_SECONDS, "use_datetime2": True}, []


def _reflected(name: str, kind: Any) -> Column:
    try:
        python_type = kind.python_type
    except NotImplementedError:
        python_type = object
    stored = type(kind).__name__.upper()
    is_zoned = getattr(kind, "timezone", False) or stored.endswith(("OFFSET", "_TZ", "_LTZ"))
    return _column(name, stored, python_type, is_zoned)


def _column(name: str, stored: str, python_type: type, is_zoned: bool) -> Column:
    known = {
        datetime: Column(name, stored, "datetime", "instant" if is_zoned else "local"),
        date: Column(name, stored, "date", "date"),
        bool: Column(name, stored, "boolean", "number"),
        int: Column(name, stored, "integer", "number"),
        float: Column(name, stored, "decimal", "number"),
        Decimal: Column(name, stored, "decimal", "number"),
        str: Column(name, stored, "text", "text"),
    }
    return known.get(python_type, Column(name, stored))


@contextmanager
def _explained(connecting: bool = False) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        reason = str(error.orig).strip().partition("\n")[0]
        is_down = error.connection_invalidated or (connecting and not WRONG_LOGIN.search(reason))
        raise (unreachable if is_down else refusal)(reason) from None
    except SQLAlchemyError as error:
        raise refusal(str(error.args[0])) from None
