import json
import logging
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from feeds.actions.scheduling import heartbeats
from feeds.base.logs import JsonLines
from tests.support.servers import free_port
from tests.support.shop import Shop, orders

TOKEN = {"Authorization": f"Bearer {'t' * 32}"}


@pytest.fixture(autouse=True)
def _token(settings):
    settings.METRICS_TOKEN = "t" * 32


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics", headers=TOKEN).text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_readiness_follows_the_heartbeats_and_tells_why_only_to_the_token(home, client):
    heartbeats.note_beat()
    reply = client.get("/readyz")
    assert (reply.status_code, reply.json()) == (503, {"ready": False})
    parts = client.get("/readyz", headers=TOKEN).json()
    assert [part for part, is_ready in parts.items() if not is_ready] == ["ready", "workers"]

    heartbeats.note_worker()
    assert client.get("/readyz").status_code == 200
    with time_machine.travel(timezone.now() + timedelta(minutes=10)):
        assert client.get("/readyz", headers=TOKEN).json()["beat"] is False


def test_ready_names_the_servers_that_are_down(feedport):
    nowhere = f"127.0.0.1:{free_port()}"
    assert feedport("ready", "database", "broker", "storage").count(": ready") == 3

    feedport.use_servers(f"postgres://feedport:hunter2@{nowhere}/x", f"redis://:hunter2@{nowhere}/0")
    said = feedport("ready", status=1)

    assert "database: NOT READY" in said and "broker: NOT READY" in said and "hunter2" not in said


@pytest.mark.parametrize(("kept", "given"), [("t" * 32, ""), ("t" * 32, "Bearer wrong"), ("", "Bearer ")])
def test_metrics_need_the_token(home, client, settings, kept, given):
    settings.METRICS_TOKEN = kept
    assert client.get("/metrics", headers={"Authorization": given}).status_code == 401


def test_metrics_count_records_and_late_days_in_a_fixed_number_of_queries(shop, client):
    def go_live(one):
        one.write(orders(3))
        one.define()
        one.go_live()
        one.export()

    go_live(shop)
    with CaptureQueriesContext(connection) as queries:
        figures = scrape(client)
    count = len(queries)
    feed = ("eram", "shop", "sales")  # by the labels' names
    assert (figures["feedport_records_last_day", *feed], figures["feedport_late_deliveries", *feed]) == (3, 0)

    go_live(Shop(shop.home, "other"))
    with CaptureQueriesContext(connection) as queries:
        scrape(client)
    assert len(queries) == count
    with time_machine.travel(timezone.now() + timedelta(days=3)):
        assert scrape(client)["feedport_late_deliveries", *feed] >= 2


def test_log_lines_name_the_run_and_quote_no_row(shop, caplog):
    shop.write(orders(1).replace(",2,", ",Private,"))
    shop.define()
    caplog.handler.setFormatter(JsonLines())

    with caplog.at_level(logging.INFO, "feeds"):
        run = shop.export()

    lines = [json.loads(line) for line in caplog.text.splitlines()]
    assert {(line["run"], line["feed"]) for line in lines} == {(run.pk, "shop/eram/sales")}
    assert "failed" in lines[-1]["message"] and "Private" in run.message and "Private" not in caplog.text
