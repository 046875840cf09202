from datetime import timedelta

import pytest

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.deliveries import runs
from feeds.models import Alert
from tests.support.days import delivery_of, go_live, supply
from tests.support.shop import DAY, SALES


def day_after(shop, clock, thursdays, count, **definition):
    """Deliver earlier Thursdays and a much busier Wednesday, and let the schedule take Thursday 13 June."""
    go_live(shop, clock, look_back_days=0, **definition)
    earlier = {DAY - timedelta(weeks=weeks): size for weeks, size in enumerate(thursdays, 1)}
    for day, size in (earlier | {DAY - timedelta(days=8): 900}).items():
        supply(shop, day, size)
        shop.export(day, backfill=True)
    supply(shop, DAY, count)
    clock.tick("2024-06-14 04:00")
    clock.tick()
    return delivery_of(shop, DAY)


@pytest.mark.parametrize(
    ("thursdays", "count", "oddity"),
    [
        ([100, 110, 90, 100], 20, "20 orders, where a Thursday usually has about 100."),
        ([100, 110, 90, 100], 400, "400 orders, where a Thursday usually has about 100."),
        ([100, 110, 90, 100], 60, ""),
        ([100, 800, 90, 100], 95, ""),  # one sale in the history moves nothing
        ([100, 110, 90], 5, ""),  # too little history
        ([8, 9, 7, 8], 2, ""),  # a small shop's ordinary swing
    ],
)
def test_a_day_is_compared_with_the_same_weekday(shop, clock, thursdays, count, oddity):
    delivery = day_after(shop, clock, thursdays, count)
    assert (delivery.status, delivery.oddity) == ("delivered", oddity)
    assert [alert.cause.endswith(oddity) for alert in Alert.objects.filter(kind="odd")] == [True] * bool(oddity)


def test_a_feed_can_ignore_volumes(shop, clock):
    assert not day_after(shop, clock, [100] * 4, 5, on_odd_volume="ignore").oddity


def test_an_odd_day_can_be_held_and_released(shop, clock):
    delivery = day_after(shop, clock, [100] * 4, 5, on_odd_volume="hold")
    assert (delivery.status, delivery.latest_run.message[:8]) == ("held", "5 orders")
    assert not any("20240613" in name for name in shop.files())
    runs.release(COMMAND_LINE, delivery.latest_run)
    clock.wait(2)
    assert [alert.kind for alert in delivery.alerts.all()] == ["held", "recovered"]


def test_an_odd_day_that_is_held_goes_by_itself_once_it_is_complete(shop, clock):
    day_after(shop, clock, [100] * 4, 5, on_odd_volume="hold")
    supply(shop, DAY, 90, first=6)
    clock.wait(15, step=15)
    delivery = delivery_of(shop, DAY)
    assert (delivery.delivered_run.records, delivery.oddity) == (95, "")


@pytest.mark.parametrize(("days", "is_flagged"), [(4, True), (2, False)])
def test_a_field_that_is_suddenly_empty_is_flagged(shop, clock, days, is_flagged):
    shop.define(document={"fields": SALES["fields"] | {"referrer": {"sql": "nullif(name, 'None')"}}})
    for back in range(1, days + 1):
        supply(shop, DAY - timedelta(days=back + 1), 20)
        assert not shop.export(DAY - timedelta(days=back + 1)).oddity
    path = supply(shop, DAY - timedelta(days=1), 20)
    path.write_text(path.read_text().replace("Mug", "None"))
    run = shop.export(DAY - timedelta(days=1))
    expected = "referrer is empty in every order, though it usually has values." if is_flagged else ""
    assert (run.status, run.oddity) == ("delivered", expected)
