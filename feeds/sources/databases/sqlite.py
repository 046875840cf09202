"""A SQLite file in the customer's inbox."""

from typing import TYPE_CHECKING

from pydantic import Field

from feeds.base.host import Host
from feeds.base.settings import RelativePath
from feeds.sources.databases.base import Database

if TYPE_CHECKING:
    from feeds.sources.databases.client import Client


class Sqlite(Database):
    title = "SQLite"
    path: RelativePath = Field(min_length=1, description="The database's file in the customer's inbox.")

    def connect(self, host: Host) -> "Client":
        from feeds.sources.databases.sqlite_client import SqliteClient

        return SqliteClient(self.path.removeprefix("./"), host.inbox)
