"""Panels that any page about a connection can show, through `partners/panels.html`."""

from django import template

from feeds.actions.configuring.saved_partners import can_be_saved
from feeds.actions.pull.days import asks_too_early, days_back
from feeds.actions.pull.keys import url_of
from feeds.base.settings import Json
from feeds.definition.checks import facts_of
from feeds.engine.shape import Shape
from feeds.models import Connection, Feed, SavedPartner
from feeds.views.pull import OVERLAPS

register = template.Library()
FETCHES_SHOWN = 8


@register.simple_tag
def pulled_feeds(connection: Connection) -> list[Json]:
    feeds = Feed.current().filter(connection=connection, is_pulled=True)
    return [_pulled(feed) for feed in feeds.select_related("customer", "connection", "latest")]


def _pulled(feed: Feed) -> Json:
    assert feed.latest
    return {
        "feed": feed,
        "url": url_of(feed),
        "keys": [key for key in feed.pull_keys.all() if not key.has_expired],
        "overlaps": OVERLAPS,
        "fetches": list(feed.fetches.select_related("run")[:FETCHES_SHOWN]),
        "early": asks_too_early(feed),
        "days_back": days_back(feed),
        "set_up": feed.connection.profile.set_up(facts_of(feed.latest.frozen, feed.name)),
    }


@register.simple_tag
def own_types(connection: Connection) -> Json | None:
    if not connection.profile.takes_own_types:
        return None
    is_custom = can_be_saved(connection)
    return {
        "types": [(name, Shape(schema).names) for name, schema in connection.settings.schemas.items()],
        "is_custom": is_custom,
        "saved": list(SavedPartner.objects.all()) if is_custom else [],
    }
