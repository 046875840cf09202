"""Stands in for a partner that fetches its files, by making the requests that one would."""

from collections import deque
from datetime import date, timedelta

from feeds.actions.actor import Actor
from feeds.actions.pull.keys import Credentials, issue_key
from feeds.actions.pull.serving import Asked, serve
from feeds.demo.shops import HARBOUR
from feeds.models import Delivery, DeliveryStatus, Feed, Stage

PARTNER = {"customer__slug": HARBOUR.slug, "feed__connection__name": "segmentstream", "feed__name": "orders"}


class Fetcher:
    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._credentials: dict[Feed, Credentials] = {}

    def come_by(self, last_day: date) -> None:
        """Collect each day that is ready, up to this one."""
        ready = Delivery.objects.filter(**PARTNER, status=DeliveryStatus.READY, date__lte=last_day)
        for delivery in ready.order_by("date"):
            feed = delivery.feed
            if feed.is_retired or feed.connection.stage == Stage.PAUSED:
                return
            if feed not in self._credentials:
                self._credentials[feed] = issue_key(self._actor, feed)
            path = (feed.customer.slug, feed.connection.name, feed.name)
            day_after = f"{delivery.date + timedelta(days=1):%Y%m%d}"
            deque(serve(Asked(path, self._credentials[feed], day_after, "127.0.0.1", "Feedport's demo")).blocks(), 0)
