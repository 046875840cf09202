"""An AWS account of Feedport's own."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from feeds.base.host import Host
from feeds.base.settings import Secret, shaped
from feeds.destinations.accounts import Account
from feeds.destinations.base import Bucket, Endpoint
from feeds.destinations.s3 import S3, Region

PRINCIPAL = r"arn:[a-z-]+:iam::\d{12}:(root|(user|role)/[\w+=,.@/-]+)"


class AwsAccount(Account):
    title = "AWS"
    region: Region = Field("us-east-1", description="Where hosted buckets are made.")
    access_key_id: Secret | None = Field(None, description="The key that Feedport signs in with.")
    secret_access_key: Secret | None = Field(None, description="That key's secret.")
    endpoint_url: Endpoint | None = Field(None, description="Only for a store other than AWS.")
    principal: Annotated[str, shaped(PRINCIPAL, "the ARN of a user or role")] | None = Field(
        None, description="The ARN that this account signs in as. Give it to let customers' roles trust Feedport."
    )

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if not bool(self.access_key_id) == bool(self.secret_access_key) != self.use_host_identity:
            raise ValueError("Give a key with its secret, or choose the host's identity, but not both.")
        return self

    def hosted(self, name: str, bucket: str) -> S3:
        return S3(kind="s3", bucket=bucket, region=self.region, endpoint_url=self.endpoint_url, account=name)

    def create_bucket(self, destination: Bucket, host: Host) -> None:
        from feeds.destinations.s3.bucket import create_bucket

        assert isinstance(destination, S3)
        create_bucket(destination, host, self.retention_days)
