"""Whole days through `feedport export`, beside other tools on the same input."""

import gzip
import os
import shutil
import sys
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import duckdb

from benchmarks import data
from benchmarks.measure import HERE, cost_of, feedport_cost, fresh_feedport, in_turn, peer, scratch, table
from tests.support.servers import postgres_server, program
from tests.support.shop import DAY

ORDERS = 1_000_000
LINE_FIELDS = ("name", "sku", "quantity", "revenue", "brand", "category")
SALES = {
    "type": "sales",
    "day": {"column": "created_at", "take": "min"},
    "each": "order_id",
    "fields": {
        "order_id": "order_id",
        "created_at": "created_at",
        "products": {"each": "row", "fields": {name: name for name in LINE_FIELDS}},
    },
}
SALES_COLUMNS = {"created_at": "datetime", "quantity": "integer", "revenue": "decimal"}
LINE_TYPE = "struct(name text, sku text, quantity int, revenue decimal(18, 6), brand text, category text)"
PSQL = """
    select json_build_object('order_id', order_id, 'created_at', min(created_at), 'products', json_agg(
        json_build_object('name', name, 'sku', sku, 'quantity', quantity, 'revenue', revenue,
            'brand', brand, 'category', category)))
    from order_lines group by order_id
"""


@dataclass(frozen=True)
class Shape:
    """A job, and the SQL types through which its outputs are compared, whatever their spelling of a value."""

    name: str = "sales"
    document: dict = field(default_factory=lambda: SALES)
    columns: dict = field(default_factory=lambda: SALES_COLUMNS)
    compared: dict = field(
        default_factory=lambda: {"order_id": "text", "created_at": "timestamp", "products": f"{LINE_TYPE}[]"}
    )
    partner: str = "eram"
    feed: dict = field(default_factory=dict)
    destination: dict | None = field(default_factory=lambda: {"kind": "folder", "path": "out"})


def define(feedport, shape, source, other_sources=None):
    """Returns the arguments that export it."""
    if isinstance(source, Path):
        feedport.inbox.mkdir(parents=True, exist_ok=True)
        os.link(source, feedport.inbox / source.name)
        source = {"kind": "files", "path": source.name}
    feed = {"documents": [shape.document | {"source": "rows"}], **shape.feed}
    connection = {"partner": shape.partner, "destination": shape.destination, "feeds": {"day": feed}}
    sources = {"rows": source | {"columns": shape.columns}} | (other_sources or {})
    feedport.apply({"customer": "shop", "timezone": "UTC", "sources": sources, "connections": {"to": connection}})
    return ["export", "shop/to/day", *([] if "window" in shape.feed else ["--date", DAY])]


def table_source(url, name):
    server, _, database = url.rpartition("/")
    place = {"host": "127.0.0.1", "port": int(server.rpartition(":")[2]), "database": database, "table": name}
    return {"kind": "postgresql", "user": "feedport", "password": "unused", **place}


def digest(folder, shape):
    """The number of records, and a sum of their hashes. Peers keep no order within an order, so lists are sorted."""
    files = [
        str(path) for path in folder.rglob("*.json*") if "_dlt" not in path.parent.name and "state" not in path.parts
    ]
    values = ", ".join(
        f'list_sort("{name}")' if kind.endswith("[]") else f'"{name}"' for name, kind in shape.compared.items()
    )
    query = f"select count(*), sum(hash({values})) from read_json(?, format='newline_delimited', columns=?)"
    return duckdb.connect().execute(query, [files, shape.compared]).fetchone()


def race(shape, source, peers, runs):
    """Feedport's cost and each peer's, after checking that all wrote the same records."""
    with fresh_feedport() as feedport, scratch() as outputs:
        arguments = define(feedport, shape, source)

        def ours():
            for folder in ("archive", "outbox", "cache"):
                shutil.rmtree(feedport.home / folder, ignore_errors=True)
            return feedport_cost(feedport, *arguments)

        def theirs(name):
            shutil.rmtree(outputs / name, ignore_errors=True)
            (outputs / name).mkdir()
            return cost_of(peers[name](outputs / name))

        costs = in_turn({"Feedport": ours} | {name: lambda name=name: theirs(name) for name in peers}, runs)
        delivered = digest(feedport.outbox, shape)
        for name in peers:
            if (written := digest(outputs / name, shape)) != delivered:
                sys.exit(f"{name} wrote other records than Feedport: {written} against {delivered}")
    return costs


def polars(shape, source):
    return {"Polars": lambda output: peer("with_polars.py", shape.name, source, output)}


def reference(options):
    text, columnar = (
        data.file_of(data.order_lines, options.count(ORDERS), options.seed, end) for end in (".csv", ".parquet")
    )
    sales = Shape()

    def rows(origin, source, peers):
        costs = race(sales, source, peers, options.runs)
        for name, cost in costs.items():
            yield origin, name, cost.seconds, round(cost.megabytes), costs["Feedport"].seconds / cost.seconds

    def all_rows():
        others = {
            "DuckDB": lambda output: peer("with_duckdb.py", text, output),
            "dlt": lambda output: peer("with_dlt.py", text, output),
        }
        yield from rows("CSV", text, polars(sales, text) | others)
        yield from rows("Parquet", columnar, polars(sales, columnar))
        with postgres_server() as server:
            data.load_order_lines(url := server.new_database(), "order_lines", [text])
            piped = '"$0" -At -c "$1" "$2" | gzip > "$3/part.json.gz"'
            others = {"psql": lambda output: ["sh", "-c", piped, program("psql"), PSQL, url, output]}
            yield from rows("PostgreSQL", table_source(url, "order_lines"), polars(sales, url) | others)

    table("The reference day", ["From", "Tool", "Seconds", "Peak MB", "Feedport's time over theirs"], all_rows())


