"""A strict stand-in for BigQuery's load jobs, which reads its files from a Cloud Storage emulator."""

import json
import re
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.support.boxalino import Faulty, Violation, as_json, load_rows, require
from tests.support.web import web_server


def refusal(status, reason, message):
    return as_json({"error": {"code": status, "message": message, "errors": [{"reason": reason}]}}, status)


class BigQueryJobs(Faulty):
    """Its steps are "dataset", "insert" and "job". `read` gives the bytes of a gs:// address."""

    project, url = "shop-data", ""

    def __init__(self, read):
        super().__init__()
        self.read, self.datasets, self.schemas, self.jobs = read, {}, {}, {}
        self.job_errors = []  # with which the next jobs end

    def rows(self, project, dataset, table):
        return self.datasets.get(dataset, {}).get(table) if project == self.project else None

    def answer(self, asked):
        match = re.fullmatch(rf"/bigquery/v2/projects/{self.project}/(\w+)/?(.*)", urlsplit(asked.path).path)
        if not match:
            return refusal(404, "notFound", "No such project")
        if match[1] == "datasets":
            return self.attempt("dataset", lambda: self._dataset(match[2]))
        if asked.method == "POST":
            return self.attempt("insert", lambda: self._insert(json.loads(asked.body)))
        return self.attempt("job", lambda: as_json(self.jobs[match[2]]))

    def _dataset(self, name):
        found = {"datasetReference": {"projectId": self.project, "datasetId": name}}
        return as_json(found) if name in self.datasets else refusal(404, "notFound", f"Not found: Dataset {name}")

    def _insert(self, job):
        job_id, load = job["jobReference"]["jobId"], job["configuration"]["load"]
        if job_id in self.jobs:
            return refusal(409, "duplicate", "Already Exists")
        [uri], target = load["sourceUris"], load["destinationTable"]
        require(load.get("sourceFormat") == "NEWLINE_DELIMITED_JSON", "the format is JSON Lines")
        require(uri.endswith(f"/{target['tableId']}.json"), "the table has the file's name")
        require(target["datasetId"] in self.datasets, "the dataset exists")
        job["jobReference"]["location"] = "EU"
        self.jobs[job_id] = job | {"status": {"state": "DONE"}}
        try:
            rows = load_rows(self.read(uri), load["schema"]["fields"])
        except Violation as broken:
            self.job_errors.insert(0, {"reason": "invalid", "message": str(broken)})
        if self.job_errors:
            self.jobs[job_id]["status"]["errorResult"] = self.job_errors.pop(0)
        else:
            tables = self.datasets[target["datasetId"]]
            kept = [] if load.get("writeDisposition") == "WRITE_TRUNCATE" else tables.get(target["tableId"], [])
            tables[target["tableId"]], self.schemas[target["tableId"]] = kept + rows, load["schema"]["fields"]
            self.jobs[job_id]["statistics"] = {"load": {"outputRows": str(len(rows))}}
        return as_json(job | {"status": {"state": "RUNNING"}})


@contextmanager
def bigquery_jobs_server(read):
    jobs = BigQueryJobs(read)
    with web_server(jobs.answer) as server:
        jobs.url = server.url
        yield jobs
    assert jobs.violations == []
