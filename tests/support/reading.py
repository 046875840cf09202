"""Reads sources as the engine does."""

from contextlib import contextmanager
from zoneinfo import ZoneInfo

from django.conf import settings

from feeds.base.addresses import AddressRule
from feeds.base.errors import Side
from feeds.base.host import Host
from feeds.destinations.folder import LocalFolder
from feeds.engine.rows import Request, column_key
from feeds.sources import SOURCES
from feeds.sources.base import Session

LONDON = ZoneInfo("Europe/London")


@contextmanager
def session_of(**sources):
    """A session on the inbox of the `shop` fixture."""
    (scratch := settings.HOME / "reading").mkdir(exist_ok=True)
    inbox = LocalFolder(settings.HOME / "inbox/shop", "", Side.SOURCE)
    host = Host(inbox, settings.HOME / "outbox/shop", scratch, AddressRule(settings.ALLOWED_NETWORKS))
    with Session({name: SOURCES.build(given) for name, given in sources.items()}, host) as session:
        yield session


def values_of(batches, columns):
    return [tuple(row[column_key(name)] for name in columns) for rows in batches for row in rows.to_pylist()]


def read(source, columns, *, zone=LONDON, others=None, **request):
    """The rows of a source, as tuples."""
    with session_of(source=source, **others or {}) as session:
        return values_of(session.reader("source")(Request(tuple(columns), zone, **request)), columns)
