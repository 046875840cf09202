"""The run: start everything, inject the faults while people keep re-exporting, let it settle, and check."""

import os
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta

import psutil
import psycopg
import redis
from django.conf import settings
from kombu.exceptions import OperationalError
from psycopg.rows import dict_row

from portal.celery import app
from tests.faults import processes
from tests.faults.checker import Checker
from tests.faults.injection import Armed, Gate, quiet_server, unreliable
from tests.faults.staff import Staff
from tests.faults.truth import Truth
from tests.support.boxalino import Boxalino
from tests.support.lexer import Lexer
from tests.support.servers import free_port, wait_for
from tests.support.web import forward

MOST_ARMED, MOST_BUSY = 60, 8
PATIENCE = 120  # seconds for the next fault to land, and for things to settle
FEEDS = ("bucket", "bucket", "bucket", "folder", "lexer", "segmentstream")
UNFINISHED = "select f.name from feeds_run r join feeds_feed f on f.id = feed_id where finished_at is null"
# The only help that Feedport gets: waits of minutes become seconds. Rows that a worker has locked are passed over.
# A recheck is left alone at first, since the worker that has it knows it by that time.
HURRY = """
    update feeds_run set next_attempt_at = now() where id in (select id from feeds_run
        where next_attempt_at > now() and status = 'waiting' for no key update skip locked);
    update feeds_delivery set recheck_at = now() where id in (select id from feeds_delivery
        where recheck_at between now() and now() + '5 minutes -7 seconds' for no key update skip locked)
"""


def fault_run(options, faults, folder, postgres, minio, broker):
    with ExitStack() as stack:
        run = FaultRun(options, folder, postgres, broker)
        run.start(stack, minio)
        started = time.monotonic()
        watching = [
            run.threads.submit(run.repeat, job, pause) for job, pause in ((run.checker.look, 2), (run.hurry, 1))
        ]
        try:
            run.inject(faults)
            run.settle()
        finally:
            run.is_over.set()
        for job in watching:
            job.result()
        run.checker.finish()
        [totals] = run.query("select count(*) as runs, sum(attempts)::int as attempts from feeds_run where not is_test")
        failures = run.query("select message, count(*) from feeds_run where status = 'failed' group by 1")
        return {
            "seed": options.seed,
            "seconds": round(time.monotonic() - started),
            "faults": run.armed.landed.total(),
            "by kind": dict(sorted(run.armed.landed.items())),
            **totals,
            "failed runs": {row["message"]: row["count"] for row in failures},
            "seen": dict(sorted(run.checker.counts.items())),
            "violations": sorted(run.checker.violations | run.gate.problems | run.problems),
        }


