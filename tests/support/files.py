"""Reads files through a source, with no database and no partner."""

import csv
import io
import zipfile
from contextlib import contextmanager
from datetime import date, datetime
from zoneinfo import ZoneInfo

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import xlwt

from feeds.base.addresses import AddressRule
from feeds.base.errors import Side
from feeds.base.host import Host
from feeds.destinations.folder import LocalFolder
from feeds.engine.rows import FILE, ROW, Request, column_key, faults_of
from feeds.sources import SOURCES
from feeds.sources.base import Session

ZONE = ZoneInfo("Europe/London")


class Inbox:
    def __init__(self, root):
        self.root, self.folder = root, root / "inbox"
        (root / "scratch").mkdir(parents=True)

    def write(self, content, name="rows.csv"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    @contextmanager
    def source(self, **settings):
        source = SOURCES.build({"kind": "files", "path": "*"} | settings)
        shelf = LocalFolder(self.folder, "", Side.SOURCE)
        host = Host(
            shelf,
            self.root / "outbox",
            self.root / "scratch",
            AddressRule(["127.0.0.0/8"]),
            cache=self.root / "cache",
        )
        with Session({"rows": source}, host) as session:
            yield source, session

    def survey(self, **settings):
        with self.source(**settings) as (source, session):
            return source.survey(session)

    def read(self, *names, **settings):
        """Each row as a dict, with its `file`, `row` and `faults`."""
        with self.source(**settings) as (source, session):
            names = names or source.column_names(session)
            rows = []
            for batch in session.reader("rows")(Request(tuple(names), ZONE)):
                faults = faults_of(batch)
                for at, row in enumerate(batch.to_pylist()):
                    place = {"file": row[FILE], "row": row[ROW], "faults": faults.get(at, [])}
                    rows.append({name: row[column_key(name)] for name in names} | place)
            return rows

    def values(self, name, **settings):
        return [row[name] for row in self.read(name, **settings)]


def xlsx(*rows, **sheets):
    """A cell is a value, or a value and its number format. Only the latter can be a formula."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, sheet_rows in (sheets or {"Sheet1": rows}).items():
        sheet = book.create_sheet(title)
        for number, row in enumerate(sheet_rows, 1):
            for place, given in enumerate(row, 1):
                value, layout = given if isinstance(given, tuple) else (given, None)
                cell = sheet.cell(number, place, value)
                cell.number_format = layout or cell.number_format
                cell.data_type = "s" if cell.data_type == "f" and not layout else cell.data_type
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def xls(*rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet1")
    for number, row in enumerate(rows):
        for place, given in enumerate(row):
            usual = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd"}.get(type(given), "General")
            value, layout = given if isinstance(given, tuple) else (given, usual)
            sheet.write(number, place, value, xlwt.easyxf(num_format_str=layout))
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def parquet(table, **options):
    pq.write_table(pa.Table.from_pylist(table) if isinstance(table, list) else table, stream := io.BytesIO(), **options)
    return stream.getvalue()


def csv_text(*rows, **options):
    csv.writer(stream := io.StringIO(), **options).writerows(rows)
    return stream.getvalue()


def zipped(**files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()
