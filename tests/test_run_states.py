"""The moves between a run's states."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.deliveries import runs
from feeds.actions.deliveries.backfill import backfill
from feeds.actions.deliveries.states import MOVES, IllegalMove, move
from feeds.actions.running import outcomes
from feeds.actions.running.lease import claim
from feeds.actions.running.work import attempt
from feeds.models import Backfill, RunStatus
from tests.support.shop import DAY, orders


@pytest.fixture
def run(shop):
    shop.define()
    shop.write(orders(3))
    return runs.export(COMMAND_LINE, shop.feed, DAY)


def test_only_a_running_run_can_succeed():
    assert set(MOVES) == set(RunStatus)
    successes = {RunStatus.DELIVERED, RunStatus.VALID, RunStatus.SKIPPED}
    assert [status for status, onward in MOVES.items() if onward & successes] == [RunStatus.RUNNING]


def test_a_move_that_is_not_listed_changes_nothing(run):
    attempt(claim())
    run.refresh_from_db()
    with pytest.raises(IllegalMove, match="from delivered to queued"):
        move(run, RunStatus.QUEUED, "Again.")
    run.refresh_from_db()
    assert (run.status, run.delivery.status) == ("delivered", "delivered")


def test_a_fault_while_recording_a_success_is_recorded_as_a_failure(run, monkeypatch):
    real = outcomes.record_delivered
    monkeypatch.setattr(outcomes, "record_delivered", lambda run: (real(run), 1 / 0))
    attempt(claim())
    run.refresh_from_db()
    assert (run.status, run.side, run.delivery.delivered_run) == ("failed", "feedport", None)


def test_a_worker_keeps_what_others_changed_in_its_run(shop, run):
    lease = claim()
    batch = backfill(COMMAND_LINE, shop.feed, DAY, DAY, Backfill.Which.ALL)
    attempt(lease)
    assert [one.status for one in batch.runs.all()] == ["delivered"]


def test_a_run_makes_few_queries(shop, run):
    shop.go_live()
    runs.export(COMMAND_LINE, shop.feed, DAY)
    with CaptureQueriesContext(connection) as queries:
        attempt(lease := claim())
    assert lease.run.status == "delivered"
    assert len(queries) <= 80
