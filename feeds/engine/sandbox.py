"""The locked DuckDB in which users' SQL runs. It reaches no file, network or variable: rows are handed in."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo

import duckdb
import pyarrow as pa

from feeds.base.errors import Failure, Side

MEMORY_LIMIT = "512MB"
SPILL_LIMIT = "50GB"
NO_DOWNLOADS = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}

# DuckDB divides in binary floating point, where 2.01 / 2 rounds down. Its first 15 digits are sound, so a quotient
# fails if it is too large for those to reach the cents.
MACROS = """
    create macro exact(x) as cast(printf('%.15g', x::double) as decimal(38, 15));
    create macro "/"(a, b) as printf('%.15g', system.main."/"(a, b)::double)::decimal(28, 15)::decimal(38, 15);
"""


@cache
def _own_database(process: int) -> duckdb.DuckDBPyConnection:
    """One for each process, since a forked worker cannot use its parent's."""
    return duckdb.connect(config={**NO_DOWNLOADS, "threads": "1", "enable_external_access": "false"})


def own_connection() -> duckdb.DuckDBPyConnection:
    """For SQL that Feedport wrote itself."""
    return _own_database(os.getpid()).cursor()


def ask(function: str, text: str) -> str:
    """What one of DuckDB's functions makes of a text, such as the syntax tree of some SQL."""
    with own_connection() as connection:
        return str(connection.execute(f"select {function}(?)", [text]).fetchall()[0][0])


def locked_connection(zone: ZoneInfo, spill_to: Path | None = None) -> duckdb.DuckDBPyConnection:
    limits = {"threads": "1", "memory_limit": MEMORY_LIMIT, "temp_directory": str(spill_to or "")}
    limits["max_temp_directory_size"] = SPILL_LIMIT
    connection = duckdb.connect(config={**NO_DOWNLOADS, **limits, "python_enable_replacements": "false"})
    connection.execute("set TimeZone = ?", [zone.key])
    connection.execute(MACROS + "set enable_external_access = false; set lock_configuration = true")
    return connection


@contextmanager
def time_limit(connection: duckdb.DuckDBPyConnection, seconds: float, what: str) -> Iterator[None]:
    """Stop the block's SQL when it runs too long or needs too much memory."""
    timer = threading.Timer(seconds, connection.interrupt)
    timer.start()
    try:
        yield
    except duckdb.InterruptException as error:
        raise Failure(Side.MAPPING, f"{what} ran for over {seconds:g} seconds.", "Simplify it.") from error
    except duckdb.OutOfMemoryException as error:
        raise Failure(Side.MAPPING, f"{what} needs over {MEMORY_LIMIT} of memory.", "Simplify it.") from error
    finally:
        timer.cancel()


class ArrowStream:
    """Hides that the data is pyarrow's, for which DuckDB would load the slow-starting dataset module."""

    def __init__(self, data: pa.Table | pa.RecordBatchReader) -> None:
        self._data = data

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._data.__arrow_c_stream__()


def reason(error: duckdb.Error) -> str:
    """DuckDB's message, without its class and the echo of our own query."""
    return str(error).splitlines()[0].partition("Error: ")[2] or str(error)
