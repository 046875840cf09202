from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring import stages
from feeds.actions.scheduling import deadlines
from feeds.base.errors import Invalid
from feeds.definition.schedule import INSTANT, WEEKDAYS, deadline, latest_start, start_after, start_of_day
from feeds.definition.settings import Schedule
from feeds.engine.window import Window
from feeds.models import Delivery, Feed, Run
from tests.support.days import delivery_of, go_live, supply, utc
from tests.support.shop import DAY, Shop, orders

CHANGES = {"window": "changes", "naming": "d/{time:%Y%m%d%H%M%S}.json", "document": {"changed": "at"}}
ZONES = ["Europe/Athens", "America/Santiago", "Australia/Lord_Howe", "America/Nuuk", "Pacific/Kiritimati"]
CLOCK_CHANGES = ["2025-03-30", "2025-10-26", "2025-04-06", "2025-09-07", "2025-10-05"]
clocks = st.builds("{:02d}:{}".format, st.sampled_from([0, 2, 3, 4, 23]), st.sampled_from(["00", "30"]))
zones = st.sampled_from(ZONES).map(ZoneInfo)
moments = st.builds(
    lambda day, minutes: utc(day) + timedelta(minutes=minutes), st.sampled_from(CLOCK_CHANGES), st.integers(-2000, 2000)
)
schedules = st.builds(
    Schedule,
    run_at=clocks,
    due_at=st.none() | clocks,
    every=st.sampled_from([None, "25m", "7h", "24h"]),
    weekdays=st.lists(st.sampled_from(WEEKDAYS), max_size=3),
)


def scheduled():
    """Each scheduled run after go-live: its day, and when it was made."""
    runs = Run.objects.filter(purpose="scheduled", delivery__due_at__isnull=False).order_by("pk")
    return [(f"{run.date:%d}", f"{run.created_at:%d %H:%M}") for run in runs]


def rate():
    return deadlines.on_time_rates(Feed.objects.all(), "partner", timezone.now())["eram"]


def missing():
    return [owed.date.day for owed in deadlines.missing(Feed.current(), timezone.now())]


@given(schedules, moments, zones)
def test_starts_follow_one_another_on_the_chosen_weekdays(schedule, now, zone):
    before, after = latest_start(schedule, now, zone), start_after(schedule, now, zone)
    assert before <= now < after
    assert (start_after(schedule, before, zone), latest_start(schedule, after - INSTANT, zone)) == (after, before)
    assert WEEKDAYS[after.astimezone(zone).weekday()] in (schedule.weekdays or WEEKDAYS)


@given(schedules, moments.map(datetime.date), zones)
def test_a_day_starts_after_its_end_and_is_due_after_its_start(schedule, day, zone):
    start = start_of_day(schedule, day, zone)
    assert Window.of_day(day, zone).end <= start < deadline(schedule, start, zone) <= start + timedelta(hours=25)


@pytest.mark.parametrize(
    ("sunday", "starts"),
    [(date(2025, 3, 30), ["30 01:30", "31 00:30"]), (date(2025, 10, 26), ["26 00:30", "27 01:30"])],
)
def test_a_start_that_the_clocks_skip_or_repeat_runs_once(shop, clock, sunday, starts):
    saturday = sunday - timedelta(days=1)
    clock.set(f"{saturday} 12:00")
    go_live(shop, clock, timezone="Europe/Athens", run_at="03:30", due_at="04:00", look_back_days=0)
    for day in (saturday, sunday):
        supply(shop, day, 2)
    clock.wait(40 * 60, step=30)
    assert scheduled() == [(f"{saturday:%d}", starts[0]), (f"{sunday:%d}", starts[1])]
    assert delivery_of(shop, saturday).due_at == utc(f"{sunday} 02:00")  # after the start, even where that has moved


def test_days_missed_while_beat_is_dead_show_as_late_and_are_each_delivered_once(shop, clock, sign_in):
    go_live(shop, clock)
    for offset in range(3):
        supply(shop, DAY + timedelta(days=offset), offset + 1)
    clock.set("2024-06-16 06:59")
    assert missing() == [13, 14]
    clock.set("2024-06-16 12:00")
    page = sign_in("staff").get("/").text
    assert "The scheduler" in page and all(f"{day} Jun: Late" in page for day in ("Thu 13", "Fri 14", "Sat 15"))
    assert rate() == deadlines.Rate(3, 0)

    clock.wait(3)
    assert scheduled() == [("13", "16 12:01"), ("14", "16 12:01"), ("15", "16 12:01")]
    assert [delivery_of(shop, DAY + timedelta(days=offset)).delivered_run.records for offset in range(3)] == [1, 2, 3]
    assert (missing(), rate()) == ([], deadlines.Rate(3, 0))
    assert "The scheduler" not in sign_in("staff").get("/").text


