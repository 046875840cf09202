"""An area in the bucket that workers on several machines share."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePosixPath
from typing import IO, Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from storages.backends.s3 import S3Storage

from feeds.base.errors import Failure, Side
from feeds.base.host import Entry
from portal.environment import OwnBucket

FIX = "An operator must check the store and the FEEDPORT_BUCKET variables."


@cache
def _storage(bucket: OwnBucket) -> Any:
    return S3Storage(
        bucket_name=bucket.name,
        endpoint_url=bucket.endpoint or None,
        region_name=bucket.region,
        # Each of these is given, since one that is left out is taken from the host's environment.
        access_key=bucket.key or None,
        secret_key=bucket.secret or None,
        security_token=None,
        session_profile=None,
        # Or a .gz file would be stored with a Content-Encoding.
        object_parameters={"ContentType": "application/octet-stream"},
        client_config=Config(
            signature_version="s3v4",
            s3={"addressing_style": "path" if bucket.endpoint else "auto"},
            connect_timeout=10,
            retries={"mode": "standard", "total_max_attempts": 3},
        ),
    )


class BucketArea:
    def __init__(self, bucket: OwnBucket, folder: str, scratch: Path) -> None:
        self._bucket = bucket
        self._prefix = f"{bucket.prefix}/{folder}/".lstrip("/")
        self._scratch = scratch

    def __str__(self) -> str:
        return f"s3://{self._bucket.name}/{self._prefix}".removesuffix("/")

    @property
    def _storage(self) -> Any:
        return _storage(self._bucket)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (ClientError, BotoCoreError, Boto3Error) as error:
            cause = error.response["Error"].get("Code") if isinstance(error, ClientError) else type(error).__name__
            raise Failure(Side.FEEDPORT, f"Feedport's own bucket cannot be used ({cause}).", FIX, retry=True) from error

    def _key(self, name: str) -> str:
        # A key may hold these, but django-storages would read them as steps to another folder.
        if ".." in name.replace("\\", "/").split("/"):
            raise Failure(Side.SOURCE, f"'{name}' leads outside the customer's folder.", "Rename it.")
        return self._prefix + name

    def prepare(self) -> None:
        try:
            self.check()
        except Failure as failure:
            if not self._bucket.endpoint or "NoSuchBucket" not in failure.message:
                raise
            with self._reaching():
                self._storage.bucket.create()

    def check(self) -> None:
        with self._reaching():
            bucket = self._storage.bucket
            bucket.meta.client.list_objects_v2(Bucket=bucket.name, Prefix=self._prefix, MaxKeys=1)

    def entries(self, prefix: str) -> Iterator[Entry]:
        with self._reaching():
            for found in self._storage.bucket.objects.filter(Prefix=self._prefix + prefix):
                if not found.key.endswith("/"):  # consoles make folders as empty objects
                    yield Entry(found.key.removeprefix(self._prefix), found.size, found.last_modified.timestamp())

    @contextmanager
    def fetch(self, name: str) -> Iterator[Path]:
        self._scratch.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="task-", dir=self._scratch) as folder:
            path = Path(folder, PurePosixPath(name).name[-100:])
            with self._reaching():
                self._storage.bucket.download_file(self._key(name), str(path))
            yield path

    def open(self, name: str) -> IO[bytes]:
        with self._reaching():
            if not self._storage.exists(self._key(name)):
                raise FileNotFoundError(name)
        # The storage's own stream says that it is open for writing, which misleads readers such as gzip.
        with self.fetch(name) as path:
            return path.open("rb")

    def save(self, name: str, content: IO[bytes]) -> None:
        with self._reaching():
            self._storage.save(self._key(name), content)

    def move_in(self, path: Path, name: str) -> None:
        with path.open("rb") as content:
            self.save(name, content)
        path.unlink()

    def delete(self, names: Sequence[str]) -> None:
        with self._reaching():
            for name in names:
                self._storage.bucket.Object(self._prefix + name).delete()

    def clear(self) -> None:
        with self._reaching():
            for found in self._storage.bucket.objects.filter(Prefix=self._prefix):
                found.delete()
