"""A shop's catalogue feed, set up from the starter for product sheets as staff would do it."""

from feeds.actions.actor import Actor
from feeds.actions.configuring import configure
from feeds.actions.lookup import find_connection
from feeds.definition.settings import FeedSettings
from feeds.demo.shops import HARBOUR
from feeds.sources import SOURCES
from feeds.sources.shop import Shop


def ensure_catalogue_feed(actor: Actor) -> None:
    connection = find_connection(f"{HARBOUR.slug}/boxalino")
    starter = connection.profile.starters["product-sheet"]
    if connection.feeds.filter(name=starter.feed).exists():
        return
    shop = Shop(kind="shop", language="en", currency="GBP", address="https://harbour.example")
    start = starter.start("catalogue", list(next(HARBOUR.catalogue())), shop=shop)
    sources = {"catalogue": {"kind": "files", "path": "catalogue.csv", "columns": start.columns}, **start.sources}
    for name, declared in sources.items():
        configure.save_source(actor, connection.customer, name, SOURCES.build(declared))
    configure.save_feed(actor, connection, starter.feed, FeedSettings.parse(start.feed))
