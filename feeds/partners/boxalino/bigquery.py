"""Loads a file of the customer's bucket into a table of the same name, in the customer's own BigQuery."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from google.api_core.exceptions import GoogleAPICallError, NotFound
from google.cloud import bigquery

from feeds.base.errors import Failure, Side
from feeds.base.host import Host
from feeds.destinations.base import Outgoing
from feeds.destinations.gcs import GCS
from feeds.destinations.gcs.session import google_errors, google_session
from feeds.partners.boxalino.schemas import bigquery_fields

CALL_SECONDS = 60
JOB_SECONDS = 3600
# The client would go on for ten minutes. A run has its own backoff.
RETRY = bigquery.DEFAULT_RETRY.with_delay(initial=0.5).with_timeout(8)
PASSING = ("backendError", "internalError", "rateLimitExceeded", "jobBackendError", "jobInternalError")


class Warehouse:
    def __init__(self, client: bigquery.Client, bucket: GCS) -> None:
        self._client, self._bucket = client, bucket

    def missing(self, datasets: Sequence[str]) -> list[str]:
        return [dataset for dataset in datasets if not self._has(dataset)]

    def _has(self, dataset: str) -> bool:
        with google_errors(Side.DESTINATION, "BigQuery", "bigquery.datasets.get"):
            try:
                self._client.get_dataset(self._dataset(dataset), retry=RETRY, timeout=CALL_SECONDS)
            except NotFound:
                return False
        return True

    def _dataset(self, name: str) -> bigquery.DatasetReference:
        return bigquery.DatasetReference(self._client.project, name)

    def load(self, file: Outgoing, doc: str, dataset: str, table: str) -> int:
        """Returns the table's rows. A repeat replaces the table whole, where BigQuery's default would double it."""
        if not self._has(dataset):
            message = f"The project {self._client.project} has no dataset {dataset}."
            raise Failure(Side.DESTINATION, message, "Create it in the bucket's location, and let Boxalino read it.")
        options = bigquery.LoadJobConfig(
            schema=[bigquery.SchemaField.from_api_repr(field) for field in bigquery_fields(doc)],
            source_format=bigquery.SourceFormat.NEWLINE_DELIMITED_JSON,
            write_disposition=bigquery.WriteDisposition.WRITE_TRUNCATE,
        )
        uri, target = (
            f"gs://{self._bucket.bucket}/{self._bucket.path_of(file.name)}",
            self._dataset(dataset).table(table),
        )
        with google_errors(Side.DESTINATION, "BigQuery", "bigquery.jobs.create and bigquery.tables.create"):
            job = self._client.load_table_from_uri(
                uri, target, job_id_prefix="feedport_", job_config=options, retry=RETRY, timeout=CALL_SECONDS
            )
            _wait_for(job, file.name)
        lines = sum(block.count(b"\n") for block in file.blocks())
        if job.output_rows != lines:
            message = f"BigQuery loaded {job.output_rows} rows of the {lines} in {file.name}."
            raise Failure(Side.DESTINATION, message, "Check whether something else writes to the bucket.", retry=True)
        return lines


def _wait_for(job: bigquery.LoadJob, name: str) -> None:
    try:
        job.result(retry=RETRY, timeout=JOB_SECONDS)
    except TimeoutError:
        message = f"BigQuery has not loaded {name} within an hour."
        raise Failure(Side.DESTINATION, message, f"Look at the job {job.job_id}.", retry=True) from None
    except GoogleAPICallError:
        if not (error := job.error_result):  # it was the call that failed, not the job
            raise
        message = f"BigQuery could not load {name}: {str(error.get('message'))[:600].rstrip('.')}."
        is_passing = error.get("reason") in PASSING
        raise Failure(Side.DESTINATION, message, f"Look at the job {job.job_id}.", retry=is_passing) from None


@contextmanager
def open_warehouse(bucket: GCS, project: str, endpoint: str | None, host: Host) -> Iterator[Warehouse]:
    """Signed in as whoever writes to the bucket."""
    with closing(google_session(bucket, host, Side.DESTINATION)) as session:
        options = {"api_endpoint": endpoint or bucket.endpoint_url}
        yield Warehouse(bigquery.Client(project, session.credentials, session, client_options=options), bucket)
