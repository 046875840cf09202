"""What has gone wrong for the users of other tools. Those about one destination or the schedule are tested with it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from feeds import tasks
from feeds.actions.actor import COMMAND_LINE
from feeds.actions.deliveries import runs
from feeds.actions.running.lease import claim
from feeds.actions.running.work import attempt
from feeds.destinations.folder import LocalFolder
from feeds.models import Run
from tests.support.databases import empty_database
from tests.support.shop import DAY, definition, orders, parse_lines
from tests.support.web import file_server, web_server

COLUMNS = {"order": "text", "at": "datetime", "sku": "text", "name": "text", "quantity": "integer"}
SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}, "revenue": {"type": "number"}}}


@pytest.fixture
def database(request):
    with empty_database("postgresql", request) as database:
        yield database


def define_over(shop, source, **overrides):
    shop.apply(definition(**overrides) | {"sources": {"orders": source}})


def at_once(function):
    """What two threads return that call it at the same moment."""
    start = threading.Barrier(2)

    def call(_):
        try:
            start.wait()
            with COMMAND_LINE.scope():
                return function()
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(call, range(2)))


def test_every_re_export_under_the_same_names_leaves_the_whole_day(shop, minio):
    bucket = minio.new_bucket()
    shop.define(connection={"destination": minio.destination(bucket)}, part_size="1kb")
    shop.write(orders(20))
    shop.go_live()
    for _ in range(4):
        assert shop.export().status == "delivered"
        files = minio.files(bucket)
        assert [name[-15:] for name in files] == ["part_00.json.gz", "part_01.json.gz", "part_02.json.gz"]
        assert [int(one["order_id"]) for data in files.values() for one in parse_lines(data)] == list(range(1, 21))


def test_a_source_that_breaks_at_row_60_000_publishes_nothing(shop, minio, database):
    bucket = minio.new_bucket()
    database.create("fuse", {"at_row": "integer"}, [(0,)])
    database.execute(f"""
        create view sales as select n::text as "order", timestamp '{DAY} 10:00' as at, 'A' as sku, 'Mug' as name,
               sign(abs(1000000 / (n - (select at_row from fuse))))::int as quantity, 1.25 as price
        from generate_series(1, 100000) n""")
    define_over(shop, database.source("sales"), connection={"destination": minio.destination(bucket)}, part_size="3MB")
    first, before = shop.export(), minio.files(bucket)
    assert (first.records, len(before)) == (100_000, 5)

    database.execute("update fuse set at_row = 60000")
    run = shop.export()

    assert (run.status, run.side) == ("failed", "source") and "division by zero" in run.message
    assert minio.files(bucket) == before and "Uploads" not in minio.client().list_multipart_uploads(Bucket=bucket)
    assert run.delivery.delivered_run == first and not run.results.exists()


def test_a_double_click_and_a_repeated_message_make_one_submission(shop):
    with web_server(file_server({})) as partner:
        shop.define(connection={"destination": {"kind": "http", "url": partner.url}})
        shop.write(orders(3))
        first = shop.export()
        assert first.status == "delivered", first.message
        partner.asked.clear()

        [run, same] = at_once(lambda: runs.re_export(COMMAND_LINE, Run.objects.get(pk=first.pk).delivery))
        at_once(tasks.work)

    run.refresh_from_db()
    assert (run, run.status, run.attempts) == (same, "delivered", 1)
    assert [asked.method for asked in partner.asked].count("PUT") == 1


def test_a_worker_that_dies_between_two_parts_is_lost_within_a_minute(shop, monkeypatch):
    """The fault run does this with real kills."""
    shop.define(part_size="1kb")
    shop.write(orders(12))
    run, put = runs.export(COMMAND_LINE, shop.feed, DAY), LocalFolder.put

    def put_one_and_die(store, file):
        if "part_01" in file.name:
            raise SystemExit
        put(store, file)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(LocalFolder, "put", put_one_and_die)
        attempt(claim(run.pk))
    assert (len(shop.files()), Run.objects.get().status) == (1, "running")

    with time_machine.travel(timezone.now() + timedelta(seconds=40)):  # and a tick comes every 20
        tasks.tick()
        assert run.events.last().text == "The worker was lost. Queued again."
        tasks.work()
    assert (Run.objects.get().status, len(shop.files()), len(shop.records())) == ("delivered", 2, 12)


@pytest.mark.parametrize("markers", [[], ["NaN", "Infinity", "-Infinity"]])
def test_nan_and_infinities_are_named_rejects_or_no_value(shop, database, markers):
    prices = [1.25, float("nan"), float("inf"), float("-inf")]
    rows = [(str(number), f"{DAY} 10:00", "A", "Mug", 1, price) for number, price in enumerate(prices)]
    database.create("sales", COLUMNS | {"price": "double precision"}, rows)
    document = {"fields": {"order_id": "order", "revenue": "price"}, "schema": SCHEMA}
    define_over(shop, database.source("sales", empty=markers), document=document, allow_rejects="75%")

    run = shop.export()

    assert [str(record.get("revenue")) for record in shop.records()] == ["1.25", *["None"] * len(markers)]
    problems = [problem for finding in run.results.get().findings for problem in finding.samples]
    assert [(problem.field, problem.column) for problem in problems] == [("revenue", "price")] * (3 - len(markers))
