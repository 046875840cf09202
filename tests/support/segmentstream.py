"""A strict stand-in for SegmentStream: it fetches a feed, and loads it by the types of an example record."""

import base64
import gzip
import re
from dataclasses import dataclass, field
from decimal import Decimal
from email.message import Message
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.support.shop import parse_lines

DATE = r"\d{4}-\d\d-\d\d"
TIMESTAMP = DATE + r"T\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[+-]\d\d:\d\d)"
# The types whose values a column also takes.
ALSO_TAKES = {"FLOAT": ("INTEGER",), "STRING": ("DATE", "TIMESTAMP")}


@dataclass
class Answer:
    status: int
    headers: Message
    body: bytes


@dataclass
class Fetcher:
    url: str
    login: str
    password: str
    example: dict
    takes_gzip: bool = False
    tables: dict = field(default_factory=dict)

    def load(self, day=None):
        """Fetch as a client that waits to be challenged. With a day, "Partition table by date" is on."""
        challenge = self.get(day, signed=False)
        assert challenge.status == 401 and challenge.headers["WWW-Authenticate"].startswith("Basic ")
        answer = self.get(day)
        assert answer.status != 503 or answer.headers["Retry-After"].isdecimal()
        if answer.status == 200:
            self.tables[f"feed_{day:%Y%m%d}" if day else "feed"] = self._rows(answer)
        return answer

    def get(self, day=None, *, signed=True, hang_up_after=None):
        """It follows no redirect. `hang_up_after` is a number of bytes."""
        url, headers = urlsplit(self.url), {"Accept-Encoding": "gzip" if self.takes_gzip else "identity"}
        assert url.hostname in ("127.0.0.1", "localhost") and not url.query
        if signed:
            headers["Authorization"] = basic(self.login, self.password)
        connection = HTTPConnection(url.netloc, timeout=120)
        try:
            connection.request("GET", url.path + (f"?date={day:%Y%m%d}" if day else ""), headers=headers)
            reply = connection.getresponse()
            return Answer(reply.status, reply.headers, reply.read(hang_up_after))
        finally:
            connection.close()

    def _rows(self, answer):
        assert int(answer.headers["Content-Length"]) == len(answer.body)
        assert answer.headers["Content-Encoding"] in (("gzip", None) if self.takes_gzip else (None,))
        text = gzip.decompress(answer.body) if answer.headers["Content-Encoding"] else answer.body
        assert text == b"" or (text.startswith(b"{") and text.endswith(b"}\n")), "Not bare records, one on a line."
        rows = parse_lines(text)
        for row in rows:
            _check(row, self.example, "")
        return rows


def basic(login, password):
    return "Basic " + base64.b64encode(f"{login}:{password}".encode()).decode()


def column_type(value):
    if isinstance(value, str):
        return "TIMESTAMP" if re.fullmatch(TIMESTAMP, value) else "DATE" if re.fullmatch(DATE, value) else "STRING"
    if isinstance(value, float | Decimal):
        return "FLOAT"
    return {bool: "BOOLEAN", int: "INTEGER", dict: "RECORD", list: "REPEATED", type(None): "STRING"}[type(value)]


def _check(value, example, path):
    """One bad row fails BigQuery's whole load."""
    if value is None:
        return
    column = column_type(example)
    assert column_type(value) in (column, *ALSO_TAKES.get(column, ())), f"{path} is not {column}: {value!r}"
    if column == "RECORD":
        for name, inner in value.items():
            assert name in example, f"{path}.{name} is not in the table."
            _check(inner, example[name], f"{path}.{name}")
    elif column == "REPEATED":
        for item in value:
            assert item is not None, f"{path} holds null."
            _check(item, example[0], path)
    elif column == "INTEGER":
        assert abs(value) < 2**53, f"{path} can lose digits."
