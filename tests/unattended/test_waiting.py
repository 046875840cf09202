"""A path with no date in it, whose file for the day has not come."""

import os
from datetime import UTC, datetime

import pytest

from tests.support.days import delivery_of, go_live, supply
from tests.support.shop import DAY, HEADER


@pytest.fixture
def waiting(shop, clock):
    go_live(shop, clock, on_empty="send", due_at="09:00")
    for path in shop.inbox.glob("orders/*"):
        os.utime(path, (datetime(2024, 6, 13, 2, tzinfo=UTC).timestamp(),) * 2)
    clock.tick("2024-06-14 04:00")
    run = delivery_of(shop, DAY).runs.get()
    assert run.status != "delivered"
    assert "has come since it ended" in run.message
    return run


@pytest.mark.parametrize("count", [4, 0])
def test_the_day_goes_once_its_file_has_come(shop, clock, waiting, count):
    supply(shop, DAY, count) if count else shop.write(HEADER, "orders/closed.csv")
    clock.tick("2024-06-14 05:00")
    waiting.refresh_from_db()
    assert (waiting.status, waiting.records) == ("delivered", count)


def test_at_its_deadline_it_fails_and_is_no_empty_day(shop, clock, waiting):
    clock.tick("2024-06-14 09:01")
    clock.tick("2024-06-14 11:00")
    assert [(run.status, run.message) for run in waiting.delivery.runs.all()] == [("failed", waiting.message)]
    supply(shop, DAY, 4)
    clock.settle("2024-06-14 13:00")
    assert delivery_of(shop, DAY).delivered_run.records == 4
