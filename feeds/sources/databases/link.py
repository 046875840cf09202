"""One connection for all the sources of a run that read the same database, so that they see one snapshot."""

import pickle
import tempfile
import threading
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import IO, TYPE_CHECKING

from feeds.base.errors import Failure, Side, suggest
from feeds.engine.rows import column_key
from feeds.sources.base import Session
from feeds.sources.databases.client import Batches, Description, Table, Value

if TYPE_CHECKING:
    from feeds.sources.databases.base import Database


def link_for(source: "Database", session: Session) -> "Link":
    return session.shared(source.login, lambda: closing(Link(source, session)))


@dataclass
class _Result:
    batches: Batches
    is_wanted: bool = True


class Link:
    """A connection gives one result at a time. When another is asked for, the rest of the first goes to disk."""

    def __init__(self, source: "Database", session: Session) -> None:
        self.client = source.connect(session.host)
        self._scratch = session.host.scratch
        self._lock = threading.RLock()
        self._current: _Result | None = None
        self._descriptions: dict[str, Description] = {}

    def close(self) -> None:
        self.client.close()

    @cached_property
    def tables(self) -> list[Table]:
        with self._lock:
            self._make_way()
            return self.client.tables()

    def table(self, name: str) -> Table:
        for spelling in (str, column_key):
            for table in self.tables:
                if spelling(name) in (spelling(table.label), spelling(".".join(table.path))):
                    return table
        message = f"The database has no table '{name}' that this user may read."
        raise Failure(Side.SOURCE, message, suggest(name, [table.label for table in self.tables]))

    def describe(self, sql: str, table: Table | None) -> Description:
        with self._lock:
            if sql not in self._descriptions:
                self._make_way()
                self._descriptions[sql] = self.client.describe(sql, table)
            return self._descriptions[sql]

    def fetch(self, sql: str, values: Mapping[str, Value], seconds: float) -> Batches:
        result = _Result(self.client.fetch(sql, values, seconds))
        try:
            with self._lock:
                self._make_way()
                self._current = None if self.client.interleaves else result
                batch = next(result.batches, None)
            while batch is not None:
                yield batch
                with self._lock:
                    batch = next(result.batches, None)
        finally:
            result.is_wanted = False

    def _make_way(self) -> None:
        if result := self._current:
            self._current = None
            spool = tempfile.TemporaryFile(dir=self._scratch)  # noqa: SIM115
            count, failure = 0, None
            try:
                for batch in result.batches:
                    if result.is_wanted:
                        pickle.dump(batch, spool)
                        count += 1
            except Failure as error:
                failure = error
                raise
            finally:
                result.batches = _replay(spool, count, failure)
                if not (count and result.is_wanted):
                    spool.close()


def _replay(spool: IO[bytes], count: int, failure: Failure | None) -> Batches:
    if failure:
        raise failure
    if count:
        with spool:
            spool.seek(0)
            for _ in range(count):
                yield pickle.load(spool)
