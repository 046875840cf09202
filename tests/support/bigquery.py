"""A stand-in for BigQuery's REST API. It parses each statement as BigQuery's SQL, and runs it in DuckDB."""

import json
import threading
from contextlib import contextmanager
from datetime import UTC, date, datetime
from urllib.parse import parse_qsl, urlsplit

import duckdb
import sqlglot
from sqlglot import exp

from tests.support.web import json_reply, web_server

PROJECT, DATASET = "shop-project", "sales"
TYPES = {"bigint": "INTEGER", "varchar": "STRING", "decimal": "NUMERIC", "timestamp": "DATETIME", "double": "FLOAT"}
TYPES |= {"timestamp with time zone": "TIMESTAMP", "date": "DATE", "boolean": "BOOLEAN"}
READERS = {"STRING": str, "DATE": date.fromisoformat, "DATETIME": datetime.fromisoformat}
READERS["TIMESTAMP"] = datetime.fromisoformat
NOW = datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC)
PAGE_ROWS = 500


class Bigquery:
    def __init__(self):
        self.data = duckdb.connect()
        self.data.execute("set timezone = 'UTC'").fetchall()
        self.jobs, self.results, self.snapshots = {}, {}, []
        self.with_row_policies = set()

    def answer(self, method, path, query, body):
        match method, path.removeprefix(f"/bigquery/v2/projects/{PROJECT}/").split("/"):
            case "POST", ["jobs"]:
                return self._start(body)
            case "GET", ["jobs", job]:
                return self.jobs[job]
            case "GET", ["queries", job]:
                (schema, rows), start = self.results[job], int(query.get("pageToken", 0))
                end = start + min(int(query.get("maxResults", PAGE_ROWS)), PAGE_ROWS)
                page = {"jobComplete": True, "jobReference": self.jobs[job]["jobReference"], "schema": schema}
                more = {"pageToken": str(end)} if start < end < len(rows) else {}
                return page | {"totalRows": str(len(rows)), "rows": rows[start:end]} | more
            case "GET", ["datasets", dataset, "tables"] if dataset == DATASET:
                found = self.data.sql("select table_name, table_type from information_schema.tables").fetchall()
                return {"tables": [_table(name) | {"type": kind.split()[-1]} for name, kind in sorted(found)]}
            case "GET", ["datasets", dataset, "tables", name] if dataset == DATASET:
                return _table(name) | {"schema": _schema(self.data.sql(f'from "{name}"'))}
        raise LookupError(f"Not found: {path}")

    def _start(self, job):
        asked = job["configuration"]["query"]
        assert asked["useLegacySql"] is False
        given = {
            one["name"]: READERS[one["parameterType"]["type"]](one["parameterValue"]["value"])
            for one in asked.get("queryParameters", [])
        }
        [tree] = sqlglot.parse(asked["query"], "bigquery")
        for table in tree.find_all(exp.Table):
            assert (table.catalog or PROJECT, table.db or DATASET) == (PROJECT, DATASET)
            if version := table.args.get("version"):
                if table.name in self.with_row_policies:
                    raise PermissionError("Access Denied: only an administrator may use time travel on this table")
                if not job["configuration"].get("dryRun"):
                    self.snapshots.append(datetime.fromisoformat(version.find(exp.Literal).name))
            for part in ("catalog", "db", "version"):
                table.set(part, None)
        for now in list(tree.find_all(exp.CurrentTimestamp)):
            now.replace(exp.cast(exp.Literal.string(str(NOW)), "timestamptz"))
        used = {mark.name: given[mark.name] for mark in tree.find_all(exp.Parameter)}
        result = self.data.sql(tree.sql("duckdb"), params=used or None)
        schema, name = _schema(result), job["jobReference"]["jobId"]
        rows = [] if job["configuration"].get("dryRun") else result.to_arrow_table().to_pylist()
        self.results[name] = schema, [{"f": [{"v": _cell(value)} for value in row.values()]} for row in rows]
        statistics = {"query": {"statementType": tree.key.upper(), "schema": schema}}
        self.jobs[name] = job | {"status": {"state": "DONE"}, "statistics": statistics}
        return self.jobs[name]


def _table(name):
    return {"tableReference": {"projectId": PROJECT, "datasetId": DATASET, "tableId": name}}


def _schema(result):
    kinds = zip(result.columns, result.types, strict=True)
    return {"fields": [{"name": name, "type": TYPES.get(kind.id, "INTEGER")} for name, kind in kinds]}


def _cell(value):
    return str(int(value.timestamp()) * 10**6) if isinstance(value, datetime) else None if value is None else str(value)


@contextmanager
def bigquery_server():
    service, lock = Bigquery(), threading.Lock()

    def answer(asked):
        url = urlsplit(asked.path)
        try:
            with lock:
                body = service.answer(
                    asked.method, url.path, dict(parse_qsl(url.query)), json.loads(asked.body or "{}")
                )
        except (LookupError, PermissionError, duckdb.Error, sqlglot.ParseError) as error:
            status = 404 if isinstance(error, LookupError) else 403 if isinstance(error, PermissionError) else 400
            cause = {"reason": "accessDenied" if status == 403 else "invalid", "message": str(error)}
            return json_reply(status, {"error": {"message": str(error), "errors": [cause]}})
        return json_reply(200, body)

    with web_server(answer) as server:
        service.url = server.url
        yield service
