"""What people do in the run, through Feedport's actions: set the feeds up, correct the source, and re-export."""

import threading
from contextlib import suppress
from datetime import UTC, date, datetime

from django.conf import settings
from django.core.management import call_command
from django.db import Error as DatabaseError
from django.db import connection
from django.test import Client

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring import stages
from feeds.actions.deliveries import runs
from feeds.actions.lookup import find_connection, find_feed
from feeds.actions.pull import keys
from feeds.actions.wake import without_waking
from feeds.base.errors import Refused
from feeds.models import Feed
from tests.support.segmentstream import basic
from tests.support.shop import SALES, SOURCE, Shop

TEST_DAY = "2024-06-13"
PLACED, TOTAL = {"column": "at", "take": "min"}, {"sql": "quantity * price", "take": "sum"}
BY_ORDER = {"source": "orders", "day": PLACED, "each": "order"}
PURCHASE = {
    "purchase_id": "order",
    "action_at": PLACED,
    "type": {"value": "ecommerce"},
    "link": {"fields": {"customer_id": "order"}},
    "products": {"each": "row", "fields": {"quantity": "quantity", "price_paid": "price"}},
}
ORDER = {"orderId": "order", "createdAt": PLACED, "total": TOTAL}
USERS = {"type": "doc_user", "source": "latest", "fields": {"persona_id": "order"}}


class Staff:
    def __init__(self, truth):
        self.truth, self.shop, self._writing = truth, Shop(settings.HOME), threading.Lock()

    def set_up(self, bucket, lexer, boxalino):
        """Five live feeds, each named as its connection, which owe all of the days. Returns the pull credentials."""
        call_command("migrate", verbosity=0)
        for day in (TEST_DAY, *self.truth.days):
            self._write(day, 0)
        parts = {"documents": [SALES], "part_size": "1500B"}
        feeds = {
            "bucket": ({"partner": "eram", "destination": bucket}, parts),
            "folder": ({"partner": "eram", "destination": {"kind": "folder", "path": "out"}}, parts),
            "lexer": ({"partner": "lexer", "route": lexer}, _daily("purchase", PURCHASE)),
            "segmentstream": ({"partner": "segmentstream"}, _daily("orders", ORDER)),
            "boxalino": ({"partner": "boxalino", "route": boxalino}, {"window": "all", "documents": [USERS]}),
        }
        connections = {
            name: given | {"feeds": {name: feed | {"run_at": "00:00", "on_odd_volume": "ignore"}}}
            for name, (given, feed) in feeds.items()
        }
        paths = {"orders": "orders/{date}.csv", "latest": f"orders/{self.truth.days[-1]}.csv"}
        sources = {name: SOURCE | {"path": path, "max_runs": 8} for name, path in paths.items()}
        with COMMAND_LINE.scope(), without_waking():
            self.shop.apply({"customer": "shop", "timezone": "UTC", "sources": sources, "connections": connections})
            for name in feeds:
                run = self.shop.export(date.fromisoformat(TEST_DAY), f"{name}/{name}")
                assert run.status == "delivered", run.message
            key = keys.issue_key(COMMAND_LINE, _feed("segmentstream"))
            url = "/pull/shop/segmentstream/segmentstream.ndjson"
            headers = {"Authorization": basic(key.login, key.password), "Host": "127.0.0.1"}
            Client().get(url, {"date": TEST_DAY.replace("-", "")}, headers=headers).getvalue()
            for name in feeds:
                stages.go_live(COMMAND_LINE, find_connection(f"shop/{name}"), "the partner")
            first = date.fromisoformat(self.truth.days[0])
            Feed.objects.update(next_day=first)  # as after a long pause
        return url, key.login, key.password

    def correct(self, feed, day):
        """Change a day in the source and ask for a re-export, twice, as a double click does. Returns the run."""
        day = self.truth.days[-1] if feed == "boxalino" else day
        with self._writing:
            self._write(day, len(self.truth.changed_at[day]) + 1)
            self.truth.changed_at[day].append(datetime.now(UTC))
        with COMMAND_LINE.scope(), suppress(DatabaseError, Refused):
            try:
                deliveries = _feed(feed).deliveries.order_by("moment")
                if delivery := (deliveries if feed == "boxalino" else deliveries.filter(date=day)).last():
                    runs.re_export(COMMAND_LINE, delivery)
                    return runs.re_export(COMMAND_LINE, delivery).pk
            finally:
                connection.close()
        return None

    def _write(self, day, revision):
        unfinished = self.shop.write(self.truth.csv(day, revision), "orders/.unfinished")
        unfinished.replace(unfinished.with_name(f"{day}.csv"))


def _feed(name):
    return find_feed(f"shop/{name}/{name}")


def _daily(record_type, fields):
    return {"documents": [BY_ORDER | {"type": record_type, "fields": fields}]}
