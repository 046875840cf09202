"""An open Cloud Storage bucket."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from typing import IO, Any

import google_crc32c
from google.api_core.exceptions import NotFound, PreconditionFailed
from google.cloud.storage import Client
from google.cloud.storage.exceptions import DataCorruption
from google.cloud.storage.retry import DEFAULT_RETRY

from feeds.base.errors import Failure, Side
from feeds.base.host import Entry, Host
from feeds.destinations.base import Outgoing, Store, Verdict
from feeds.destinations.gcs import GCS
from feeds.destinations.gcs.session import TIMEOUT, google_errors, google_session

CHUNK_SIZE = 16 * 2**20
# The client would go on for two minutes. A run has its own, longer, backoff.
PATIENCE = {"timeout": TIMEOUT, "retry": DEFAULT_RETRY.with_delay(initial=0.5).with_timeout(8)}


class OpenBucket:
    def __init__(self, settings: GCS, host: Host, side: Side = Side.DESTINATION) -> None:
        self._settings, self._side = settings, side
        self.session = google_session(settings, host, side, settings.bucket)
        options = {"api_endpoint": settings.endpoint_url}
        self.client = Client(None, self.session.credentials, self.session, client_options=options)
        # For its traces, the client would ask about the bucket in a thread of its own, which a writer may not do.
        self.client._bucket_metadata_cache = None
        self.bucket = self.client.bucket(settings.bucket)

    def close(self) -> None:
        self.session.close()

    def using(self, right: str) -> AbstractContextManager[None]:
        return google_errors(self._side, f"The bucket {self._settings.bucket}", right)


class GcsStore(OpenBucket, Store):
    def __init__(self, settings: GCS, host: Host, side: Side) -> None:
        super().__init__(settings, host, side)
        self._checksums: dict[str, str] = {}

    def _stored(self, name: str) -> Any:
        with self.using("storage.objects.get"):
            return self.bucket.get_blob(self._settings.path_of(name), **PATIENCE)

    def put(self, file: Outgoing) -> None:
        stored = self._stored(file.name)
        blob = self.bucket.blob(self._settings.path_of(file.name), chunk_size=CHUNK_SIZE)
        blob.crc32c = self._crc32c(file)  # Google refuses the upload unless it matches
        right = "storage.objects.create" + " and storage.objects.delete" * bool(stored)
        with self.using(right), file.open() as body:
            try:
                blob.upload_from_file(
                    body,
                    size=file.size,
                    content_type=file.content_type,
                    checksum=None,
                    if_generation_match=stored.generation if stored else 0,  # so a slow upload cannot undo a newer one
                    **PATIENCE,
                )
            except PreconditionFailed:
                self.settle_race(file, self._side)

    def _crc32c(self, file: Outgoing) -> str:
        if file.sha256 not in self._checksums:
            checksum = google_crc32c.Checksum()
            for block in file.blocks():
                checksum.update(block)
            self._checksums[file.sha256] = base64.b64encode(checksum.digest()).decode()
        return self._checksums[file.sha256]

    def verify(self, file: Outgoing) -> Verdict:
        if not (stored := self._stored(file.name)):
            return self._settings.if_absent
        return Verdict.SAME if (stored.size, stored.crc32c) == (file.size, self._crc32c(file)) else Verdict.DIFFERENT

    def entries(self, prefix: str) -> Iterator[Entry]:
        with self.using("storage.objects.list"):
            for blob in self.client.list_blobs(self.bucket, prefix=self._settings.path_of(prefix), **PATIENCE):
                if not blob.name.endswith("/"):  # consoles make folders as empty objects
                    yield Entry(blob.name.removeprefix(self._settings.key_prefix), blob.size, blob.updated.timestamp())

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            with self.using("storage.objects.delete"), suppress(NotFound):
                self.bucket.delete_blob(self._settings.path_of(name), **PATIENCE)

    def download(self, name: str, target: IO[bytes]) -> None:
        with self.using("storage.objects.get"):
            try:
                # Google unpacks an object that has a Content-Encoding, which is right unless its name says gzip.
                blob = self.bucket.blob(self._settings.path_of(name))
                blob.download_to_file(target, raw_download=name.endswith(".gz"), **PATIENCE)
            except DataCorruption:
                raise Failure(self._side, f"{name} was damaged on its way.", "Try again.", retry=True) from None
