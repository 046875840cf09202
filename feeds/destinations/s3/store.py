"""An open S3 bucket."""

import base64
import hashlib
import math
import shutil
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any

from botocore.exceptions import BotoCoreError, ClientError

from feeds.base.checks import Check, Outcome
from feeds.base.errors import Failure, Side
from feeds.base.host import Entry, Host
from feeds.destinations.base import Outgoing, Store, Verdict
from feeds.destinations.policy import PRIVATE
from feeds.destinations.s3 import S3
from feeds.destinations.s3.client import Aws, code_of, status_of

# One request takes up to 5 GiB and leaves nothing if it is killed, but starts again after any hitch.
LARGEST_SINGLE_UPLOAD = 128 * 2**20
PIECE_SIZE = 16 * 2**20
MAX_PIECES = 10_000
PARALLEL_PIECES = 3


class S3Store(Store):
    def __init__(self, settings: S3, host: Host, side: Side) -> None:
        self._settings = settings
        self._aws = Aws(settings, host, side)
        self._s3, self._using = self._aws.s3, self._aws.using
        self._has_sha256 = settings.checksums == "sha256"
        self._has_conditions = True

    def close(self) -> None:
        self._aws.close()

    def _at(self, name: str) -> dict[str, Any]:
        return self._aws.where | {"Key": self._settings.path_of(name)}

    def put(self, file: Outgoing) -> None:
        send = self._put_whole if file.size <= LARGEST_SINGLE_UPLOAD else self._put_in_pieces
        with self._using("s3:PutObject"):
            condition = self._condition(file.name)
            try:
                send(file, condition)
            except ClientError as error:
                if status_of(error) == 412 or code_of(error) == "NoSuchKey":
                    self.settle_race(file, self._aws.side)
                elif condition and (status_of(error) == 501 or ("IfMatch" in condition and status_of(error) == 403)):
                    # The store has no conditional writes, or we lack the right to read that they need.
                    self._has_conditions = False
                    send(file, {})
                else:
                    raise

    def _condition(self, name: str) -> dict[str, Any]:
        """That the file is still as it is now, so that a slow upload cannot undo a newer one."""
        if not self._has_conditions:
            return {}
        try:
            stored = self._listed(name)
        except ClientError as error:
            if code_of(error) != "AccessDenied":
                raise
            return {}
        return {"IfMatch": stored["ETag"]} if stored else {"IfNoneMatch": "*"}

    def _listed(self, name: str) -> Any:
        """Where listing is limited to a prefix, HEAD may not tell a missing file from a forbidden one. This does."""
        key = self._settings.path_of(name)
        found = self._s3.list_objects_v2(**self._aws.where, Prefix=key, MaxKeys=1).get("Contents", [])
        return next((stored for stored in found if stored["Key"] == key), None)

    def _describe(self, file: Outgoing) -> dict[str, Any]:
        settings, described = self._settings, {"ContentType": file.content_type}
        if settings.acl != "none":
            described["ACL"] = settings.acl
        if settings.encryption == "sse-s3":
            described["ServerSideEncryption"] = "AES256"
        elif settings.encryption == "kms":
            described |= {"ServerSideEncryption": "aws:kms", "SSEKMSKeyId": settings.kms_key or ""}
        return self._at(file.name) | described

    def _put_whole(self, file: Outgoing, condition: dict[str, Any]) -> None:
        proof: dict[str, Any] = {"ChecksumSHA256": _base64(bytes.fromhex(file.sha256))}
        if not self._has_sha256:
            proof = {"ContentMD5": _base64(_md5(file))}
        with file.open() as body:
            self._s3.put_object(**self._describe(file), **proof, **condition, Body=body, ContentLength=file.size)

    def _put_in_pieces(self, file: Outgoing, condition: dict[str, Any]) -> None:
        with suppress(Failure):  # the connection test reports a missing right to do this
            self.sweep([file.name])
        algorithm: dict[str, Any] = {"ChecksumAlgorithm": "SHA256"} if self._has_sha256 else {}
        started = self._s3.create_multipart_upload(**self._describe(file), **algorithm)
        upload: dict[str, Any] = self._at(file.name) | {"UploadId": started["UploadId"]}
        try:
            pieces = self._send_pieces(file, upload)
            self._s3.complete_multipart_upload(**upload, **condition, MultipartUpload={"Parts": pieces})
        except BaseException:
            with suppress(ClientError, BotoCoreError, Failure):
                self._s3.abort_multipart_upload(**upload)
            raise

    def _send_pieces(self, file: Outgoing, upload: dict[str, Any]) -> list[Any]:
        size, reading = _piece_size(file), threading.Lock()

        def send(number: int) -> dict[str, Any]:
            with reading:
                body.seek((number - 1) * size)
                piece = body.read(size)
            sha256: dict[str, Any] = {}
            if self._has_sha256:
                sha256["ChecksumSHA256"] = _base64(hashlib.sha256(piece).digest())
            proof = sha256 or {"ContentMD5": _base64(hashlib.md5(piece, usedforsecurity=False).digest())}
            sent = self._s3.upload_part(**upload, **proof, PartNumber=number, Body=piece)
            return {"PartNumber": number, "ETag": sent["ETag"], **sha256}

        with file.open() as body, ThreadPoolExecutor(PARALLEL_PIECES) as threads:
            return list(threads.map(send, range(1, math.ceil(file.size / size) + 1)))

    def sweep(self, names: Sequence[str]) -> None:
        for name in names:
            at = self._at(name)
            with self._using("s3:ListBucketMultipartUploads"):
                unfinished = self._s3.list_multipart_uploads(**self._aws.where, Prefix=at["Key"]).get("Uploads", [])
            with self._using("s3:AbortMultipartUpload"):
                for upload in unfinished:
                    if upload["Key"] == at["Key"]:
                        self._s3.abort_multipart_upload(**at, UploadId=upload["UploadId"])

    def verify(self, file: Outgoing) -> Verdict:
        with self._using("s3:GetObject"):
            try:
                mode: dict[str, Any] = {"ChecksumMode": "ENABLED"} if self._has_sha256 else {}
                stored = self._s3.head_object(**self._at(file.name), **mode)
            except ClientError as error:
                if status_of(error) == 404:
                    return self._settings.if_absent
                with self._using("s3:GetObject"):  # unlike a reply to HEAD, this one says what is wrong with a key
                    if status_of(error) in (400, 403) and not self._listed(file.name):
                        return self._settings.if_absent
                raise
        if stored["ContentLength"] != file.size:
            return Verdict.DIFFERENT
        if checksum := stored.get("ChecksumSHA256"):
            is_same = checksum.partition("-")[0] == _base64(_sha256_as_stored(file))
        else:
            is_same = stored["ETag"].strip('"') == _md5(file).hex()
        # The same bytes, uploaded in other pieces or encrypted, have another checksum and ETag.
        return Verdict.SAME if is_same else self.read_back(file)

    def entries(self, prefix: str) -> Iterator[Entry]:
        with self._using("s3:ListBucket"):
            pages = self._s3.get_paginator("list_objects_v2")
            for page in pages.paginate(**self._aws.where, Prefix=self._settings.path_of(prefix)):
                for found in page.get("Contents", []):
                    if not found["Key"].endswith("/"):  # consoles make folders as empty objects
                        name = found["Key"].removeprefix(self._settings.key_prefix)
                        yield Entry(name, found["Size"], found["LastModified"].timestamp())

    def delete(self, names: Sequence[str]) -> None:
        with self._using("s3:DeleteObject"):
            for name in names:
                self._s3.delete_object(**self._at(name))

    def download(self, name: str, target: IO[bytes]) -> None:
        with self._using("s3:GetObject"):
            shutil.copyfileobj(self._s3.get_object(**self._at(name))["Body"], target, 1 << 20)

    def checks(self, probe: str) -> Iterator[Check]:
        with self._using("s3:GetObject"):
            yield from self._check_region()
            with suppress(ClientError):
                self._aws.anonymous().head_object(Bucket=self._settings.bucket, Key=self._settings.path_of(probe))
                detail = "The test file could be read with no credentials at all."
                yield Check(PRIVATE, Outcome.FAILED, detail, "Turn on Block Public Access for the bucket.")
            with suppress(ClientError):
                key = self._s3.head_object(**self._at(probe)).get("SSEKMSKeyId")
                if key and not self._settings.kms_key:
                    detail = f"The bucket encrypts with {key}, so the partner needs kms:Decrypt on that key."
                    fix = "Enter it as `kms_key` to get the statement. The aws/s3 key cannot be shared: use SSE-S3."
                    yield Check("Encryption", Outcome.WARNING, detail, fix)
        try:
            self.sweep([probe])
        except Failure as error:
            detail = f"{error.message} A killed upload of a file over 128 MB would stay, unseen but billed."
            yield Check("Clear unfinished uploads", Outcome.WARNING, detail, error.fix)

    def _check_region(self) -> Iterator[Check]:
        """boto3 quietly follows a bucket to its real region. The partner, told the wrong one, may not."""
        try:
            reply: Any = self._s3.head_bucket(**self._aws.where)
        except ClientError as error:
            reply = error.response
        region = reply["ResponseMetadata"].get("HTTPHeaders", {}).get("x-amz-bucket-region")
        if region == self._settings.region:
            yield Check("Region", Outcome.PASSED, region)
        elif region:
            detail = f"The bucket is in {region}, not {self._settings.region}."
            yield Check("Region", Outcome.FAILED, detail, f"Set the region to {region}.")
        else:
            yield Check("Region", Outcome.UNCHECKED, "The store does not say which region the bucket is in.")


def _piece_size(file: Outgoing) -> int:
    return max(PIECE_SIZE, math.ceil(file.size / MAX_PIECES))


def _sha256_as_stored(file: Outgoing) -> bytes:
    """For an upload in pieces, S3 keeps the checksum of the pieces' checksums."""
    if file.size <= LARGEST_SINGLE_UPLOAD:
        return bytes.fromhex(file.sha256)
    whole, of_pieces = hashlib.sha256(), hashlib.sha256()
    for piece in file.blocks(_piece_size(file)):
        whole.update(piece)
        of_pieces.update(hashlib.sha256(piece).digest())
    return of_pieces.digest() if whole.hexdigest() == file.sha256 else b""


def _md5(file: Outgoing) -> bytes:
    with file.open() as body:
        digest: bytes = hashlib.file_digest(body, "md5").digest()  # type: ignore[call-overload]
    return digest


def _base64(digest: bytes) -> str:
    return base64.b64encode(digest).decode()
