"""PostgreSQL, through ADBC: its COPY becomes Arrow with no Python for each row."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import quote, urlencode

import adbc_driver_manager as adbc
import adbc_driver_postgresql  # type: ignore[import-untyped]
import certifi
import pyarrow as pa

from feeds.base.host import Host
from feeds.sources.databases.base import Server
from feeds.sources.databases.client import (
    CATALOGUE_SECONDS,
    Batches,
    Client,
    Column,
    Compared,
    Description,
    Table,
    Value,
    decimal_type,
    refusal,
    time_pattern,
    timed_out,
    unreachable,
)
from feeds.sources.databases.libpq import libpq_options

BATCH_BYTES = 4 << 20
# The last three keep a scan in the order in which the rows are stored.
BEGIN = """
    begin isolation level repeatable read read only;
    set local timezone = 'UTC'; set local datestyle = 'ISO, YMD'; set local extra_float_digits = 1; set local jit = off;
    set local standard_conforming_strings = on; set local idle_in_transaction_session_timeout = '6h';
    set local synchronize_seqscans = off; set local max_parallel_workers_per_gather = 0;
    set local enable_indexonlyscan = off
"""
TABLES = """
    select nspname::text, relname::text, pg_table_is_visible(c.oid), relkind in ('v', 'f')
    from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind in ('r', 'p', 'v', 'm', 'f') and nspname !~ '^(pg_|information_schema$)'
        and has_schema_privilege(n.oid, 'usage') and has_any_column_privilege(c.oid, 'select')
    order by 3 desc, 1, 2
"""
COLUMNS = """
    select attname::text, format_type(atttypid, atttypmod), array_position(indkey::int2[], attnum),
        relkind in ('r', 'm') and not relhassubclass and has_table_privilege(c.oid, 'select')
    from pg_attribute join pg_class c on c.oid = attrelid left join pg_index on indrelid = attrelid and indisprimary
    where attrelid = current_setting('feedport.relation')::regclass and attnum > 0 and not attisdropped
        and has_column_privilege(c.oid, attnum, 'select')
    order by attnum
