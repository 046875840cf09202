"""A strict stand-in for Boxalino Data Integration, written from its documentation. It can fail at every step.

Whatever breaks the protocol is answered 400 and kept in `violations`, which must be empty when the block ends.
"""

import base64
import json
import re
import threading
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from urllib.parse import parse_qs, urlsplit

from feeds.partners.boxalino.schemas import bigquery_fields
from tests.support.web import Reply, json_reply, web_server

STEPS = ("/load", "/load/chunk", "PUT", "/load/bq", "/sync", "/sync/check")
DOCS_BY_TYPE = {
    "product": {"doc_product", "doc_attribute", "doc_attribute_value", "doc_language"},
    "content": {"doc_content", "doc_language"},
} | {
    name: {f"doc_{name}"}
    for name in (
        "order",
        "user",
        "user_generated_content",
        "user_selection",
        "communication_history",
        "communication_planning",
    )
}
PROTOCOL_HEADERS = {"client", "type", "mode", "tm", "ts", "dev", "doc", "chunk", "project", "dataset", "threshold"}
PLUMBING = {"host", "accept", "accept-encoding", "connection", "user-agent", "content-length", "content-type"}
PYTHON_TYPES = {"INTEGER": (int,), "NUMERIC": (int, Decimal), "FLOAT": (int, Decimal), "BOOLEAN": (bool,)}


class Violation(Exception):
    pass


def require(is_true, rule):
    if not is_true:
        raise Violation(rule)


def load_rows(data, fields):
    """The rows of a file that BigQuery would load with its default options."""
    try:
        rows = [json.loads(line, parse_float=Decimal) for line in data.decode().removesuffix("\n").split("\n")]
    except ValueError:
        raise Violation("a file is whole lines of uncompressed JSON") from None
    for row in rows:
        _check_record(row, fields)
    return rows


def _check_record(record, fields):
    require(isinstance(record, dict) and set(record) <= {one["name"] for one in fields}, f"no unknown key in {record}")
    for one in fields:
        value, mode, kind = record.get(one["name"]), one.get("mode"), one["type"]
        require(value is not None or mode != "REQUIRED", f"{one['name']} is required")
        require(value is None or isinstance(value, list) == (mode == "REPEATED"), f"{one['name']} has its mode")
        for item in [] if value is None else value if mode == "REPEATED" else [value]:
            if kind == "RECORD":
                _check_record(item, one["fields"])
            else:
                require(type(item) in PYTHON_TYPES.get(kind, (str,)), f"{one['name']} is {kind}")
            if kind == "DATETIME":
                require(re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{1,6})?", item), "a time has no zone")


def as_json(body, status=200):
    return json_reply(status, body)


BROKEN_OFF = Reply(200, b"", {"Content-Length": 100, "Connection": "close"})


@dataclass
class Fault:
    step: str
    how: object  # an HTTP status, a `Reply`, or a function that gives one
    skip: int
    times: int
    after: bool


class Faulty:
    """A stand-in's `calls`, `violations` and faults."""

    def __init__(self):
        self.calls, self.violations, self.faults = [], [], []

    def fail(self, step, how=503, *, skip=0, times=1, after=False):
        """Spoil `times` calls of a step, once `skip` have passed. With `after`, the call is still carried out."""
        self.faults.append(Fault(step, how, skip, times, after))

    def attempt(self, step, act):
        self.calls.append(step)
        fault = next((fault for fault in self.faults if fault.step == step and fault.times), None)
        if fault and fault.skip:
            fault.skip, fault = fault.skip - 1, None
        try:
            reply = act() if not fault or fault.after else None
        except Violation as broken:
            self.violations.append(f"{step}: {broken}")
            return as_json({"status": "FAIL", "code": 400, "errors": [str(broken)]}, 400)
        if not fault:
            return reply
        fault.times -= 1
        how = fault.how() if callable(fault.how) else fault.how
        return Reply(how) if isinstance(how, int) else how


@dataclass
class Export:
    index: str  # "live" or "dev"
    type: str
    mode: str
    tm: str
    ts: int
    docs: dict = field(default_factory=dict)  # rows, once they are loaded
    chunks: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)  # of the sync


