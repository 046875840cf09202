"""An S3 bucket itself: its policy, and making a hosted one."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from feeds.base.checks import Check
from feeds.base.errors import Failure, Side
from feeds.base.host import Host
from feeds.base.settings import Json
from feeds.destinations.policy import Audience, Policy
from feeds.destinations.s3 import S3
from feeds.destinations.s3.client import Aws, code_of
from feeds.destinations.s3.instructions import VERSION, reader_statements
from feeds.destinations.s3.review import review, statements_of

BLOCKS = ["BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets"]


class BucketPolicy(Policy):
    def __init__(self, settings: S3, host: Host) -> None:
        self._settings = settings
        self._aws = Aws(settings, host, Side.DESTINATION)

    def close(self) -> None:
        self._aws.close()

    def read(self) -> Json:
        with self._aws.using("s3:GetBucketPolicy"):
            try:
                document: Json = json.loads(self._aws.s3.get_bucket_policy(**self._aws.where)["Policy"])
            except ClientError as error:
                if code_of(error) != "NoSuchBucketPolicy":
                    raise
                document = {"Version": VERSION}
        return document | {"Statement": statements_of(document)}

    def write(self, document: Json) -> None:
        if not document["Statement"]:  # S3 takes no empty policy
            with self._aws.using("s3:DeleteBucketPolicy"):
                self._aws.s3.delete_bucket_policy(**self._aws.where)
            return
        with self._aws.using("s3:PutBucketPolicy"):
            try:
                self._aws.s3.put_bucket_policy(**self._aws.where, Policy=json.dumps(document))
            except ClientError as error:
                if code_of(error) != "MalformedPolicy":
                    raise
                message = f"The bucket refused the policy: {error.response['Error'].get('Message', '')[:200]}."
                fix = "Check that the reader's ARN exists, and that the policy stays under 20 KB."
                raise Failure(Side.DESTINATION, message, fix) from None

    def granted(self, document: Json, audience: Audience) -> Json:
        others = self.revoked(document, audience.label)["Statement"]
        return document | {"Statement": others + reader_statements(self._settings, audience)}

    def revoked(self, document: Json, label: str) -> Json:
        return document | {
            "Statement": [one for one in document["Statement"] if not one.get("Sid", "").startswith(label)]
        }

    def review(self, document: Json, audience: Audience) -> Iterator[Check]:
        return review(self._settings, document, audience)


def create_bucket(settings: S3, host: Host, retention_days: int) -> None:
    place: dict[str, Any] = {"CreateBucketConfiguration": {"LocationConstraint": settings.region}}
    with closing(Aws(settings, host, Side.DESTINATION)) as aws:
        with aws.using("s3:CreateBucket"):
            aws.s3.create_bucket(Bucket=settings.bucket, **({} if settings.region == "us-east-1" else place))
        try:
            _set_up(aws, retention_days, is_aws=not settings.endpoint_url)
        except Failure:
            with suppress(ClientError, BotoCoreError, Failure):
                aws.s3.delete_bucket(Bucket=settings.bucket)
            raise


def _set_up(aws: Aws, retention_days: int, is_aws: bool) -> None:
    if is_aws:  # other stores have no such setting, and their new buckets are private
        blocks: Any = dict.fromkeys(BLOCKS, True)
        with aws.using("s3:PutBucketPublicAccessBlock"):
            aws.s3.put_public_access_block(**aws.where, PublicAccessBlockConfiguration=blocks)
    rule: Any = {
        "ID": "Feedport retention",
        "Status": "Enabled",
        "Filter": {"Prefix": ""},
        "Expiration": {"Days": retention_days},
        "AbortIncompleteMultipartUpload": {"DaysAfterInitiation": 1},
    }
    with aws.using("s3:PutLifecycleConfiguration"):
        aws.s3.put_bucket_lifecycle_configuration(**aws.where, LifecycleConfiguration={"Rules": [rule]})
