"""An open S3 bucket."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO
from urllib.parse import urlsplit

import boto3
from botocore.awsrequest import AWSPreparedRequest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from feeds.base.errors import Failure, Side
from feeds.base.host import Entry, Host
from feeds.destinations.base import Outgoing, Store, Verdict
from feeds.destinations.s3 import S3

FIXES = {
    "NoSuchBucket": "Check the bucket's name.",
    "InvalidAccessKeyId": "Check the access key: the store does not know it.",
    "SignatureDoesNotMatch": "Check the secret access key.",
    "AuthorizationHeaderMalformed": "Check the bucket's region.",
    "PermanentRedirect": "Check the bucket's region.",
}


class S3Store(Store):
    def __init__(self, settings: S3, host: Host, side: Side) -> None:
        self._side = side
        self._bucket, self._prefix = settings.bucket, settings.key_prefix
        self._client = boto3.Session().client(
            "s3",
            region_name=settings.region,
            endpoint_url=settings.endpoint_url,
            aws_access_key_id=settings.access_key_id.get_secret_value(),
            aws_secret_access_key=settings.secret_access_key.get_secret_value(),
            config=Config(
                signature_version="s3v4",
                s3={"addressing_style": "path" if settings.endpoint_url else "auto"},
                connect_timeout=10,
                read_timeout=60,
                retries={"mode": "standard", "total_max_attempts": 3},
            ),
        )

        def check_address(request: AWSPreparedRequest, **_: object) -> None:
            host.addresses.resolve(urlsplit(request.url).hostname or "", self._side)

        self._client.meta.events.register("before-send", check_address)

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _using(self, right: str) -> Iterator[None]:
        try:
            yield
        except ClientError as error:
            code, status = (
                error.response["Error"].get("Code", ""),
                error.response["ResponseMetadata"]["HTTPStatusCode"],
            )
            fix = FIXES.get(code, f"Allow {right} for this key." if status == 403 else "")
            message = f"The bucket {self._bucket} refused {right} ({code})."
            raise Failure(self._side, message, fix, retry=status >= 500 or status in (408, 409, 429)) from error
        except BotoCoreError as error:
            message = f"The bucket {self._bucket} could not be reached: {error}"
            raise Failure(self._side, message, "Check the endpoint and the network.", retry=True) from error

    def put(self, file: Outgoing) -> None:
        # One request, where boto3 would choose several: a failure then leaves no unfinished upload.
        with self._using("s3:PutObject"), file.open() as body:
            self._client.put_object(
                Bucket=self._bucket,
                Key=self._prefix + file.name,
                Body=body,
                ContentLength=file.size,
                ContentType=file.content_type,
                ChecksumSHA256=_base64(file.sha256),
            )

    def verify(self, file: Outgoing) -> Verdict:
        with self._using("s3:GetObject"):
            try:
                stored = self._client.head_object(
                    Bucket=self._bucket, Key=self._prefix + file.name, ChecksumMode="ENABLED"
                )
            except ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404:
                    return Verdict.MISSING
                raise
        if stored["ContentLength"] != file.size:
            return Verdict.DIFFERENT
        if checksum := stored.get("ChecksumSHA256"):
            return Verdict.SAME if checksum == _base64(file.sha256) else Verdict.DIFFERENT
        with file.open() as body:
            md5 = hashlib.file_digest(body, "md5").hexdigest()  # type: ignore[call-overload]
        # An ETag need not be an MD5, so one that differs proves nothing.
        return Verdict.SAME if stored["ETag"].strip('"') == md5 else Verdict.SAME_SIZE

    def entries(self, prefix: str) -> Iterator[Entry]:
        with self._using("s3:ListBucket"):
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix):
                for found in page.get("Contents", []):
                    yield Entry(
                        found["Key"].removeprefix(self._prefix),
                        found["Size"],
                        found["LastModified"].timestamp(),
                    )

    def delete(self, names: Sequence[str]) -> None:
        with self._using("s3:DeleteObject"):
            for name in names:
                self._client.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    def download(self, name: str, target: IO[bytes]) -> None:
        with self._using("s3:GetObject"):
            target.writelines(self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)["Body"])


def _base64(hexadecimal: str) -> str:
    return base64.b64encode(bytes.fromhex(hexadecimal)).decode()
