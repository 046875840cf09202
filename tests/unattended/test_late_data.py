from datetime import date, timedelta

import pytest
from django.utils import timezone

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring import stages
from feeds.actions.deliveries import runs
from feeds.actions.deliveries.resending import revert
from feeds.actions.running import generation
from feeds.models import Alert, Delivery, Run
from tests.support.days import delivery_of, go_live, supply, utc
from tests.support.shop import DAY, HEADER, SALES, parse_lines

FILE = "eram/sales/20240613/part_00.json.gz"


def deliver(shop, clock, count=100, **definition):
    go_live(shop, clock, **definition)
    path = supply(shop, DAY, count)
    clock.tick("2024-06-14 04:00")
    return path


def look(shop, clock):
    clock.tick(delivery_of(shop, DAY).look_at)
    return delivery_of(shop, DAY)


def sent(shop):
    return parse_lines(shop.files()[FILE])


def alerts():
    return list(Alert.objects.filter(delivery__date=DAY).values_list("kind", "cause"))


def test_late_rows_are_flagged_and_a_re_export_has_them_all(shop, clock):
    deliver(shop, clock)
    supply(shop, DAY, 5, first=101)
    archive, run_count = sorted(shop.home.glob("archive/**/*")), Run.objects.count()

    assert look(shop, clock).change == "5 more orders than were delivered."
    assert (sorted(shop.home.glob("archive/**/*")), Run.objects.count()) == (archive, run_count)
    assert not list(shop.home.glob("scratch/*"))
    assert len(sent(shop)) == 100

    supply(shop, DAY, 1, first=106)
    assert look(shop, clock).change == "6 more orders than were delivered."
    assert alerts() == [("changed", "This day has changed: 5 more orders than were delivered.")]

    runs.re_export(COMMAND_LINE, delivery_of(shop, DAY))
    clock.tick()
    assert (len(sent(shop)), delivery_of(shop, DAY).change) == (106, "")


def test_a_feed_can_correct_itself(shop, clock):
    deliver(shop, clock, on_change="correct")
    supply(shop, DAY, 5, first=101)
    delivery = look(shop, clock)
    assert (len(sent(shop)), delivery.change, delivery.is_late, alerts()) == (105, "", False, [])
    assert look(shop, clock).runs.count() == 2


@pytest.mark.parametrize(
    ("edit", "change"),
    [
        (lambda text: text.replace("1.25", "1.20", 1), "100 orders as before, but with other values."),
        (lambda text: "".join(text.splitlines(True)[:-1]), "1 fewer order than were delivered."),
        (lambda text: HEADER + "".join(reversed(text.splitlines(True)[1:])), ""),
        (lambda text: HEADER, ""),  # the source has moved on, and no longer holds the day
    ],
)
def test_what_counts_as_a_change(shop, clock, edit, change):
    path = deliver(shop, clock)
    path.write_text(edit(path.read_text()))
    assert look(shop, clock).change == change


@pytest.mark.parametrize(
    ("edit", "change"),
    [
        (lambda text: "".join(text.splitlines(True)[:11]), "90 fewer orders than were delivered."),
        (lambda text: text + f"7,{DAY} 11:00:00,A,Mug,two,1\n", "1 more order would be rejected."),
    ],
)
def test_a_correction_that_would_fail_or_be_held_is_left_to_a_person(shop, clock, edit, change):
    path = deliver(shop, clock, on_change="correct")
    path.write_text(edit(path.read_text()))
    delivery = look(shop, clock)
    assert (delivery.change, delivery.status, delivery.runs.count()) == (change, "delivered", 1)


def test_a_day_that_was_reverted_does_not_correct_itself_again(shop, clock):
    deliver(shop, clock, on_change="correct")
    original = delivery_of(shop, DAY).delivered_run
    supply(shop, DAY, 5, first=101)
    look(shop, clock)
    revert(COMMAND_LINE, original)
    clock.tick()
    assert (look(shop, clock).change, len(sent(shop))) == ("5 more orders than were delivered.", 100)


def test_a_change_that_is_undone_is_forgotten(shop, clock):
    deliver(shop, clock)
    late = supply(shop, DAY, 5, first=101)
    assert look(shop, clock).change
    late.unlink()
    assert not look(shop, clock).change


