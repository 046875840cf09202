"""Reads files through a source, with no database and no partner."""

from contextlib import contextmanager
from zoneinfo import ZoneInfo

from feeds.base.addresses import AddressRule
from feeds.base.errors import Side
from feeds.base.host import Host
from feeds.destinations.folder import LocalFolder
from feeds.engine.rows import FILE, ROW, Request, column_key, faults_of
from feeds.sources import SOURCES
from feeds.sources.base import Session

ZONE = ZoneInfo("Europe/London")


class Inbox:
    def __init__(self, root):
        self.root, self.folder = root, root / "inbox"
        (root / "scratch").mkdir(parents=True)

    def write(self, content, name="rows.csv"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    @contextmanager
    def source(self, **settings):
        source = SOURCES.build({"kind": "files", "path": "*"} | settings)
        shelf = LocalFolder(self.folder, "", Side.SOURCE)
        host = Host(shelf, self.root / "outbox", self.root / "scratch", AddressRule(["127.0.0.0/8"]))
        with Session({"rows": source}, host) as session:
            yield source, session

    def survey(self, **settings):
        with self.source(**settings) as (source, session):
            return source.survey(session)

    def read(self, *names, **settings):
        """Each row as a dict, with its `file`, `row` and `faults`."""
        with self.source(**settings) as (source, session):
            names = names or source.column_names(session)
            rows = []
            for batch in session.reader("rows")(Request(tuple(names), ZONE)):
                faults = faults_of(batch)
                for at, row in enumerate(batch.to_pylist()):
                    place = {"file": row[FILE], "row": row[ROW], "faults": faults.get(at, [])}
                    rows.append({name: row[column_key(name)] for name in names} | place)
            return rows

    def values(self, name, **settings):
        return [row[name] for row in self.read(name, **settings)]