def test_a_day_exported_by_hand_while_beat_is_dead_is_on_time_and_not_sent_again(shop, clock):
    go_live(shop, clock)
    supply(shop, DAY, 2)
    clock.set("2024-06-14 06:00")
    shop.export(DAY)
    clock.set("2024-06-14 12:00")
    assert missing() == []
    clock.tick()
    assert (delivery_of(shop, DAY).runs.count(), str(rate())) == (1, "100%")


def test_days_before_go_live_are_never_late(shop, clock):
    go_live(shop, clock)
    assert shop.export(date(2024, 6, 1)).status == "held"
    assert not any(delivery.is_late for delivery in Delivery.objects.all())
    assert str(rate()) == "None due"


def test_the_days_between_chosen_weekdays_go_at_the_next_run(shop, clock):
    go_live(shop, clock, weekdays=["mon", "fri"], on_empty="send", look_back_days=0)
    clock.set("2024-06-13 16:00")
    clock.wait(5 * 24 * 60, step=12 * 60)
    assert scheduled() == [("12", "14 04:00"), ("13", "14 04:00"), *((day, "17 04:00") for day in ("14", "15", "16"))]
    assert str(rate()) == "100%"


def test_a_delay_moves_the_start_and_the_deadline(shop, clock):
    go_live(shop, clock, delay_days=2, due_at="09:00", on_empty="send", look_back_days=0)
    clock.set("2024-06-13 16:00")
    clock.wait(3 * 24 * 60, step=12 * 60)
    assert scheduled() == [("12", "15 04:00"), ("13", "16 04:00")]
    assert delivery_of(shop, DAY).due_at == utc("2024-06-16 08:00")


def test_moving_the_start_into_the_past_makes_nothing_late(shop, clock):
    go_live(shop, clock, run_at="23:00", on_empty="send")
    clock.tick("2024-06-13 22:00")
    clock.set("2024-06-14 15:00")
    shop.define(run_at="05:00", on_empty="send")
    assert missing() == []
    clock.wait(1)
    assert (delivery_of(shop, DAY).status, str(rate())) == ("delivered", "100%")


def test_an_edit_while_beat_is_dead_forgives_nothing(shop, clock):
    go_live(shop, clock)
    clock.set("2024-06-14 12:00")
    shop.define(on_change="correct")
    assert missing() == [13]


def test_a_pause_is_caught_up(shop, clock):
    go_live(shop, clock, on_empty="send")
    stages.pause(COMMAND_LINE, shop.connection)
    clock.tick("2024-06-15 12:00")
    assert (scheduled(), missing()) == ([], [13, 14])
    stages.resume(COMMAND_LINE, shop.connection)
    clock.tick()
    assert [day for day, _ in scheduled()] == ["13", "14"]


def test_changes_run_several_times_a_day_and_missed_starts_become_one(shop, clock):
    go_live(shop, clock, every="6h", run_at="01:00", **CHANGES)
    clock.wait(12 * 60, step=60)
    assert [at for _, at in scheduled()] == ["13 12:00", "13 18:00", "14 00:00"]
    assert str(rate()) == "100%"  # nothing had changed, which is not late

    clock.set("2024-06-15 01:00")
    assert len(missing()) == 1
    shop.write(orders(2, date(2024, 6, 14), 50), "orders/new.csv")
    clock.wait(2)
    last = Delivery.objects.latest("moment")
    assert [at for _, at in scheduled()][3:] == ["15 01:01"]
    assert (last.delivered_run.records, last.due_at, last.is_late) == (2, utc("2024-06-14 09:00"), True)


def test_runs_do_not_pile_up_while_no_worker_takes_them(shop, clock):
    go_live(shop, clock, every="15m", **CHANGES)
    clock.wait(90, step=15, work=False)
    assert Run.objects.filter(status="queued").count() == 1


@pytest.mark.parametrize("wrong", [{"every": "1h"}, {"delay_days": 1, **CHANGES}, {"weekdays": ["someday"]}])
def test_schedules_that_make_no_sense_are_refused(shop, wrong):
    with pytest.raises(Invalid, match=next(iter(wrong))):
        shop.define(**wrong)


def test_an_idle_tick_makes_the_same_queries_for_any_number_of_feeds(home, clock):
    counts = []
    for slug in ("one", "two", "three"):
        go_live(Shop(home, slug), clock)
        clock.wait(1)
        with CaptureQueriesContext(connection) as queries:
            clock.tick(work=False)
            rate()
        counts.append(len(queries))
    assert counts == [counts[0]] * 3


def test_only_a_perfect_record_reads_100():
    assert [str(deadlines.Rate(*pair)) for pair in ((30000, 29999), (3, 2), (4, 4))] == ["99.9%", "66.6%", "100%"]