def flat(name, record_type, day, types, **more):
    sql = {"text": "text", "integer": "bigint", "decimal": "decimal(18, 6)", "date": "date", "datetime": "timestamp"}
    document = {"type": record_type, "day": day, "fields": {column: column for column in types}} | more.pop(
        "document", {}
    )
    return Shape(name, document, types, {column: sql[kind] for column, kind in types.items()}, **more)


def wide_shape():
    kinds = {"text": ("text", "string"), "count": ("integer", "integer"), "amount": ("decimal", "number")}
    names = {f"{kind}_{number}": kinds[kind] for number in range(79) for kind in [list(kinds)[number % 3]]}
    schema = {"required": ["at"], "properties": {name: {"type": json} for name, (_, json) in names.items()}}
    types = {"at": "datetime"} | {name: column for name, (column, _) in names.items()}
    feed = {"naming": "{date}/part_{part:02d}.json.gz"}
    return flat("wide", "rows", "at", types, document={"schema": schema}, partner="custom", feed=feed)


def catalogue_shape():
    skus = {"each": "row", "fields": {"internal_id": "sku", "ean": "ean", "label": "label"}}
    title = {"items": [{"fields": {"language": {"value": "en"}, "value": "title"}}]}
    groups = {"each": "group", "fields": {"internal_id": "group", "title": title, "skus": skus}}
    line = {"product_line": {"fields": {"internal_id": "line", "product_groups": groups}}}
    sku_type = "struct(internal_id text, ean text, label text)"
    group_type = f'struct(internal_id text, title struct("language" text, "value" text)[], skus {sku_type}[])'
    return Shape(
        "catalogue",
        {"type": "doc_product", "each": "line", "fields": line},
        {},
        {"product_line": f"struct(internal_id text, product_groups {group_type}[])"},
        "boxalino",
        {"window": "all"},
    )


def shapes(options):
    views = {"date": "date", "url": "text", "views": "integer", "sku": "text", "category": "text"}
    jobs = {
        "Flat page views": (flat("pageviews", "pageviews", "date", views), data.page_views, 3_000_000),
        "80 columns": (wide_shape(), data.wide_rows, 250_000),
        "Shuffled lines": (Shape(), data.shuffled_lines, ORDERS),
        "Three-level Boxalino catalogue": (catalogue_shape(), data.catalogue, 300_000),
        "5% rejects": (Shape("rejects", feed={"allow_rejects": "10%"}), data.lines_with_rejects, ORDERS),
        "Semicolons and decimal commas": (Shape("semicolon"), data.semicolon_lines, ORDERS),
    }

    def rows():
        for title, (shape, make, count) in jobs.items():
            source = data.file_of(make, options.count(count), options.seed)
            ours, theirs = race(shape, source, polars(shape, source), options.runs).values()
            yield title, ours.seconds, theirs.seconds, ours.seconds / theirs.seconds, round(ours.megabytes)

    table("Other shapes", ["Input", "Feedport, s", "Polars, s", "Ratio", "Feedport's peak MB"], rows())


def tenfold(options):
    files = [data.file_of(data.order_lines, options.count(ORDERS * times), options.seed) for times in (1, 10)]
    once, ten = (race(Shape(), file, {}, options.runs)["Feedport"] for file in files)
    rows = [
        [title, cost.seconds, cost.seconds / once.seconds, round(cost.megabytes)]
        for title, cost in (("Once", once), ("Ten times", ten))
    ]
    table("Ten times the reference day", ["Input", "Seconds", "Ratio", "Peak MB"], rows)


def validate(options):
    """`jsonschema` takes minutes over the whole day, so it gets a twentieth."""
    with fresh_feedport() as feedport:
        feedport(
            *define(feedport, Shape(), data.file_of(data.order_lines, count := options.count(ORDERS), options.seed))
        )
        parts, sample = sorted(feedport.outbox.rglob("*.gz")), feedport.home / "sample.json"
        with gzip.open(parts[0]) as lines:
            sample.write_bytes(b"".join(islice(lines, count // 20)))
        schema = HERE.parent / "feeds/partners/eram/sales.json"
        contenders = {
            "feedport validate": lambda: feedport_cost(feedport, "validate", *parts, "--as", "eram/sales"),
            "jsonschema": lambda: cost_of([sys.executable, HERE / "peers/with_jsonschema.py", schema, sample]),
        }
        ours, theirs = in_turn(contenders, options.runs).values()
    rates = count / ours.seconds, count // 20 / theirs.seconds
    rows = [[name, f"{rate:,.0f}", rate / rates[1]] for name, rate in zip(contenders, rates, strict=True)]
    table("Validating files", ["Tool", "Records a second", "Times as fast"], rows)
