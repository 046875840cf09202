"""A MySQL or MariaDB server."""

from typing import TYPE_CHECKING

from pydantic import Field

from feeds.base.host import Host
from feeds.sources.databases.base import Server

if TYPE_CHECKING:
    from feeds.sources.databases.client import Client


class Mysql(Server):
    title = "MySQL or MariaDB"
    port: int = Field(3306, ge=1, le=65535, description="The server's port.")

    def connect(self, host: Host) -> "Client":
        from feeds.sources.databases.mysql_client import MysqlClient

        return MysqlClient(self, host)
