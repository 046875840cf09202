"""Amazon S3, and stores that speak its protocol."""

from contextlib import AbstractContextManager, closing
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from feeds.base.errors import Side
from feeds.base.host import Host, Keyring
from feeds.base.settings import Name, RelativePath, Secret, shaped
from feeds.destinations.base import FILES_STAY, Bucket, Endpoint, Store
from feeds.destinations.policy import Audience, Instruction, Policy

Region = Annotated[str, shaped(r"[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?", "a region's code, such as eu-west-1")]
BucketName = Annotated[
    str, shaped(r"[a-zA-Z0-9][a-zA-Z0-9._-]{2,254}", "the bucket's name alone, with no s3:// or '/'")
]
RoleArn = Annotated[str, shaped(r"arn:[a-z-]+:iam::\d{12}:role/[\w+=,.@/-]+", "an ARN: arn:aws:iam::ACCOUNT:role/NAME")]
# In a policy, an alias stands for no key.
KeyArn = Annotated[
    str,
    shaped(r"arn:[a-z-]+:kms:(?!.*:alias/)[\w:/-]+", "the key's ARN, not an alias: arn:aws:kms:REGION:ACCOUNT:key/ID"),
]
AccountId = Annotated[str, shaped(r"\d{12}", "an AWS account's twelve digits")]


class S3(Bucket):
    title = "Amazon S3 or compatible"
    bucket: BucketName = Field(description="The bucket's name.")
    region: Region = Field("us-east-1", description="Such as eu-west-1.")
    prefix: RelativePath = Field("", description="A folder in the bucket that all files go under.")
    access_key_id: Secret | None = Field(None, description="The key that Feedport signs in with. Or give a role.")
    secret_access_key: Secret | None = Field(None, description="That key's secret.")
    role_arn: RoleArn | None = Field(None, description="A role to assume. It must require the customer's ExternalId.")
    endpoint_url: Endpoint | None = Field(None, description="Only for a store other than AWS.")
    encryption: Literal["bucket", "sse-s3", "kms"] = Field(
        "bucket", description="Leave encryption to the bucket's default, or ask for SSE-S3 or KMS with each file."
    )
    kms_key: KeyArn | None = Field(None, description="The ARN of the KMS key that the files are encrypted with.")
    expected_owner: AccountId | None = Field(None, description="Refuse the bucket unless this AWS account owns it.")
    acl: Literal["none", "bucket-owner-full-control"] = Field(
        "none", description="For a bucket of another account that still uses ACLs."
    )
    checksums: Literal["sha256", "md5"] = Field("sha256", description="Choose md5 for a store that refuses SHA-256.")
    account: Name | None = Field(
        None, description="Which of Feedport's cloud accounts hosts the bucket or assumes the role."
    )
    files_stay: bool = Field(True, description=FILES_STAY)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if bool(self.access_key_id) != bool(self.secret_access_key):
            raise ValueError("Give both `access_key_id` and `secret_access_key`.")
        if not (self.access_key_id or self.role_arn or self.account):
            raise ValueError("Give `access_key_id` and `secret_access_key`, or a `role_arn`.")
        if self.access_key_id and self.account:
            raise ValueError("Give a key or an `account`, not both.")
        if self.encryption == "kms" and not self.kms_key:
            raise ValueError("Give `kms_key`: another account cannot read files under the default aws/s3 key.")
        if self.encryption == "sse-s3" and self.kms_key:
            raise ValueError("SSE-S3 uses no KMS key. Remove `kms_key`, or set `encryption: kms`.")
        return self

    def open(self, host: Host, side: Side = Side.DESTINATION) -> AbstractContextManager[Store]:
        from feeds.destinations.s3.store import S3Store

        return closing(S3Store(self, host, side))

    def policy(self, host: Host) -> AbstractContextManager[Policy]:
        from feeds.destinations.s3.bucket import BucketPolicy

        return closing(BucketPolicy(self, host))

    def instructions(self, audience: Audience, keyring: Keyring) -> list[Instruction]:
        from feeds.destinations.s3.instructions import instructions

        return list(instructions(self, audience, keyring))

    def address(self, customer: str) -> str:
        return f"{self.endpoint_url.lower() if self.endpoint_url else 's3:/'}/{self.bucket}/{self.key_prefix}"

    def facts(self) -> dict[str, str]:
        facts = {"Bucket": self.bucket, "Region": self.region, "Endpoint": self.endpoint_url, "KMS key": self.kms_key}
        return {label: value for label, value in facts.items() if value}
