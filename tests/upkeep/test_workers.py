"""Real Celery workers."""

import json
import sys
import threading
from contextlib import ExitStack, contextmanager
from datetime import timedelta

import psycopg
import redis

from tests.support.command import Feedport
from tests.support.servers import ROOT, running, wait_for
from tests.support.shop import DAY, SALES, definition, orders, parse_lines
from tests.support.web import Reply, web_server

WORKER = ["celery", "--quiet", "-A", "portal", "worker", "-Q", "exports", "-c", "1", "--without-mingle"]
ASK = """
from datetime import date
from feeds.actions import actor
from feeds.actions import lookup
from feeds.actions.deliveries import runs
with actor.COMMAND_LINE.scope():
    for feed, day in {}:
        runs.export(actor.COMMAND_LINE, lookup.find_feed("shop/eram/" + feed), date.fromisoformat(day))
"""


def ask(feedport, *wanted):
    feedport("shell", "--no-imports", "-c", ASK.format([(feed, str(day)) for feed, day in wanted]))


def ended_runs(database, count):
    def look():
        with psycopg.connect(database) as connection:
            runs = connection.execute("select status, message from feeds_run where finished_at is not null order by id")
            return runs.rowcount == count and runs.fetchall()

    return wait_for(look)


@contextmanager
def worker(machine):
    env = machine.env | {"FEEDPORT_LOG_FORMAT": "json", "FEEDPORT_LOG_LEVEL": "info"}
    command = [sys.executable, "-m", *WORKER, "-n", machine.home.name]
    with machine.home.with_suffix(".log").open("w") as log, running(command, env=env, cwd=ROOT, stderr=log):
        yield


def runs_started_by(machine):
    lines = machine.home.with_suffix(".log").read_text().splitlines()
    return [json.loads(line)["run"] for line in lines if '"message": "Started' in line]


def test_two_workers_with_separate_homes_share_the_work(tmp_path, minio, postgres, redis_url):
    database, shared, partners = postgres.new_database(), "made-by-prepare", minio.new_bucket()
    desk, first, second = (Feedport(tmp_path / name) for name in ("desk", "first", "second"))
    for machine in (desk, first, second):
        machine.use_servers(database, redis_url)
        machine.env |= {"FEEDPORT_BUCKET": f"s3://{shared}", "FEEDPORT_BUCKET_ENDPOINT": minio.url}
        machine.env |= {"FEEDPORT_BUCKET_KEY": minio.key, "FEEDPORT_BUCKET_SECRET": minio.secret}
    desk("prepare")
    desk.apply(definition(connection={"destination": minio.destination(partners)}))
    days = [DAY + timedelta(days=number) for number in range(12)]
    for number, day in enumerate(days):
        content = orders(2, day, first=10 * number)
        minio.client().put_object(Bucket=shared, Key=f"inbox/shop/orders/{day}.csv", Body=content.encode())

    with worker(first), worker(second):
        with redis.from_url(redis_url) as broker:
            wait_for(lambda: broker.info()["blocked_clients"] == 2)
        ask(desk, *(("sales", day) for day in days))
        assert ended_runs(database, 12) == [("delivered", "")] * 12

    assert [len(parse_lines(sent)) for sent in minio.files(partners).values()] == [2] * 12
    assert sum(name.startswith("archive/shop/") for name in minio.files(shared)) == 12
    done = [runs_started_by(machine) for machine in (first, second)]
    assert all(done) and sorted(done[0] + done[1]) == list(range(1, 13))
    assert not any((machine.home / "archive").exists() for machine in (first, second))


def test_a_busy_worker_leaves_the_next_run_to_an_idle_one(tmp_path, postgres, redis_url):
    database, let_go = postgres.new_database(), threading.Event()
    desk, busy, idle = (Feedport(tmp_path / name) for name in ("desk", "busy", "idle"))
    for machine in (desk, busy, idle):
        machine.use_servers(database, redis_url)
        machine.write(orders(1))
        machine.write(orders(1, "2024-06-14", first=2), "orders/next.csv")

    def answer(asked):
        if "20240613" in asked.path:
            let_go.wait()
        return Reply()

    with web_server(answer) as server, worker(busy), ExitStack() as others:
        others.callback(let_go.set)
        desk.apply(definition(connection={"destination": {"kind": "http", "url": server.url}}))
        ask(desk, ("sales", DAY))
        wait_for(lambda: server.asked)
        ask(desk, ("sales", "2024-06-14"))
        others.enter_context(worker(idle))
        assert ended_runs(database, 1) == [("delivered", "")] and runs_started_by(idle) == [2]


def test_a_run_past_its_limits_fails_alone(feedport, postgres, redis_url):
    database = postgres.new_database()
    feedport.use_servers(database, redis_url)
    feedport.write(orders(1500))
    feedport.write(orders(1, "2024-06-14", first=9000), "orders/small.csv")
    monster = {"sql": f"replace(lpad(sku, 1000, 'x'), 'x', '{'y' * 100}')"}
    feedport.apply(definition(document={"fields": SALES["fields"] | {"order_id": monster}}))

    with feedport.start(*WORKER, FEEDPORT_RUN_MEMORY_MB="500"):
        ask(feedport, ("sales", DAY), ("sales", "2024-06-14"))
        monstrous, small = ended_runs(database, 2)
    with feedport.start(*WORKER, FEEDPORT_RUN_SECONDS="0.01"):
        ask(feedport, ("sales", "2024-06-14"))
        slow = ended_runs(database, 3)[-1]

    assert monstrous == ("failed", "The run needed more than 500 MB of memory, and was stopped.")
    assert small == ("delivered", "")
    assert slow == ("failed", "The run took longer than 0.01 seconds, and was stopped.")
