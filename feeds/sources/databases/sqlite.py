"""A SQLite file in the customer's inbox."""

from typing import TYPE_CHECKING

from pydantic import Field

from feeds.base.host import Host
from feeds.base.settings import RelativePath
from feeds.sources.base import Session
from feeds.sources.databases.base import Database

if TYPE_CHECKING:
    from feeds.engine.rows import Request
    from feeds.sources.databases.client import Client


class Sqlite(Database):
    title = "SQLite"
    path: RelativePath = Field(min_length=1, description="The database's file in the customer's inbox.")

    def connect(self, host: Host) -> "Client":
        from feeds.sources.databases.sqlite_client import SqliteClient

        return SqliteClient(self.path.removeprefix("./"), host.inbox)

    def check_arrived(self, session: Session, request: "Request") -> None:
        from feeds.sources.arrival import check_day_is_past

        name = self.path.removeprefix("./")
        # A database that is in use is written to its log first.
        entries = [entry for entry in session.host.inbox.entries(name) if entry.name.removesuffix("-wal") == name]
        check_day_is_past(name, [entry for entry in entries if entry.size], self.open(session), request)
