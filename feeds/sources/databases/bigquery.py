"""Google BigQuery."""

from typing import TYPE_CHECKING

from pydantic import Field

from feeds.base.host import Host
from feeds.destinations.gcs.sign_in import GoogleSignIn, Project
from feeds.sources.databases.base import Database

if TYPE_CHECKING:
    from feeds.sources.databases.client import Client


class Bigquery(GoogleSignIn, Database):
    title = "Google BigQuery"
    project: Project = Field(description="The project that holds the dataset, and pays for the queries.")
    dataset: str = Field(pattern=r"^[A-Za-z0-9_]{1,1024}$", description="The dataset that holds the tables.")

    def connect(self, host: Host) -> "Client":
        from feeds.sources.databases.bigquery_client import BigqueryClient

        return BigqueryClient(self, host)