"""
TYPES: dict[str, tuple[str, Compared]] = {
    **dict.fromkeys(("smallint", "integer", "bigint"), ("integer", "number")),
    **dict.fromkeys(("numeric", "real", "double precision", "money"), ("decimal", "number")),
    **dict.fromkeys(("text", "character varying", "character", "citext", "uuid"), ("text", "text")),
    "boolean": ("boolean", "number"),
    "date": ("date", "date"),
    "timestamp without time zone": ("datetime", "local"),
    "timestamp with time zone": ("datetime", "instant"),
}
PASSING_TROUBLE = re.compile(
    r"connection (refused|reset|timed out|unexpectedly)|timeout expired|no route|unreachable|terminating connection"
    r"|database system is|too many (clients|connections)|connection slots|conflict with recovery|SSL SYSCALL"
    r"|no connection to|lost synchronization|unexpected eof",
    re.IGNORECASE,
)


class PostgresqlClient(Client):
    probes = True

    def __init__(self, settings: Server, host: Host) -> None:
        password = settings.password.get_secret_value() if settings.password else ""
        options = libpq_options(settings.host, password, host, settings.tls)
        options |= {"port": str(settings.port), "dbname": settings.database, "user": settings.user}
        with ExitStack() as stack, _explained(CATALOGUE_SECONDS):
            if settings.tls == "verify":
                authority = stack.enter_context(tempfile.NamedTemporaryFile("w", dir=host.scratch))
                print(settings.ca_certificate or certifi.contents(), file=authority, flush=True)
                options["sslrootcert"] = authority.name
            uri = f"postgresql:///?{urlencode(options, quote_via=quote)}"
            database = stack.enter_context(adbc_driver_postgresql.connect(uri))
            self._connection = stack.enter_context(adbc.AdbcConnection(database))
            with adbc.AdbcStatement(self._connection) as statement:
                statement.set_sql_query(BEGIN)
                statement.execute_update()
            self._open = stack.enter_context(ExitStack())
            self._stack = stack.pop_all()

    def close(self) -> None:
        self._stack.close()

    def tables(self) -> list[Table]:
        return [
            Table(name if is_visible else f"{schema}.{name}", (schema, name), is_view)
            for schema, name, is_visible, is_view in self.rows(TABLES)
        ]

    def describe(self, sql: str, table: Table | None) -> Description:
        stored = self.rows(COLUMNS, {"relation": sql}) if table else []
        names = [row[0] for row in stored] if table else self._names(sql)
        # COALESCE sees through a domain to its type.
        listed = ", ".join(f"pg_typeof(coalesce(t.{self.quote(name)}, null))::text" for name in names)
        shown = ", ".join(map(self.quote, names))
        [kinds] = self.rows(
            f"select {listed} from (select 1) one left join (select {shown} from {sql} t limit 0) t on true"
        )
        columns = [
            Column(name, kind, *TYPES.get(kind, ("text", None))) for name, kind in zip(names, kinds, strict=True)
        ]
        for position, row in enumerate(stored):
            if scale := re.fullmatch(r"numeric\(\d+,(\d+)\)", row[1]):
                columns[position] = Column(row[0], row[1], decimal_type(int(scale[1])), "number")
        ranks = sorted((row[2], position) for position, row in enumerate(stored) if row[2] is not None)
        if ranks or not (stored and stored[0][3]):
            return self.keyed(columns, [columns[position] for _, position in ranks])
        return Description(columns, ["t.ctid"], scans_in_order=True)

    def _names(self, sql: str) -> list[str]:
        with _explained(CATALOGUE_SECONDS), adbc.AdbcStatement(self._connection) as statement:
            statement.set_sql_query(f"select * from {sql} t")
            return list(pa.schema(statement.execute_schema()).names)

    def fetch(self, sql: str, values: Mapping[str, Value], seconds: float) -> Batches:
        # COPY takes no parameters, so they are bound to settings of this transaction, which it reads.
        settings = {f"feedport.{name}": str(value) for name, value in values.items()}
        settings["statement_timeout"] = str(min(max(int(seconds * 1000), 1), 2**31 - 1))
        with _explained(seconds):
            calls = ", ".join(f"set_config('{name}', ${number}, true)" for number, name in enumerate(settings, 1))
            self._start(
                f"select {calls}", pa.record_batch({name: [text] for name, text in settings.items()})
            ).read_all()
            for batch in self._start(sql):
                yield batch.columns

    def _start(self, sql: str, parameters: pa.RecordBatch | None = None) -> Any:
        self._open.close()
        statement = self._open.enter_context(adbc.AdbcStatement(self._connection))
        statement.set_options(**{adbc_driver_postgresql.StatementOptions.BATCH_SIZE_HINT_BYTES.value: str(BATCH_BYTES)})
        statement.set_sql_query(sql)
        if parameters is not None:
            statement.bind(parameters)
        return self._open.enter_context(pa.RecordBatchReader.from_stream(statement.execute_query()[0]))

    def parameter(self, name: str, column: Column) -> str:
        kind = {"date": "date", "local": "timestamp", "instant": "timestamptz"}.get(column.compared or "", "text")
        return f"current_setting('feedport.{name}')::{kind}"

    def selected(self, column: Column) -> str:
        """As text, a decimal keeps its digits, and an infinite time can be named in a reject."""
        value = self.column(column)
        if column.type in ("integer", "boolean"):
            return value
        if column.stored.endswith("[]"):
            return f"to_json({value})::text"
        return {"money": f"{value}::numeric::text", "bytea": f"encode({value}, 'hex')"}.get(
            column.stored, f"{value}::text"
        )

    def sortable(self, column: Column) -> str:
        return f'{self.selected(column)} collate "C"' if column.type == "text" else self.column(column)

    def unreadable(self, text: str, dates_only: bool) -> str:
        return f"{text} !~ '{time_pattern(dates_only)}'"


@contextmanager
def _explained(seconds: float) -> Iterator[None]:
    try:
        yield
    except (adbc.Error, OSError, pa.ArrowException) as error:
        text = str(error)
        found = re.search(r"(?:ERROR|FATAL): +(.*)|failed: (.*)", text.replace("failed: FATAL", "FATAL"))
        reason = (found[1] or found[2]) if found else text.rpartition("[libpq] ")[2]
        if "statement timeout" in text:
            raise timed_out(seconds) from None
        raise (unreachable if PASSING_TROUBLE.search(text) else refusal)(reason) from None
