"""Small days in warm workers, and a thousand of them due at once."""

import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from statistics import median

import numpy as np

from benchmarks import data
from benchmarks.exports import Shape, define
from benchmarks.measure import NO_TELEMETRY, fresh_feedport, inside, peer, scratch, table
from tests.support.servers import postgres_server, redis_server
from tests.support.shop import DAY

SMALL_DAY_ORDERS = 1200  # about 3,000 rows
CUSTOMERS = 100
WARM_RUNS = 10
QUIET = ["--without-gossip", "--without-mingle", "--without-heartbeat"]


@contextmanager
def with_feeds_due(options, on_servers):
    """A Feedport whose feeds all owe yesterday."""
    with fresh_feedport() as feedport, postgres_server(durable=True) as server, redis_server(feedport.home) as redis:
        if on_servers:
            feedport.use_servers(server.new_database(), redis)
        feedport("migrate")
        chance, yesterday = np.random.default_rng(options.seed), (datetime.now(UTC).date() - DAY).days - 1
        for number in range(options.count(CUSTOMERS)):
            (inbox := feedport.home / f"inbox/shop-{number}").mkdir()
            data.write(iter([data.order_lines(chance, SMALL_DAY_ORDERS, day=yesterday)]), inbox / "orders.csv")
        inside(feedport, "make_live_feeds", options.count(CUSTOMERS))
        yield feedport


def deliver_all(feedport, count):
    """Seconds from the start of beat and two worker processes until the last feed's file is there."""
    worker, start = ["celery", "--quiet", "-A", "portal", "worker", *QUIET], time.perf_counter()
    with (
        feedport.start(*worker, "-Q", "exports", "-c", "2", C_FORCE_ROOT="true"),
        feedport.start(*worker, "-Q", "upkeep", "-n", "upkeep", "-P", "solo", C_FORCE_ROOT="true"),
        feedport.start("celery", "--quiet", "-A", "portal", "beat"),
    ):
        while len(list(feedport.home.glob("outbox/*/out/*/*/*.gz"))) < count:
            assert time.perf_counter() - start < 900, "The feeds were not all delivered."
            time.sleep(1)
        return time.perf_counter() - start


def warm(options):
    source = data.file_of(data.order_lines, SMALL_DAY_ORDERS, options.seed)
    with fresh_feedport() as feedport, scratch() as output:
        define(feedport, Shape(), source)
        ours = median(inside(feedport, "warm_runs", "shop/to/day", str(DAY), WARM_RUNS + 1)[1:])
        dlt = peer("with_dlt.py", source, output, str(WARM_RUNS + 1))
        printed = subprocess.check_output(dlt, env=NO_TELEMETRY | {"RUNTIME__LOG_LEVEL": "ERROR"})
        theirs = median(map(float, printed.split()[1:]))
    header = ["Feedport, ms", "dlt, ms", "Ratio"]
    table("A 3,000-row day in a warm process", header, [[round(ours * 1000), round(theirs * 1000), ours / theirs]])