def test_editing_the_mapping_changes_no_delivered_day(shop, clock):
    deliver(shop, clock)
    shop.define(document={"fields": SALES["fields"] | {"order_id": {"sql": "'web-' || \"order\""}}})
    clock.tick()
    assert shop.feed.version.number == 2
    delivery = look(shop, clock)
    assert (delivery.change, delivery.looked_at) == ("", timezone.now())


def test_looks_thin_out_and_end_after_35_days(shop, clock):
    deliver(shop, clock, count=3)
    shop.connection.feeds.update(next_start=utc("2030-01-01"))
    ages = []
    while delivery_of(shop, DAY).look_at:
        ages.append((look(shop, clock).looked_at - utc("2024-06-14 04:00")) / timedelta(days=1))
    assert ages == [0.5, 1, 2, 4, 8, 15, 22, 29, 35]


def test_what_is_not_looked_at(shop, clock):
    deliver(shop, clock)
    supply(shop, "2023-01-05", 3)
    assert not shop.export(date(2023, 1, 5), backfill=True).delivery.look_at
    stages.pause(COMMAND_LINE, shop.connection)
    assert not look(shop, clock).looked_at
    shop.define(look_back_days=0)
    stages.resume(COMMAND_LINE, shop.connection)
    clock.wait(1)
    assert not Delivery.objects.filter(date=DAY).exclude(looked_at=None, look_at=None)


def test_a_look_that_crashes_holds_up_nothing(shop, clock, monkeypatch, caplog):
    deliver(shop, clock)
    monkeypatch.setattr(generation, "rehearse", lambda *_: 1 / 0)
    delivery = look(shop, clock)
    assert "ZeroDivisionError" in caplog.text
    assert (delivery.status, delivery.looking_until) == ("delivered", None)
    assert delivery.look_at > timezone.now()


def test_a_day_held_as_empty_goes_when_its_rows_arrive(shop, clock):
    deliver(shop, clock, count=0)
    clock.wait(60, step=15)
    assert [run.status for run in delivery_of(shop, DAY).runs.all()] == ["held"]
    supply(shop, DAY, 4)
    clock.wait(15, step=15)
    clock.tick()
    assert (len(sent(shop)), delivery_of(shop, DAY).is_late) == (4, False)
    assert [kind for kind, _ in alerts()] == ["held", "recovered"]


def test_a_day_that_failed_on_a_bad_row_goes_when_the_row_is_mended(shop, clock):
    go_live(shop, clock)
    path = supply(shop, DAY, 4)
    good = path.read_text()
    path.write_text(good.replace(",2,", ",two,", 1))
    clock.tick("2024-06-14 04:00")
    assert [run.status for run in look(shop, clock).runs.all()] == ["failed"]
    path.write_text(good)
    assert (look(shop, clock).status, len(sent(shop))) == ("delivered", 4)


def test_a_file_that_comes_after_the_deadline_is_still_delivered(shop, clock):
    go_live(shop, clock)
    next(shop.inbox.glob("orders/*")).unlink()
    clock.tick("2024-06-14 04:00")
    clock.tick("2024-06-14 07:00")
    assert look(shop, clock).status == "failed"
    supply(shop, DAY, 4)
    delivery = look(shop, clock)
    assert (delivery.status, delivery.is_late, delivery.is_overdue) == ("delivered", True, False)


def test_an_order_stored_after_midnight_goes_once_under_its_own_day(shop, clock):
    """Backfills and live runs cut days by the same rule."""
    clock.set("2024-06-14 12:00")
    shop.define()
    supply(shop, DAY, 1)
    shop.go_live()
    shop.write(f"{HEADER}77,2024-06-13 23:58:00,A,Mug,1,1\n78,2024-06-14 00:03:00,A,Mug,1,1\n", "orders/20240614.csv")
    shop.export(DAY, backfill=True)
    clock.tick("2024-06-15 04:00")
    places = [name for name, data in shop.files().items() for one in parse_lines(data) if one["order_id"] == "77"]
    assert places == [FILE]
    assert len(shop.records()) == 3
