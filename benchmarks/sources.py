"""The same orders from each kind of source that the reference day leaves out."""

import os
import sqlite3
import sys
from contextlib import closing

import duckdb
import numpy as np
import openpyxl

from benchmarks import data
from benchmarks.exports import SALES_COLUMNS, Shape, define, digest
from benchmarks.measure import feedport_cost, fresh_feedport, in_turn, scratch, table
from tests.support import mariadb

ORDERS = 200_000  # their lines fit one sheet of a workbook
TABLE = """
    create table order_lines (id integer primary key, order_id varchar(20), created_at datetime, name text, sku text,
        quantity integer, revenue decimal(12, 2), brand text, category text)
"""
JOIN = """
    select l.order_id, o.created_at, p.name, l.sku, l.quantity, l.revenue, p.brand, p.category
    from lines l left join orders o using (order_id) left join products p using (sku)
"""
JOINED = {
    "lines": ["order_id", "sku", "quantity", "revenue"],
    "orders": ["order_id", "created_at"],
    "products": ["sku", "name", "brand", "category"],
}


def write_files(lines, rows, folder):
    data.write(iter([lines]), folder / "day.csv")
    duckdb.from_arrow(lines).query("lines", f"copy lines to '{folder}/day.jsonl' (format json)")
    for name, columns in JOINED.items():
        chosen = lines.select(columns)
        distinct = chosen if name == "lines" else chosen.group_by(columns, use_threads=False).aggregate([])
        data.write(iter([distinct]), folder / f"{name}.csv")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (lines.column_names, *rows):
        sheet.append(row)
    book.save(folder / "day.xlsx")


def load(database, mark, rows):
    cursor = database.cursor()
    cursor.execute(TABLE)
    numbered = [(number, *map(str, row)) for number, row in enumerate(rows, 1)]
    cursor.executemany(f"insert into order_lines values ({', '.join([mark] * 9)})", numbered)
    cursor.execute("create index by_time on order_lines (created_at)")
    cursor.execute("create index by_order on order_lines (order_id)")
    database.commit()


def files(path, columns=()):
    types = {name: kind for name, kind in SALES_COLUMNS.items() if name in columns}
    return {"kind": "files", "path": path, "columns": types}


def each_source(options):
    lines = data.order_lines(np.random.default_rng(options.seed), options.count(ORDERS))
    rows = list(zip(*lines.to_pydict().values(), strict=True))
    with scratch() as folder, scratch() as server_folder, mariadb.mariadb_server(server_folder) as port:
        write_files(lines, rows, folder)
        with closing(sqlite3.connect(folder / "day.sqlite")) as database:
            load(database, "?", rows)
        with mariadb.connect(port) as database:
            database.query("create database shop")
            database.select_db("shop")
            load(database, "%s", rows)
        server = {"host": "127.0.0.1", "port": port, "database": "shop", "user": "reader", "password": mariadb.PASSWORD}
        inputs = {name: files(f"{name}.csv", columns) for name, columns in JOINED.items()}
        sources = {
            "CSV": (files("day.csv"), {}),
            "JSON Lines": (files("day.jsonl"), {}),
            "Excel": (files("day.xlsx"), {}),
            "Three CSV files, joined": ({"kind": "query", "sql": JOIN, "lookups": ["orders", "products"]}, inputs),
            "SQLite": ({"kind": "sqlite", "path": "day.sqlite", "table": "order_lines"}, {}),
            "MariaDB": ({"kind": "mysql", "table": "order_lines", **server}, {}),
        }
        digests = set()

        def row(title, source, others):
            with fresh_feedport() as feedport:
                feedport.inbox.mkdir(parents=True)
                for path in folder.iterdir():
                    os.link(path, feedport.inbox / path.name)
                arguments = define(feedport, Shape(), source, others)
                [cost] = in_turn({title: lambda: feedport_cost(feedport, *arguments)}, options.runs).values()
                digests.add(digest(feedport.outbox, Shape()))
            if len(digests) > 1:
                sys.exit(f"{title} gave other records than the sources before it.")
            return title, cost.seconds, round(cost.megabytes)

        measured = (row(title, *source) for title, source in sources.items())
        table(f"{len(lines):,} rows from each source", ["Source", "Seconds", "Peak MB"], measured)
