"""Who gets a worker and a source next. A claim that is not attempted stands for a worker that is busy."""

from datetime import date, timedelta

import pytest

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.deliveries import runs
from feeds.actions.deliveries.backfill import backfill
from feeds.actions.running import generation
from feeds.actions.running.lease import claim, ready_runs
from feeds.actions.running.work import attempt
from feeds.actions.scheduling import chores, heartbeats
from feeds.models import Backfill
from tests.support.days import delivery_of, go_live, supply
from tests.support.shop import DAY, Shop


@pytest.fixture
def slots(monkeypatch, clock):
    def slots(count):
        monkeypatch.setattr(heartbeats, "this_worker", heartbeats.Worker("exports@test", count))
        heartbeats.note_worker()

    return slots


def backfill_may(shop):
    backfill(COMMAND_LINE, shop.feed, date(2024, 5, 1), date(2024, 5, 6), Backfill.Which.MISSING)


def claims():
    return list(iter(claim, None))


def test_a_backfill_leaves_a_worker_free_for_another_customers_deadline(shop, clock, slots):
    other = Shop(shop.home, "other")
    go_live(shop, clock, run_at="23:00")
    go_live(other, clock)
    supply(other, DAY, 2)
    clock.tick("2024-06-14 03:59:50")
    slots(3)
    backfill_may(shop)
    assert len(claims()) == 2

    clock.tick("2024-06-14 04:00")
    assert delivery_of(other, DAY).status == "delivered"
    assert shop.feed.runs.filter(purpose="backfill", status="queued").count() == 4


def test_a_lone_worker_still_does_backfills(shop, clock, slots):
    go_live(shop, clock)
    slots(1)
    backfill_may(shop)
    clock.tick()
    assert [run.status for run in shop.feed.runs.filter(purpose="backfill")] == ["skipped"] * 6


def test_days_that_can_still_be_on_time_go_before_those_that_are_late(shop, clock):
    go_live(shop, clock)
    backfill_may(shop)
    clock.tick("2024-06-16 04:00", work=False)
    assert [lease.run.date.day for lease in claims()] == [15, 13, 14]


def test_what_people_ask_for_goes_first_until_a_deadline_is_near(shop, clock):
    go_live(shop, clock)
    clock.tick("2024-06-14 04:00", work=False)
    runs.export(COMMAND_LINE, shop.feed, date(2024, 6, 1))
    assert [run.date.day for run in ready_runs()] == [1, 13]
    clock.set("2024-06-14 06:30")
    assert [run.date.day for run in ready_runs()] == [13, 1]


def test_a_source_has_no_more_readers_than_its_cap_and_blocks_no_other(shop, clock):
    other = Shop(shop.home, "other")
    go_live(shop, clock, source={"max_runs": 2})
    go_live(other, clock)
    for one in (shop, shop, shop, other):
        runs.export(COMMAND_LINE, one.feed, date(2024, 5, one.feed.runs.count()))
    taken = claims()
    assert [lease.run.customer.slug for lease in taken] == ["shop", "shop", "other"]
    attempt(taken[0])
    assert [lease.run.customer.slug for lease in claims()] == ["shop"]


def test_a_backfill_leaves_a_place_at_its_source(shop, clock):
    go_live(shop, clock, source={"max_runs": 2})
    backfill_may(shop)
    assert len(claims()) == 1
    runs.export(COMMAND_LINE, shop.feed, date(2024, 6, 1))
    assert len(claims()) == 1


def test_a_look_for_late_data_counts_as_a_reader(shop, clock, monkeypatch):
    def rehearse_while_a_run_waits(*given):
        runs.export(COMMAND_LINE, shop.feed, date(2024, 6, 1))
        taken.append(claims())
        return rehearse(*given)

    go_live(shop, clock, source={"max_runs": 1})
    taken, rehearse = [], generation.rehearse
    monkeypatch.setattr(generation, "rehearse", rehearse_while_a_run_waits)
    clock.tick("2024-06-14 00:00")
    assert (taken, delivery_of(shop, date(2024, 6, 1)).status) == ([[]], "held")


def test_silence_names_the_part_that_has_stopped(clock):
    def silent():
        return [silence.part for silence in heartbeats.silent()]

    assert silent() == ["beat", "workers"]
    clock.tick()
    assert silent() == []
    clock.wait(4, work=False)
    assert silent() == ["workers"]


done = []


def twice_over():
    done.append("batch")
    return len(done) % 2 == 1


def broken():
    raise RuntimeError


@pytest.mark.parametrize("queue", ["upkeep", "exports"])
def test_a_chore_goes_on_until_it_is_done_then_waits_and_a_broken_one_stops_nothing(clock, monkeypatch, queue):
    def chore(function):
        return chores.Chore(function.__name__, timedelta(hours=1), queue)

    done.clear()
    monkeypatch.setattr(chores, "resolve_name", globals().get)
    monkeypatch.setattr(chores, "CHORES", [chore(broken), chore(twice_over)])
    clock.tick(work=False)
    assert len(done) == (2 if queue == "upkeep" else 0)
    clock.wait(60, step=30)
    assert len(done) == (4 if queue == "upkeep" else 2)
