"""The short fault run, and faults that need real processes."""

import json
import signal
import subprocess
import sys
import urllib.request

import kombu
import psutil
import psycopg
import redis

from portal.celery import _broker
from tests.faults.plan import SHARES
from tests.faults.processes import is_alive
from tests.support.servers import ROOT, free_port, program, redis_server, running, wait_for
from tests.support.shop import DAY, SALES, definition, orders
from tests.upkeep.test_workers import ask, ended_runs

QUICK = {"FEEDPORT_TICK_SECONDS": "0.5", "FEEDPORT_LEASE_SECONDS": "3"}


def fault_run(*arguments):
    for name in ("initdb", "minio", "redis-server"):
        program(name)
    command = [sys.executable, "-m", "tests.faults", *arguments]
    with running(command, signal.SIGINT, cwd=ROOT, stdout=subprocess.PIPE) as process:
        report = json.loads(process.communicate(timeout=900)[0])
    assert process.returncode == bool(report["violations"])
    return report


def test_one_fault_of_each_kind_breaks_no_promise():
    report = fault_run("--faults", len(SHARES), "--days", 2)
    assert report["violations"] == []
    assert report["by kind"] == dict.fromkeys(SHARES, 1)


def test_the_checker_fails_when_the_lease_is_broken():
    report = fault_run("--faults", 1, "--days", 1, "--only", "freeze until re-exported", "--break-lease")
    assert any(violation.startswith("bucket") and "says delivered" in violation for violation in report["violations"])


def test_a_record_that_kills_its_worker_fails_one_run_and_other_feeds_go_on(feedport, postgres, redis_url):
    database, given = postgres.new_database(), definition()
    feedport.use_servers(database, redis_url)
    feedport.env |= QUICK | {"FAULTS_POISON": "Poison"}
    others = {"documents": [SALES | {"where": "name = 'Mug'"}], "naming": "mugs-{date}.json"}
    given["connections"]["eram"]["feeds"]["mugs"] = others
    feedport.write(orders(2) + orders(1, first=3).splitlines()[1].replace("Mug", "Poison") + "\n")
    feedport.apply(given)
    ask(feedport, ("sales", DAY), ("mugs", DAY))

    with feedport.start("celery", "-q", "-A", "tests.faults.worker", "worker", "-c", "1", "--beat"):
        ended = ended_runs(database, 2)

    assert ended == [("failed", "The worker was lost 3 times during this run."), ("delivered", "")]
    assert [record["order_id"] for record in feedport.records()] == ["1", "2"]


def test_a_worker_that_takes_a_message_as_redis_stops_can_take_another(settings, tmp_path):
    with redis_server(tmp_path) as settings.REDIS_URL:
        options = _broker()["broker_transport_options"]
        queue = kombu.Connection(settings.REDIS_URL, transport_options=options).SimpleQueue("upkeep")
        queue.consumer.qos(prefetch_count=1)
        queue.put("tick")
        message = queue.get(timeout=60)
    message.ack()
    assert queue.channel.qos.can_consume()


def test_up_outlives_its_database_and_broker_and_nothing_outlives_up(feedport, postgres, redis_url):
    database, port = postgres.new_database(), free_port()
    feedport.use_servers(database, redis_url)
    feedport.write(orders(2))
    feedport.apply(definition())

    def is_ready():
        return urllib.request.urlopen(f"http://127.0.0.1:{port}/readyz").status == 200

    def heard_from():
        with psycopg.connect(database) as connection:
            return connection.execute("select from feeds_heartbeat").rowcount == 2

    with feedport.start("manage", "up", "--port", port, **QUICK) as up:
        wait_for(lambda: heard_from() and is_ready())
        postgres.restart()
        with redis.Redis.from_url(redis_url) as broker:
            broker.flushall()
        ask(feedport, ("sales", DAY))
        assert ended_runs(database, 1) == [("delivered", "")] and wait_for(is_ready)

        children = psutil.Process(up.pid).children(recursive=True)
        up.kill()
        assert len(children) >= 6 and wait_for(lambda: not any(map(is_alive, children)))
