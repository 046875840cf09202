"""Amazon S3, and stores that speak its protocol."""

from contextlib import AbstractContextManager, closing
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from feeds.base.errors import Side
from feeds.base.host import Host
from feeds.base.settings import RelativePath, Secret
from feeds.destinations.base import Destination, Store


class S3(Destination):
    title = "Amazon S3 or compatible"
    bucket: str = Field(pattern=r"^[a-zA-Z0-9][a-zA-Z0-9._-]{1,254}$", description="The bucket's name.")
    region: str = Field("us-east-1", pattern=r"^[a-z0-9-]{1,40}$", description="Such as eu-west-1.")
    prefix: RelativePath = Field("", description="A folder in the bucket that all files go under.")
    endpoint_url: str | None = Field(None, description="Only for a store other than AWS.")
    access_key_id: Secret = Field(description="The key that Feedport writes with.")
    secret_access_key: Secret = Field(description="That key's secret.")

    @field_validator("endpoint_url")
    @classmethod
    def _check_endpoint(cls, url: str | None) -> str | None:
        parts = urlsplit(url or "")
        if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.port == 0):
            raise ValueError("Give an address such as https://s3.example.com, with no user name.")
        return url.rstrip("/") if url else None

    @property
    def key_prefix(self) -> str:
        return f"{self.prefix.strip('/')}/".lstrip("/")

    def open(self, host: Host, side: Side = Side.DESTINATION) -> AbstractContextManager[Store]:
        from feeds.destinations.s3_store import S3Store

        return closing(S3Store(self, host, side))

    def address(self, customer: str) -> str:
        return f"{self.endpoint_url.lower() if self.endpoint_url else 's3:/'}/{self.bucket}/{self.key_prefix}"
