"""Chinook's invoices give eRAM and Lexer the same records, wherever they are kept."""

import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
import yaml

from tests.support.databases import empty_database
from tests.support.files import csv_text, xlsx
from tests.support.servers import shared

TABLES = {
    "Invoice": {"InvoiceId": "integer", "CustomerId": "integer", "InvoiceDate": "datetime"},
    "InvoiceLine": dict.fromkeys(["InvoiceLineId", "InvoiceId", "TrackId", "Quantity"], "integer")
    | {"UnitPrice": "decimal"},
    "Track": {"TrackId": "integer", "Name": "text"},
}
READ = {"integer": int, "text": str, "decimal": lambda price: Decimal(str(price)), "datetime": datetime.fromisoformat}
SOLD = """
    select InvoiceId, InvoiceDate, CustomerId, TrackId, Name, Quantity, invoiceline.UnitPrice
    from invoice join invoiceline using (InvoiceId) left join track using (TrackId)
"""
FIELDS = yaml.safe_load("""
sales:
  order_id: InvoiceId
  created_at: InvoiceDate
  products:
    each: row
    fields: {name: Name, sku: TrackId, quantity: Quantity, revenue: {sql: Quantity * UnitPrice}}
purchase:
  purchase_id: InvoiceId
  action_at: InvoiceDate
  type: {value: ecommerce}
  link: {fields: {customer_id: CustomerId}}
  products:
    each: row
    fields: {quantity: Quantity, price_paid: {sql: Quantity * UnitPrice}}
""")
ZONE = "America/Edmonton"


@pytest.fixture(scope="module")
def chinook():
    path = shared("data/retail/chinook/Chinook_Sqlite.sqlite")
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        return path, {
            table: [
                [READ[kind](value) for kind, value in zip(columns.values(), row, strict=True)]
                for row in database.execute(f"select {', '.join(columns)} from {table} order by 1")
            ]
            for table, columns in TABLES.items()
        }


@pytest.fixture(params=["sqlite", "postgresql", "mysql", "csv", "workbook"])
def sources(request, shop, chinook):
    path, rows = chinook
    sheets = {table: [list(columns), *rows[table]] for table, columns in TABLES.items()}
    if request.param == "sqlite":
        shop.write(path.read_bytes(), "chinook.sqlite")
        yield {table: {"kind": "sqlite", "path": "chinook.sqlite", "table": table} for table in TABLES}
    elif request.param == "csv":
        for table in TABLES:
            shop.write(csv_text(*sheets[table]), f"{table}.csv")
        yield {table: {"kind": "files", "path": f"{table}.csv", "columns": TABLES[table]} for table in TABLES}
    elif request.param == "workbook":
        shop.write(xlsx(**sheets), "chinook.xlsx")
        yield {table: {"kind": "files", "path": "*.xlsx", "sheet": table, "columns": TABLES[table]} for table in TABLES}
    else:
        with empty_database(request.param, request) as database:
            for table, columns in TABLES.items():
                database.create(table, columns, rows[table][::-1], key=f'"{table}Id"')
            yield {table: database.source(table) for table in TABLES}


def expected_records(rows, day):
    """Worked out without Feedport."""
    names, sales, purchases = dict(rows["Track"]), [], []
    for invoice, customer, when in rows["Invoice"]:
        if day in (None, when.date()):
            moment = f"{when.replace(tzinfo=ZoneInfo(ZONE)).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
            lines = [line[2:] for line in rows["InvoiceLine"] if line[1] == invoice]
            sold = [
                {"name": names[track], "sku": str(track), "quantity": n, "revenue": n * price}
                for track, n, price in lines
            ]
            paid = [{"quantity": n, "price_paid": n * price} for _, n, price in lines]
            sales.append({"order_id": str(invoice), "created_at": moment, "products": sold})
            purchase = {"purchase_id": str(invoice), "action_at": moment, "type": "ecommerce"}
            purchases.append(purchase | {"link": {"customer_id": str(customer)}, "products": paid})
    return {"eram": sales, "lexer": purchases}


def test_every_invoice_and_one_days_invoices(shop, chinook, sources):
    # A day that is the same for every row puts all the invoices into one delivery.
    cases = [(None, {"sql": "date '2024-06-13'"}, 412), (date(2021, 2, 1), {"column": "InvoiceDate", "take": "min"}, 2)]
    for day, placing, count in cases:
        connections = {}
        for partner, kind in (("eram", "sales"), ("lexer", "purchase")):
            document = {"type": kind, "source": "sold", "day": placing, "each": "InvoiceId", "fields": FIELDS[kind]}
            destination = {"kind": "folder", "path": f"{partner}-{count}"}
            connections[partner] = {
                "partner": partner,
                "destination": destination,
                "feeds": {"feed": {"documents": [document]}},
            }
        named = {table.lower(): source for table, source in sources.items()} | {"sold": {"kind": "query", "sql": SOLD}}
        shop.apply({"customer": "shop", "timezone": ZONE, "sources": named, "connections": connections})
        for partner, expected in expected_records(chinook[1], day).items():
            run = shop.export(day or date(2024, 6, 13), f"{partner}/feed")
            assert run.status == "delivered", run.message
            assert len(expected) == count
            assert shop.records(f"{partner}-{count}") == expected
