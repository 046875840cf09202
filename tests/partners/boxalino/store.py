"""A customer whose products go to Boxalino as a full and as deltas, on a clock that moves only when told."""

from datetime import UTC, datetime, timedelta

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring import stages
from feeds.actions.deliveries import runs
from feeds.actions.lookup import find_connection, find_feed
from feeds.actions.running.lease import claim
from feeds.actions.running.work import attempt, work_on
from tests.support.shop import Shop

LONG_AGO = "2024-06-01 00:00:00"
FLAGS = [
    "localized",
    "multi_value",
    "hierarchical",
    "search_suggestion",
    "filter_by",
    "group_by",
    "order_by",
    "indexed",
]
SKUS = {"each": "row", "fields": {"internal_id": "sku", "stock": {"items": [{"fields": {"value": "stock"}}]}}}
GROUP = {"fields": {"internal_id": "model", "last_update": {"column": "changed", "take": "max"}, "skus": SKUS}}
PRODUCT = {
    "type": "doc_product",
    "source": "products",
    "each": "model",
    "fields": {"product_line": {"fields": {"product_groups": {"items": [GROUP]}}}},
}
ATTRIBUTE = {"name": "name", "format": {"value": "string"}, "search_by": {"value": 0}}
COMPANIONS = [
    {"type": "doc_attribute", "source": "facts", "fields": ATTRIBUTE | {flag: {"value": False} for flag in FLAGS}},
    {"type": "doc_attribute_value", "source": "facts", "fields": {"attribute_name": "name", "value_id": "value"}},
    {"type": "doc_language", "source": "facts", "fields": {"language": "language"}},
]


def full(product=None, **settings):
    return {"window": "all", "documents": [PRODUCT | (product or {}), *COMPANIONS]} | settings


def delta(product=None, **settings):
    return full({"changed": "changed"} | (product or {}), window="changes", **settings)


def models(export):
    return [record["product_line"]["product_groups"][0]["internal_id"] for record in export.docs["doc_product"]]


class Store(Shop):
    def __init__(self, home, clock):
        super().__init__(home)
        self.clock = clock
        self.write("name,value,language\ncolour,red,en\n", "facts.csv")
        self.stock("ABCD")

    def stock(self, names):
        """The catalogue becomes these models, each with two SKUs."""
        self.rows = {(name, number): [5, LONG_AGO] for name in names for number in (1, 2)}
        self._save()

    def change(self, name, stock=4, ago=timedelta()):
        self.rows[name, 1] = [stock, f"{datetime.now(UTC) - ago:%Y-%m-%d %H:%M:%S}Z"]
        self._save()

    def _save(self):
        lines = [f"{name},{name}{number},{stock},{at}\n" for (name, number), (stock, at) in self.rows.items()]
        self.write("model,sku,stock,changed\n" + "".join(lines), "products.csv")

    def connect(self, route=None, destination=None, **feeds):
        where = {"route": route, "destination": destination} if route else {}
        connection = {"partner": "boxalino", "destination": {"kind": "folder", "path": "out"}} | where
        sources = {
            "products": {"kind": "files", "path": "products.csv", "columns": {"changed": "datetime"}},
            "facts": {"kind": "files", "path": "facts.csv"},
        }
        connections = {"boxalino": connection | {"feeds": feeds or {"full": full(), "delta": delta()}}}
        self.apply({"customer": "shop", "timezone": "Europe/Zurich", "sources": sources, "connections": connections})

    def launch(self, *arguments, **feeds):
        """Connect, test and go live."""
        self.connect(*arguments, **feeds)
        for feed in self.connection.feeds.all():
            assert (run := self.run(feed.name)).status == "delivered", run.message
        stages.go_live(COMMAND_LINE, self.connection, "Boxalino's support desk")

    @property
    def connection(self):
        return find_connection("shop/boxalino")

    def feed_named(self, name):
        return find_feed(f"shop/boxalino/{name}")

    def later(self, minutes):
        self.clock.shift(timedelta(minutes=minutes))

    def ask(self, feed="full", **options):
        return runs.export(COMMAND_LINE, self.feed_named(feed), **options)

    def run(self, feed="full", minutes=10, **options):
        self.later(minutes)
        work_on(run := self.ask(feed, **options))
        return run

    def retry(self, run, minutes=1):
        self.later(minutes)
        runs.retry(COMMAND_LINE, run)
        work_on(run)

    def work(self, minutes, *watched):
        """Let time pass, and do what workers would."""
        self.later(minutes)
        while lease := claim():
            attempt(lease)
        for run in watched:
            run.refresh_from_db()
