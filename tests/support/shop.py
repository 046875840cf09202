"""A small customer whose orders go to eRAM, driven inside the test's own process."""

import gzip
import json
from datetime import date
from decimal import Decimal

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring import configure, stages
from feeds.actions.deliveries import runs
from feeds.actions.lookup import find_connection, find_customer, find_feed
from feeds.actions.running.work import work_on
from feeds.definition.settings import Definition

DAY = date(2024, 6, 13)
HEADER = "order,at,sku,name,quantity,price\n"
SOURCE = {
    "kind": "files",
    "path": "orders/*",
    "columns": {"at": "datetime", "quantity": "integer", "price": "decimal"},
}
SALES = {
    "type": "sales",
    "source": "orders",
    "day": {"column": "at", "take": "min"},
    "each": "order",
    "fields": {
        "order_id": "order",
        "created_at": {"column": "at", "take": "min"},
        "products": {
            "each": "row",
            "fields": {"name": "name", "sku": "sku", "quantity": "quantity", "revenue": {"sql": "quantity * price"}},
        },
    },
}


def orders(count, day=DAY, first=1):
    """A CSV file of one-line orders."""
    return HEADER + "".join(f"{number},{day} 10:00:00,A{number},Mug,2,1.25\n" for number in range(first, first + count))


def parse_lines(data):
    """Records as a strict partner would read them."""

    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    text = (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode()
    return [json.loads(line, parse_float=Decimal, parse_constant=refuse) for line in text.splitlines()]


def definition(customer="shop", *, source=None, document=None, connection=None, timezone="Europe/London", **feed):
    """A definition of the feed `<customer>/eram/sales`. Each argument overrides keys of its part."""
    feeds = {"sales": {"documents": [SALES | (document or {})], **feed}}
    eram = {"partner": "eram", "destination": {"kind": "folder", "path": "out"}, "feeds": feeds} | (connection or {})
    sources = {"orders": SOURCE | (source or {})}
    return {"customer": customer, "timezone": timezone, "sources": sources, "connections": {"eram": eram}}


class Folders:
    """A customer's inbox and outbox."""

    def __init__(self, home, slug="shop"):
        self.home, self.slug = home, slug
        self.inbox, self.outbox = home / "inbox" / slug, home / "outbox" / slug

    def write(self, content, name="orders/orders.csv"):
        path = self.inbox / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def files(self, folder="out"):
        root = self.outbox / folder
        return {str(path.relative_to(root)): path.read_bytes() for path in sorted(root.rglob("*")) if path.is_file()}

    def records(self, folder="out"):
        return [record for data in self.files(folder).values() for record in parse_lines(data)]


class Shop(Folders):
    def define(self, **overrides):
        return self.apply(definition(self.slug, **overrides))

    def apply(self, given):
        return configure.apply_definition(COMMAND_LINE, Definition.parse(given))

    @property
    def customer(self):
        return find_customer(self.slug)

    @property
    def connection(self):
        return find_connection(f"{self.slug}/eram")

    @property
    def feed(self):
        return find_feed(f"{self.slug}/eram/sales")

    def export(self, day=DAY, feed="eram/sales", **options):
        feed = find_feed(f"{self.slug}/{feed}")
        run = runs.export(COMMAND_LINE, feed, day if feed.window == "day" else None, **options)
        work_on(run)
        return run

    def go_live(self, day=DAY):
        run = self.export(day)
        assert run.status == "delivered", run.message
        stages.go_live(COMMAND_LINE, self.connection, "the partner's support desk")
