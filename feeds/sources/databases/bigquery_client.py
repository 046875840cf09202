"""BigQuery. It has no read-only transaction, so a dry run must first show that a statement only selects."""

from collections.abc import Iterator, Mapping
from concurrent.futures import TimeoutError as WaitedTooLong
from contextlib import contextmanager
from datetime import date, datetime
from typing import Any

from google.api_core.exceptions import BadRequest, Forbidden, GoogleAPICallError, NotFound
from google.cloud import bigquery

from feeds.base.addresses import QUIET_SECONDS
from feeds.base.errors import Failure, Side
from feeds.base.host import Host
from feeds.destinations.gcs.session import google_errors, google_session
from feeds.sources.databases.bigquery import Bigquery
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
    refusal,
    time_pattern,
    timed_out,
)

# The client would go on for ten minutes. A run has its own, longer, backoff.
RETRY = bigquery.DEFAULT_RETRY.with_timeout(8)
TYPES: dict[str, tuple[str, Compared]] = {
    **dict.fromkeys(("INTEGER", "INT64"), ("integer", "number")),
    **dict.fromkeys(("FLOAT", "FLOAT64", "BIGNUMERIC"), ("decimal", "number")),
    **dict.fromkeys(("BOOLEAN", "BOOL"), ("boolean", "number")),
    "NUMERIC": ("decimal(9)", "number"),
    "STRING": ("text", "text"),
    "DATE": ("date", "date"),
    "DATETIME": ("datetime", "local"),
    "TIMESTAMP": ("datetime", "instant"),
}
AS_TEXT = {"BYTES": "to_hex({})", "GEOGRAPHY": "st_astext({})"} | dict.fromkeys(
    ("RECORD", "STRUCT", "ARRAY", "JSON", "RANGE"), "if({0} is null, null, to_json_string({0}))"
)


class BigqueryClient(Client):
    interleaves = True
    has_odd_times = False

    def __init__(self, settings: Bigquery, host: Host) -> None:
        self._path = (settings.project, settings.dataset)
        self._dataset = bigquery.DatasetReference(*self._path)
        self._session = google_session(settings, host, Side.SOURCE)
        options = {"api_endpoint": settings.endpoint_url}
        self._client = bigquery.Client(
            settings.project, self._session.credentials, self._session, client_options=options
        )
        self._snapshot: datetime = self.rows("select current_timestamp()")[0][0]

    def close(self) -> None:
        self._session.close()

    def tables(self) -> list[Table]:
        with self._explained(CATALOGUE_SECONDS):
            found = self._client.list_tables(self._dataset, retry=RETRY, timeout=QUIET_SECONDS)
            return [Table(one.table_id, (*self._path, one.table_id), one.table_type != "TABLE") for one in found]

    def relation(self, table: Table) -> str:
        name = self.quote(".".join(table.path))
        as_it_was = f"select * from {name} for system_time as of timestamp '{self._snapshot.isoformat(' ')}'"
        return name if table.is_view or not self._may_run(as_it_was) else f"({as_it_was})"

    def _may_run(self, sql: str) -> bool:
        """Only an administrator may look back in time in a table that has ever had a row-level access policy."""
        with self._explained(CATALOGUE_SECONDS):
            try:
                self._start(sql, {}, dry_run=True)
            except Forbidden as error:
                if _first(error).get("reason") != "accessDenied":
                    raise
                return False
            except BadRequest:  # such as for the filter that a partitioned table demands, which the real query has
                pass
        return True

    def describe(self, sql: str, table: Table | None) -> Description:
        with self._explained(CATALOGUE_SECONDS):
            if table:
                fields = self._client.get_table(self._dataset.table(table.label), RETRY, QUIET_SECONDS).schema
            else:
                job = self._start(f"select * from {sql} t", {}, dry_run=True)
                if job.statement_type != "SELECT":
                    raise Failure(Side.SOURCE, "A query is one SELECT statement.")
                fields = job.schema
        kinds = {field.name: "ARRAY" if field.mode == "REPEATED" else field.field_type for field in fields}
        return Description([Column(name, kind, *TYPES.get(kind, ("text", None))) for name, kind in kinds.items()])

    def fetch(self, sql: str, values: Mapping[str, Value], seconds: float) -> Batches:
        with self._explained(seconds):
            job = self._start(sql, values, job_timeout_ms=int(seconds * 1000))
            for batch in job.result(FETCH_ROWS, retry=RETRY, timeout=seconds, job_retry=None).to_arrow_iterable():
                if len(batch):
                    yield batch.columns

    def _start(self, sql: str, values: Mapping[str, Value], **options: Any) -> Any:
        bound = [bigquery.ScalarQueryParameter(name, _type_of(value), value) for name, value in values.items()]
        config = bigquery.QueryJobConfig(default_dataset=self._dataset, query_parameters=bound, **options)
        return self._client.query(sql, config, retry=RETRY, timeout=QUIET_SECONDS, job_retry=None)

    def parameter(self, name: str, column: Column) -> str:
        return f"@{name}"

    def quote(self, name: str) -> str:
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"

    def selected(self, column: Column) -> str:
        return AS_TEXT.get(column.stored, "cast({} as string)").format(self.column(column))

    def sortable(self, column: Column) -> str:
        return self.column(column) if column.compared else self.selected(column)

    def unreadable(self, text: str, dates_only: bool) -> str:
        return f"not regexp_contains({text}, '{time_pattern(dates_only)}')"

    @contextmanager
    def _explained(self, seconds: float) -> Iterator[None]:
        with google_errors(Side.SOURCE, "BigQuery", "the roles BigQuery Job User and BigQuery Data Viewer"):
            try:
                yield
            except WaitedTooLong:
                raise timed_out(seconds) from None
            except (BadRequest, Forbidden, NotFound) as error:
                found = _first(error)
                failure = refusal(found.get("message", error.message))
                failure.retry = found.get("reason") in ("rateLimitExceeded", "quotaExceeded")
                raise failure from None


def _first(error: GoogleAPICallError) -> dict[str, str]:
    return dict(error.errors[0]) if error.errors else {}


def _type_of(value: Value) -> str:
    if isinstance(value, datetime):
        return "TIMESTAMP" if value.tzinfo else "DATETIME"
    return "DATE" if isinstance(value, date) else "STRING"