class Boxalino(Faulty):
    account, key, secret = "shop", "the-api-key", "the-api-secret"
    url = ""
    load_limit = 32_000_000
    doc_prefix = "doc_"
    own_tables = None  # a function from project, dataset and table to rows

    def __init__(self):
        super().__init__()
        self.syncs, self.exports, self.signed = [], {}, {}
        self.docs_by_type = dict(DOCS_BY_TYPE)
        self.closing = threading.Event()

    def route(self, kind="direct", **settings):
        hosts = {f"{host}_url": f"{self.url}/{host}" for host in ("full", "delta", "process")}
        return (
            {"kind": kind, "account": self.account, "api_key": self.key, "api_secret": self.secret} | hosts | settings
        )

    def silence(self):
        """A fault: no answer until the test ends."""
        self.closing.wait()
        return BROKEN_OFF

    def answer(self, asked):
        host, _, path = asked.path[1:].partition("/")
        if host == "storage":
            return self.attempt("PUT", lambda: self._put(asked))
        return self.attempt(f"/{path}", lambda: self._call(host, f"/{path}", asked))

    def _call(self, host, step, asked):
        headers = {name.lower(): value for name, value in asked.headers.items()}
        require(asked.method == "POST" and step in STEPS, "each call is a POST with no query")
        expected = f"Basic {base64.b64encode(f'{self.key}:{self.secret}'.encode()).decode()}"
        if headers.pop("authorization", None) != expected or headers.get("client") != self.account:
            return as_json({"status": "SYNC FAIL", "code": 400, "scope": "FAIL AUTH", "errors": ["denied"]}, 400)
        export = self._export_of(headers)
        by_mode = {"F": "full", "D": "delta"}[export.mode]
        require(host == ("process" if step == "/sync/check" else by_mode), "the host goes by call and mode")
        require(bool(asked.body) == (step == "/load"), "only /load has a body")
        require(("doc" in headers) == step.startswith("/load"), "only loads name a doc")
        require(("chunk" in headers) == (step == "/load/chunk"), "only /load/chunk has a number")
        if step == "/sync/check":
            last = self._last_sync(export)
            return as_json({"tm": last.tm, "ts": last.ts, "created_at": "2024-06-13 05:00:00"} if last else {})
        require(all(export is not done for done in self.syncs), "nothing follows an export's sync")
        if step == "/sync":
            return self._sync(export, headers)
        require(headers["doc"].startswith("doc_") == bool(self.doc_prefix), "the doc is spelt as agreed")
        doc = f"doc_{headers['doc'].removeprefix('doc_')}"
        require(doc in self.docs_by_type[export.type], "the doc belongs to the type")
        if step == "/load/chunk":
            require(re.fullmatch(r"[1-9]\d*", headers["chunk"]), "chunks count from 1")
            self.signed[signature := uuid.uuid4().hex] = export.chunks.setdefault(doc, {}), int(headers["chunk"])
            address = f"{self.url}/storage/{doc}?X-Goog-Credential=di%40test%2Fauto&X-Goog-Signature={signature}"
            return Reply(200, json.dumps(address).replace("/", "\\/").encode())
        if len(asked.body) >= self.load_limit:
            return Reply(413)
        require(asked.body or export.chunks.get(doc), "/load/bq follows the chunks")
        parts = [asked.body] if asked.body else [data for _, data in sorted(export.chunks[doc].items())]
        export.docs[doc] = [row for data in parts for row in load_rows(data, bigquery_fields(doc))]
        return as_json({"status": "LOAD OK", "code": 200, "tm": export.tm, "payload": [doc], "errors": []})

    def _export_of(self, headers):
        require(set(headers) <= PROTOCOL_HEADERS | PLUMBING and all(headers.values()), "no unknown or empty header")
        require(headers.get("content-type") == "application/json", "the content type is always JSON")
        require(headers.get("type") in self.docs_by_type and headers.get("mode") in ("F", "D"), "type and mode")
        require(headers.get("dev") in (None, "1", "true"), "dev is true or left out")
        require("threshold" not in headers or headers["mode"] == "F", "only a full has a threshold")
        require(re.fullmatch(r"\d{13}", headers.get("ts", "")), "ts is in milliseconds")
        tm, ts = headers.get("tm"), int(headers["ts"])
        require(tm == f"{datetime.fromtimestamp(ts // 1000, UTC):%Y%m%d%H%M%S}", "tm is ts in UTC")
        new = Export("dev" if "dev" in headers else "live", headers["type"], headers["mode"], tm, ts)
        export = self.exports.setdefault((new.index, new.type, tm), new)
        require((export.mode, export.ts) == (new.mode, ts), "one tm has one mode and one ts")
        return export

    def _put(self, asked):
        query = parse_qs(urlsplit(asked.path).query)
        require(asked.method == "PUT" and query.get("X-Goog-Credential") == ["di@test/auto"], "the address is whole")
        require({name.lower() for name in asked.headers} <= PLUMBING, "no credentials or parameters go to the storage")
        require(asked.headers["Content-Type"] == "application/octet-stream", "a chunk is an octet stream")
        require(target := self.signed.pop(query.get("X-Goog-Signature", [""])[0], None), "the address is new")
        target[0][target[1]] = asked.body
        return Reply(200, b"", {"X-GUploader-UploadID": "1", "x-goog-stored-content-length": len(asked.body)})

    def _sync(self, export, headers):
        docs = self.docs_by_type[export.type]
        if "project" in headers:
            dataset = f"{self.account}{'_dev' * (export.index == 'dev')}_{export.mode}"
            require(headers.get("dataset") == dataset, "the dataset is named by account, index and mode")
            tables = {doc: f"{doc}_{export.mode}_{export.tm}" for doc in docs}
            export.docs = {doc: self.own_tables(headers["project"], dataset, table) for doc, table in tables.items()}
        require(all(export.docs.get(doc) for doc in docs), "every doc is loaded first, and none is empty")
        last = self._last_sync(export)
        require(not last or last.ts < export.ts, "syncs arrive in the order of their ts")
        export.headers = headers
        self.syncs.append(export)
        return as_json({"status": "SYNC OK", "code": 200, "tm": export.tm, "payload": [], "errors": [], "taskId": "t1"})

    def _last_sync(self, export):
        alike = [done for done in self.syncs if (done.index, done.type) == (export.index, export.type)]
        return alike[-1] if alike else None


@contextmanager
def boxalino_server():
    boxalino = Boxalino()
    with web_server(boxalino.answer) as server:
        boxalino.url = server.url
        try:
            yield boxalino
        finally:
            boxalino.closing.set()
    assert boxalino.violations == []
