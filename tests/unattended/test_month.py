"""Thirty days with nobody watching, but for one click."""

from datetime import date, timedelta

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.alerts.choices import add_channel
from feeds.actions.scheduling.deadlines import Rate, on_time_rates
from feeds.models import AlertKind, Delivery, Feed, Message, Run
from tests.support.days import delivery_of, go_live, supply, utc
from tests.support.shop import Shop, parse_lines

DAYS = [date(2024, 10, 10) + timedelta(days=offset) for offset in range(30)]  # London's clocks go back on 27 October
EMPTY, CHANGED, BLOCKED = date(2024, 10, 14), date(2024, 10, 17), date(2024, 10, 30)
OUTAGE = [date(2024, 10, 21), date(2024, 10, 22)]
ODD = date(2024, 11, 8)


def start_of(day):
    """05:00 in London, on the day after."""
    return utc(f"{day + timedelta(days=1)} {'04:00' if day < date(2024, 10, 26) else '05:00'}")


def test_thirty_days_with_a_clock_change_an_outage_and_late_rows(home, clock, mailbox, hook, sign_in):
    clock.set("2024-10-10 12:00")
    careful, hasty = Shop(home, "careful"), Shop(home, "hasty")
    go_live(careful, clock, look_back_days=3)
    go_live(hasty, clock, look_back_days=3, on_change="correct")
    staff, viewer = sign_in("staff"), sign_in("viewer", hasty.customer)
    viewer.post("/alerts/choices/", {"alert_kinds": ["late", "recovered"]})
    add_channel(COMMAND_LINE, None, "Pager", "webhook", hook.url, AlertKind.values)

    for day in DAYS:
        start = start_of(day)
        supply(careful, day, 0 if day == EMPTY else 5 if day == ODD else 40)
        supply(hasty, day, 40)
        if day == OUTAGE[0]:
            continue  # nothing at all is running
        if day == OUTAGE[1]:
            mailbox.is_down, hook.status = True, 503  # they come back after Feedport does
            clock.settle(start + timedelta(hours=4))
            mailbox.is_down, hook.status = False, 200
            clock.settle(start + timedelta(hours=5))
            continue
        blocks = [shop.outbox / f"out/eram/sales/{day:%Y%m%d}" for shop in (careful, hasty) if day == BLOCKED]
        for block in blocks:
            block.touch()  # a file where the day's folder must go
        clock.tick(start - timedelta(minutes=1))
        assert not Delivery.objects.filter(date=day)
        clock.tick(start)
        clock.wait(2)
        if day == EMPTY:
            supply(careful, day, 40)
            clock.settle(start + timedelta(hours=1))
        if day == CHANGED:
            supply(careful, day, 5, first=41)
            supply(hasty, day, 5, first=41)
            clock.tick(start + timedelta(hours=12))
            clock.wait(3)
            staff.post(f"/deliveries/{delivery_of(careful, day).pk}/re-export/", {"sure": ""})
            clock.tick()
        if blocks:
            clock.wait(8)
            for block in blocks:
                block.unlink()
            clock.settle(start + timedelta(minutes=20))

    for shop in (careful, hasty):
        sizes = dict.fromkeys(DAYS, 40) | {date(2024, 10, 9): 3, CHANGED: 45} | ({ODD: 5} if shop is careful else {})
        sent = {name: parse_lines(data) for name, data in shop.files().items()}
        assert {name: len(records) for name, records in sent.items()} == {
            f"eram/sales/{day:%Y%m%d}/part_00.json.gz": size for day, size in sizes.items()
        }
        assert len({record["order_id"] for record in shop.records()}) == sum(sizes.values())
        made = Run.objects.filter(customer=shop.customer, date__in=DAYS, status="delivered").order_by("date")
        assert [run.date for run in made] == sorted([*DAYS, CHANGED])
        assert [day for day in DAYS if delivery_of(shop, day).is_late] == OUTAGE
        assert all(delivery_of(shop, day).due_at == start_of(day) + timedelta(hours=3) for day in DAYS)
    assert on_time_rates(Feed.objects.all(), "partner", start_of(DAYS[-1]) + timedelta(hours=4))["eram"] == Rate(60, 56)

    expected = [
        "Held: careful/eram/sales 2024-10-14",
        "Recovered: careful/eram/sales 2024-10-14",
        "Changed: careful/eram/sales 2024-10-17",
        "Late: 4 deliveries",
        "Recovered: 4 deliveries",
        "Failed: 2 deliveries",
        "Recovered: 2 deliveries",
        "Unusual: careful/eram/sales 2024-11-08",
    ]
    assert mailbox.subjects(staff.user.email) == expected
    assert [message["subject"] for message in hook.taken] == expected
    assert mailbox.subjects(viewer.user.email) == ["Late: 2 deliveries", "Recovered: 2 deliveries"]
    assert not any("careful" in mail.get_content() for mail in mailbox.mails if mail["To"] == viewer.user.email)
    assert "5 more orders than were delivered" in hook.taken[2]["text"]
    assert not Message.objects.filter(sent_at=None)
