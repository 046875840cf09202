"""Reads each destination as its partner would, and compares it with the shop's rows and with what Feedport says.

It imports nothing of Feedport's, and reads the database with plain SQL.
"""

import base64
import gzip
import hashlib
import json
import re
import urllib.error
import urllib.request
from collections import Counter
from contextlib import suppress
from decimal import Decimal

from tests.faults.truth import origin

DELIVERIES = """
    select f.name as feed, d.id, d.date::text as day, d.status, d.delivered_run_id, r.id as run,
           r.status as run_status, r.writing_since, r.message, r.fix,
           exists(select from feeds_run l where l.delivery_id = d.id and l.lost_attempts > 0) as lost_a_worker,
           exists(select from feeds_alert a where a.delivery_id = d.id and a.kind = 'failed' and a.is_open) as alerted,
           (select max(created_at) from feeds_run a where a.delivery_id = d.id and a.status = 'delivered'
               and a.purpose <> 'resend') as asked_at
    from feeds_delivery d join feeds_feed f on f.id = d.feed_id join feeds_run r on r.id = d.latest_run_id
    where not r.is_test order by d.id
"""
SAYS_DELIVERED = ("delivered", "ready", "collected")
PART = re.compile(r"eram/sales/(\d{8})/part_\d\d\.json\.gz")
ORDER_OF = {
    "bucket": lambda record: (record["order_id"], record["products"][0]["revenue"]),
    "folder": lambda record: (record["order_id"], record["products"][0]["revenue"]),
    "lexer": lambda record: (record["purchase_id"], record["products"][0]["price_paid"]),
    "segmentstream": lambda record: (record["orderId"], record["total"]),
}


