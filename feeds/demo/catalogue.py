"""A shop's catalogue feed, set up from the starter for product sheets as staff would do it."""

from feeds.actions.actor import Actor
from feeds.actions.configuring import configure
from feeds.actions.lookup import find_connection
from feeds.definition.settings import FeedSettings
from feeds.demo.shops import HARBOUR
from feeds.sources import SOURCES


def ensure_catalogue_feed(actor: Actor) -> None:
    connection = find_connection(f"{HARBOUR.slug}/boxalino")
    starter = connection.profile.starters["product-sheet"]
    if connection.feeds.filter(name=starter.feed).exists():
        return
    start = starter.start("catalogue", list(next(HARBOUR.catalogue())))
    sheet = {"kind": "files", "path": "catalogue.csv", "columns": start.columns}
    facts = "select 'en' as language, 'GBP' as currency, 'https://harbour.example' as address, 0 as inactive_status"
    sources = {"catalogue": sheet, **start.sources, "catalogue-shop": {"kind": "query", "sql": facts}}
    for name, declared in sources.items():
        configure.save_source(actor, connection.customer, name, SOURCES.build(declared))
    configure.save_feed(actor, connection, starter.feed, FeedSettings.parse(start.feed))
