"""A Google Cloud project of Feedport's own."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from feeds.base.host import Host
from feeds.base.settings import shaped
from feeds.destinations.accounts import Account
from feeds.destinations.base import Bucket, Endpoint
from feeds.destinations.gcs import GCS
from feeds.destinations.gcs.sign_in import KeyFile, Project, ServiceAccount


class GoogleAccount(Account):
    title = "Google Cloud"
    project: Project = Field(description="The project's id.")
    location: Annotated[str, shaped(r"[A-Za-z0-9-]{2,40}", "a location such as EU or europe-west2")] = Field(
        "EU", description="Where hosted buckets are made."
    )
    service_account_key: KeyFile | None = Field(
        None, description="The JSON key file that Feedport signs in with.", json_schema_extra={"multiline": True}
    )
    endpoint_url: Endpoint | None = Field(None, description="Only for an emulator.")
    principal: ServiceAccount | None = Field(
        None, description="The service account that this signs in as. Give it to let Feedport impersonate customers'."
    )

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if bool(self.service_account_key) == self.use_host_identity:
            raise ValueError("Give a key, or choose the host's identity, but not both.")
        return self

    def hosted(self, name: str, bucket: str) -> GCS:
        return GCS(kind="gcs", bucket=bucket, project=self.project, endpoint_url=self.endpoint_url, account=name)

    def create_bucket(self, destination: Bucket, host: Host) -> None:
        from feeds.destinations.gcs.bucket import create_bucket

        assert isinstance(destination, GCS)
        create_bucket(destination, host, self.location, self.retention_days)