class FaultRun:
    def __init__(self, options, folder, postgres, broker):
        self.options, self.folder, self.postgres, self.broker = options, folder, postgres, broker
        today = datetime.now(UTC).date()
        self.truth = Truth(options.seed, [str(today - timedelta(days=ago)) for ago in range(options.days, 0, -1)])
        self.armed, self.staff, self.chance = Armed(options.seed), Staff(self.truth), random.Random(options.seed)
        self.gate, self.is_over, self.problems = Gate(self.armed, self.query, self.staff), threading.Event(), set()
        self._database, self._querying = None, threading.Lock()
        self.at_once = {
            "flush Redis": self._flush,
            "restart Redis": broker.restart,
            "restart the database": postgres.restart,
            "kill one of two beats": lambda: self.chance.choice(self.beats).restart(),
            "kill a worker's parent": self._kill_parent,
            "repeat messages": self._repeat_messages,
        }

    def start(self, stack, minio):
        enter, folder, armed = stack.enter_context, self.folder, self.armed
        lexer, boxalino, bucket, port = Lexer(), Boxalino(), minio.new_bucket(), free_port()
        lexer.api, lexer.store = enter(unreliable(armed, lexer.ask)), enter(unreliable(armed, lexer.put))
        boxalino.url = enter(unreliable(armed, boxalino.answer)).url
        proxy = enter(unreliable(armed, lambda asked: forward(asked, minio.url), behind=minio.url))
        os.environ["FAULTS_GATE"] = enter(quiet_server(self.gate.answer)).url.removeprefix("http://")
        os.environ["FAULTS_BREAK_LEASE"] = "yes" * self.options.break_lease
        destination = minio.destination(bucket) | {"endpoint_url": proxy.url}
        path, *login = self.staff.set_up(destination, lexer.route(), boxalino.route(settle_after="8s"))

        gunicorn = [sys.executable, "-m", "gunicorn", "portal.wsgi", "--threads", 2, "--bind", f"127.0.0.1:{port}"]
        web = processes.Service("web", [*gunicorn, "--no-control-socket"], folder)
        self.workers = [
            processes.worker(f"exports-{n}", folder, "exports", "-c", 4, app="tests.faults.worker") for n in "12"
        ]
        self.beats = [processes.celery(f"beat-{n}", folder, "beat", "-s", folder / f"beat-{n}") for n in "12"]
        upkeep = processes.worker("upkeep", folder, "upkeep", "-P", "solo")
        self.services = [enter(service) for service in (web, upkeep, *self.workers, *self.beats)]
        pull = (f"http://127.0.0.1:{port}{path}", *login)
        self.checker = Checker(self.truth, self.query, settings.HOME, minio.client(), bucket, lexer, boxalino, pull)
        self.threads = enter(ThreadPoolExecutor())
        wait_for(lambda: self.query("select 1 from feeds_run where not is_test"))

    def query(self, sql, values=None):
        def ask():
            with self._querying:
                if not self._database or self._database.closed:
                    self._database = psycopg.connect(self.postgres.url(), autocommit=True, row_factory=dict_row)
                cursor = self._database.execute(sql, values or None)
                return [cursor.fetchall() if cursor.description else []]

        return wait_for(ask)[0]

    def repeat(self, job, pause):
        while not self.is_over.wait(pause):
            job()

    def hurry(self):
        self.query(HURRY)

    def inject(self, faults):
        landed, last_landed = 0, time.monotonic()
        end = time.monotonic() + self.options.minutes * 60
        while (faults or self.armed.waiting) and time.monotonic() < end:
            if self.armed.landed.total() > landed:
                if self.armed.landed.total() // 50 > landed // 50:
                    print(f"{self.armed.landed.total()} faults have landed.", file=sys.stderr)
                landed, last_landed = self.armed.landed.total(), time.monotonic()
            elif time.monotonic() > last_landed + PATIENCE:
                self.problems.add(f"no work came by for these faults to hit: {self.armed.waiting}")
                break
            while faults and len(self.armed.waiting) < MOST_ARMED:
                if (kind := faults.pop()) not in self.at_once:
                    self.armed.waiting.append(kind)
                    continue
                self.at_once[kind]()
                self.armed.landed[kind] += 1
                break
            self._keep_busy()
            time.sleep(0.2)
        self.armed.waiting = []

    def _keep_busy(self):
        busy = [row["name"] for row in self.query(UNFINISHED)]
        # Only Boxalino is notified, one run at a time, so at the end its runs should not queue behind others.
        for_boxalino = ["notify" in kind for kind in list(self.armed.waiting)]
        if "boxalino" not in busy and any(for_boxalino):
            self.staff.correct("boxalino", None)
        elif len(busy) < min(for_boxalino.count(False), MOST_BUSY):
            self.staff.correct(self.chance.choice(FEEDS), self.chance.choice(self.truth.days))

    def settle(self):
        def is_settled():
            unalerted = """select 1 from feeds_delivery d where status = 'failed' and not exists
                (select from feeds_alert where delivery_id = d.id and kind = 'failed' and is_open)"""
            waiting = (UNFINISHED, "select 1 from feeds_delivery where recheck_at is not null", unalerted)
            return not (self.gate.frozen or any(map(self.query, waiting)) or self.checker.litter())

        calm, end = 0, time.monotonic() + PATIENCE
        while calm < 6 and time.monotonic() < end:
            calm = calm + 1 if is_settled() else 0
            time.sleep(0.5)
        self.problems |= {f"{one.name} has stopped" for one in self.services if one.process.poll() is not None}

    def _flush(self):
        with redis.Redis.from_url(settings.REDIS_URL) as client:
            wait_for(lambda: _unless_down(client.flushall))

    def _repeat_messages(self):
        """The same ids again and again, as a broker that redelivers sends them."""
        for task in ("work", "work", "work", "tick", "tick"):
            wait_for(lambda task=task: _unless_down(lambda: app.send_task(f"feeds.tasks.{task}", task_id=task)))

    def _kill_parent(self):
        worker = self.chance.choice(self.workers)
        children = wait_for(psutil.Process(worker.process.pid).children)
        time.sleep(0.5)
        worker.process.kill()
        worker.process.wait()
        try:
            wait_for(lambda: not any(map(processes.is_alive, children)), 20)
        except TimeoutError:
            self.problems.add("a worker's processes outlived their parent")
        worker.restart()


def _unless_down(call):
    with suppress(redis.ConnectionError, OperationalError):
        return call()