class Checker:
    def __init__(self, truth, query, home, s3, bucket, lexer, boxalino, pull):
        self.truth, self.query, self.home, self.s3, self.bucket = truth, query, home, s3, bucket
        self.lexer, self.boxalino, self.pull = lexer, boxalino, pull
        self.violations, self.counts, self.late_writes = set(), Counter(), set()
        self._objects, self._parsed = {}, {}

    def look(self, *, settled=False):
        """Only a delivery that is the same before and after the reading is held to what it says."""
        before = self.query(DELIVERIES)
        found = {"bucket": self._read_parts("bucket", self._objects_now()), "lexer": self._read_uploads()}
        found |= {"folder": self._read_parts("folder", self._files_now()), "boxalino": self._read_syncs()}
        found["segmentstream"] = self._fetch(before)
        after = {row["id"]: (row["run"], row["run_status"]) for row in self.query(DELIVERIES)}
        for row in before:
            if row["status"] in SAYS_DELIVERED and after[row["id"]] == (row["run"], row["run_status"]):
                self._hold_to_its_word(row, found[row["feed"]], settled)

    def _hold_to_its_word(self, row, found, settled):
        day = self.truth.days[-1] if row["feed"] == "boxalino" else row["day"]
        orders = found.get(day, [])
        if orders is None and not settled:
            return
        self.counts["deliveries compared"] += 1
        revision = origin(orders[0][0])[1] if orders else 0
        expected = self.truth.orders(day, revision)
        if row["feed"] == "boxalino":
            expected = [(order, None) for order, _ in expected]
        if sorted(orders or []) != sorted(expected):
            problem = f"has {len(orders or [])} records that are not one whole revision"
        elif revision < self.truth.revision_at(day, row["asked_at"]):
            problem = "has rows from before the re-export that it says it delivered"
        else:
            return
        if row["lost_a_worker"] and not settled:  # a stated limit, as long as it has been put right in the end
            self.late_writes.add((row["id"], row["run"]))
        else:
            self.violations.add(f"{row['feed']} {day} says {row['status']} (run {row['run']}), but {problem}")

    def finish(self):
        self.look(settled=True)
        rows = self.query(DELIVERIES)
        owed = [(feed, day) for feed in ORDER_OF for day in self.truth.days]
        made = Counter((row["feed"], row["day"]) for row in rows)
        self.violations |= {
            f"{feed} {day} has {made[feed, day]} deliveries" for feed, day in owed if made[feed, day] != 1
        }
        for row in rows:
            is_visibly_failed = row["status"] == "failed" and row["message"] and row["fix"] and row["alerted"]
            self.counts[f"deliveries {row['status']} in the end"] += 1
            if row["status"] not in SAYS_DELIVERED and not is_visibly_failed:
                self.violations.add(f"{row['feed']} {row['day']} is left {row['status']}: {row['message']}")
            if row["status"] == "failed" and row["writing_since"]:
                self.violations.add(f"{row['feed']} {row['day']} was given up after it had begun to write")
        for run in self.query("select id, status, message from feeds_run where status <> 'delivered'"):
            if run["status"] in ("queued", "running", "waiting"):
                self.violations.add(f"run {run['id']} is stuck, {run['status']}: {run['message']}")
            elif "fault of its own" in run["message"]:
                self.violations.add(f"run {run['id']} failed on an error that nothing expected")
        self.violations |= {f"{path.relative_to(self.home)} is left" for path in self.litter()}
        for upload in self.s3.list_multipart_uploads(Bucket=self.bucket).get("Uploads", []):
            self.violations.add(f"an upload of {upload['Key']} is left")
        self.violations |= {f"Lexer: {complaint}" for complaint in self.lexer.complaints}
        for complaint in self.boxalino.violations:
            if complaint.startswith("/load") and "nothing follows" in complaint:
                self.counts["late loads at Boxalino"] += 1
            else:
                self.violations.add(f"Boxalino: {complaint}")
        self.counts["late writes that were put right"] = len(self.late_writes)
        self.counts["files that Lexer got again, unchanged"] = len(self.lexer.names) - len(set(self.lexer.names))

    def litter(self):
        return [*self.home.glob("scratch/*"), *self.home.glob("outbox/shop/.*/*")]

    def _orders(self, feed, name, data):
        """A whole file is a run of orders from one revision, each with its right amount."""
        digest = hashlib.sha256(data).digest()
        self.counts["files read"] += 1
        if digest not in self._parsed:
            try:
                text = (gzip.decompress(data) if name.endswith(".gz") else data).decode()
                orders = [ORDER_OF[feed](json.loads(line, parse_float=Decimal)) for line in text.splitlines()]
                is_whole = text.endswith("\n") and set(orders) <= set(self.truth.orders(*origin(orders[0][0])))
            except (OSError, EOFError, ValueError, LookupError):
                orders, is_whole = [], False
            if not is_whole:
                self.violations.add(f"{feed}: a reader saw half of {name}")
            self._parsed[digest] = orders
        return self._parsed[digest]

    def _objects_now(self):
        now = {}
        for entry in self.s3.list_objects_v2(Bucket=self.bucket).get("Contents", []):
            with suppress(self.s3.exceptions.NoSuchKey):
                if entry["ETag"] not in self._objects:
                    got = self.s3.get_object(Bucket=self.bucket, Key=entry["Key"])
                    entry["ETag"], self._objects[got["ETag"]] = got["ETag"], got["Body"].read()
                now[entry["Key"]] = self._objects[entry["ETag"]]
        return now

    def _files_now(self):
        root, now = self.home / "outbox/shop/out", {}
        for path in root.rglob("*"):
            with suppress(FileNotFoundError, IsADirectoryError):
                now[str(path.relative_to(root))] = path.read_bytes()
        return now

    def _read_parts(self, feed, files):
        days = {}
        for name, data in files.items():
            if match := PART.fullmatch(name):
                days.setdefault(_dashed(match[1]), []).extend(self._orders(feed, name, data))
            else:
                self.violations.add(f"{feed}: a reader saw the stray file {name}")
        return days

    def _read_uploads(self):
        """Of a day's files, the one with the highest suffix counts."""
        files = {}
        for upload in list(self.lexer.received):
            if files.setdefault(upload["filename"], upload["body"]) != upload["body"]:
                self.violations.add(f"lexer: {upload['filename']} came twice, with other records")
        in_order = sorted(files, key=lambda name: (len(name), name))
        return {_dashed(name.split("-")[1]): self._orders("lexer", name, files[name]) for name in in_order}

    def _read_syncs(self):
        live = [export for export in self.boxalino.syncs if export.index == "live"]
        users = live[-1].docs["doc_user"] if live else []
        return {self.truth.days[-1]: [(user["persona_id"], None) for user in users]}

    def _fetch(self, rows):
        """None for a day that the portal could not serve just now."""
        url, login, password = self.pull
        headers = {"Authorization": "Basic " + base64.b64encode(f"{login}:{password}".encode()).decode()}
        days = {row["day"]: None for row in rows if row["feed"] == "segmentstream" and row["delivered_run_id"]}
        for day in days:
            request = urllib.request.Request(f"{url}?date={day.replace('-', '')}", headers=headers)
            with suppress(urllib.error.URLError), urllib.request.urlopen(request, timeout=120) as answer:
                days[day] = self._orders("segmentstream", day, answer.read())
        return days


def _dashed(day):
    return f"{day[:4]}-{day[4:6]}-{day[6:]}"
