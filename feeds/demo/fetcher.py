"""Stands in for a partner that fetches its files, by making the requests that one would."""

from collections import deque
from datetime import date

from feeds.actions.actor import Actor
from feeds.actions.pull.keys import Credentials, issue_key
from feeds.actions.pull.serving import Asked, serve
from feeds.models import Connection, DeliveryStatus, Feed


class Fetcher:
    """It collects each day up to `last_day`, so that the day after shows as ready."""

    def __init__(self, actor: Actor, last_day: date) -> None:
        self._actor, self._last_day = actor, last_day
        self._credentials: dict[Feed, Credentials] = {}

    def take_on(self, connection: Connection) -> None:
        self._credentials |= {feed: issue_key(self._actor, feed) for feed in connection.feeds.filter(is_pulled=True)}
        self.come_by()

    def come_by(self) -> None:
        for feed, credentials in self._credentials.items():
            if feed.deliveries.filter(status=DeliveryStatus.READY, date__lte=self._last_day).exists():
                path = (feed.customer.slug, feed.connection.name, feed.name)
                asked = Asked(path, credentials, f"{feed.customer.today():%Y%m%d}", "127.0.0.1", "Feedport's demo")
                deque(serve(asked).blocks(), maxlen=0)
