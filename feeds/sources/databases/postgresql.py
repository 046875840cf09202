"""A PostgreSQL server."""

from typing import TYPE_CHECKING

from pydantic import Field

from feeds.base.host import Host
from feeds.sources.databases.base import Server

if TYPE_CHECKING:
    from feeds.sources.databases.client import Client


class Postgresql(Server):
    title = "PostgreSQL"
    port: int = Field(5432, ge=1, le=65535, description="The server's port.")

    def connect(self, host: Host) -> "Client":
        from feeds.sources.databases.postgresql_client import PostgresqlClient

        return PostgresqlClient(self, host)
