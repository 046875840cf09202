"""Google Cloud Storage."""

from contextlib import AbstractContextManager, closing
from typing import Annotated

from pydantic import Field

from feeds.base.errors import Side
from feeds.base.host import Host, Keyring
from feeds.base.settings import RelativePath, shaped
from feeds.destinations.base import FILES_STAY, Bucket, Store
from feeds.destinations.gcs.sign_in import GoogleSignIn, Project
from feeds.destinations.policy import Audience, Instruction, Policy

BucketName = Annotated[
    str, shaped(r"[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]", "the bucket's name alone, with no gs:// or '/'")
]


class GCS(GoogleSignIn, Bucket):
    title = "Google Cloud Storage"
    bucket: BucketName = Field(description="The bucket's name.")
    prefix: RelativePath = Field("", description="A folder in the bucket that all files go under.")
    project: Project | None = Field(None, description="The bucket's project, if it is not the service account's.")
    files_stay: bool = Field(True, description=FILES_STAY)

    def open(self, host: Host, side: Side = Side.DESTINATION) -> AbstractContextManager[Store]:
        from feeds.destinations.gcs.store import GcsStore

        return closing(GcsStore(self, host, side))

    def policy(self, host: Host) -> AbstractContextManager[Policy]:
        from feeds.destinations.gcs.bucket import BucketPolicy

        return closing(BucketPolicy(self, host))

    def instructions(self, audience: Audience, keyring: Keyring) -> list[Instruction]:
        from feeds.destinations.gcs.instructions import instructions

        return list(instructions(self, audience, keyring))

    def address(self, customer: str) -> str:
        return f"{self.endpoint_url.lower() if self.endpoint_url else 'gs:/'}/{self.bucket}/{self.key_prefix}"

    def facts(self) -> dict[str, str]:
        return {"Bucket": f"gs://{self.bucket}"} | ({"Project": self.project} if self.project else {})
