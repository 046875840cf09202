"""Chinook's invoices give the same records from files, however they were saved, as from its database."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import date, datetime

import pytest

from tests.support.files import csv_text, xlsx
from tests.support.servers import shared

TABLES = {
    "invoices": ("Invoice", "InvoiceId, CustomerId, InvoiceDate"),
    "lines": ("InvoiceLine", "InvoiceLineId, InvoiceId, TrackId, UnitPrice, Quantity"),
    "tracks": ("Track", "TrackId, Name"),
}
TYPES = {"InvoiceDate": "datetime", "UnitPrice": "decimal", "Quantity": "integer", "InvoiceLineId": "integer"}
TYPES |= {"InvoiceId": "text", "TrackId": "text", "CustomerId": "text"}
SOLD = """select InvoiceId, InvoiceDate, CustomerId, TrackId, Name, Quantity, lines.UnitPrice
    from invoices join lines using (InvoiceId) join tracks using (TrackId) order by InvoiceLineId"""
PAID = {"sql": "Quantity * UnitPrice"}
SALE = {
    "order_id": "InvoiceId",
    "created_at": "InvoiceDate",
    "products": {"each": "row", "fields": {"name": "Name", "sku": "TrackId", "quantity": "Quantity", "revenue": PAID}},
}
REFERENCE = {"fields": {"id": "TrackId", "id_type": {"value": "sku"}}}
PURCHASE = {
    "purchase_id": "InvoiceId",
    "action_at": "InvoiceDate",
    "type": {"value": "ecommerce"},
    "currency": {"value": "USD"},
    "link": {"fields": {"customer_id": "CustomerId"}},
    "products": {"each": "row", "fields": {"quantity": "Quantity", "price_paid": PAID, "product_reference": REFERENCE}},
}


def delivered(shop, source_of):
    def connection(partner, record_type, fields):
        document = {"type": record_type, "source": "sold", "each": "InvoiceId", "fields": fields}
        feeds = {"all": {"window": "all", "documents": [document]}}
        return {"partner": partner, "destination": {"kind": "folder", "path": partner}, "feeds": feeds}

    sources = {
        name: source_of(name) | {"columns": {key: kind for key, kind in TYPES.items() if key in columns.split(", ")}}
        for name, (_, columns) in TABLES.items()
    }
    connections = {"eram": connection("eram", "sales", SALE), "lexer": connection("lexer", "purchase", PURCHASE)}
    sources["sold"] = {"kind": "query", "sql": SOLD}
    shop.apply({"customer": "shop", "timezone": "America/Edmonton", "sources": sources, "connections": connections})
    shutil.rmtree(shop.outbox, ignore_errors=True)
    for partner in connections:
        run = shop.export(feed=f"{partner}/all")
        assert run.status == "delivered", run.message
    return {partner: sorted(json.dumps(one, default=str) for one in shop.records(partner)) for partner in connections}


def stored_rows(database, name):
    table, columns = TABLES[name]
    with closing(sqlite3.connect(database)) as connection:
        rows = connection.execute(f"select {columns} from {table}").fetchall()
    if name == "invoices":
        rows = [(*row[:2], datetime.fromisoformat(row[2])) for row in rows]
    return [columns.split(", "), *rows]


def in_german(cell):
    if isinstance(cell, date):
        return f"{cell:%d.%m.%Y %H:%M}"
    return str(cell).replace(".", ",") if isinstance(cell, float) else cell


@pytest.mark.parametrize("saved_as", ["CSV", "CSV from a German Excel", "a workbook"])
def test_files_give_the_records_of_the_database(shop, saved_as):
    database = shop.write(shared("data/retail/chinook/Chinook_Sqlite.sqlite").read_bytes(), "chinook.sqlite")
    expected = delivered(shop, lambda name: {"kind": "sqlite", "path": database.name, "table": TABLES[name][0]})
    assert [len(records) for records in expected.values()] == [412, 412]
    tables = {name: stored_rows(database, name) for name in TABLES}
    if saved_as == "a workbook":
        shop.write(xlsx(**tables), "chinook.xlsx")
        assert delivered(shop, lambda name: {"kind": "files", "path": "chinook.xlsx", "sheet": name}) == expected
        return
    for name, rows in tables.items():
        german = csv_text(["Export"], [], *(map(in_german, row) for row in rows), delimiter=";").encode("cp1252")
        shop.write(csv_text(*rows) if saved_as == "CSV" else german, f"{name}.csv")
    assert delivered(shop, lambda name: {"kind": "files", "path": f"{name}.csv"}) == expected
