"""What staff and customers see, and what their buttons do."""

import csv
import io
import re
from datetime import timedelta

import pytest
import time_machine
from django.db import connection as database
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from feeds.actions.running.work import work
from feeds.actions.scheduling.tick import tick
from feeds.models import Backfill, Run, Source
from tests.support.shop import DAY, HEADER, Shop, orders

NEXT = DAY + timedelta(days=1)
BAD_ROW = f"99,{NEXT} 10:00,A,Mug,=1+1<b>,1\n"


@pytest.fixture
def clock():
    with time_machine.travel("2024-06-14 11:00:00+00:00") as clock:
        yield clock


def with_failed_day(shop, clock):
    shop.define()
    shop.write(orders(4))
    shop.write(orders(2, NEXT, first=50) + BAD_ROW, "orders/next.csv")
    clock.move_to("2024-06-14 11:00:00+00:00")
    shop.go_live()
    clock.move_to("2024-06-15 04:30:00+00:00")
    tick(), work()
    shop.write(orders(2, NEXT, first=50), "orders/next.csv")
    return shop.feed.deliveries.get(date=NEXT)


def cells(reply):
    return re.findall(r'class="cell [^>]*href="([^"]*)" title="([^"]*)"', reply.text)


def test_the_home_page_puts_trouble_first_and_each_cell_opens_its_run(shop, clock, sign_in):
    failed = with_failed_day(shop, clock)
    reply = sign_in("staff").get("/")
    assert reply.text.index("Needs attention") < reply.text.index("Feeds by day")
    assert "=1+1&lt;b&gt;" in reply.text
    assert cells(reply)[1] == (reverse("run", args=[failed.latest_run_id]), "Fri 14 Jun: Failed")
    assert cells(reply)[0][1] == "Thu 13 Jun: Delivered, 4 records"


def test_filters_live_in_the_url_and_bound_the_bulk_re_export(shop, clock, sign_in):
    other = Shop(shop.home, "other")
    deliveries = [with_failed_day(one, clock) for one in (shop, other)]
    staff = sign_in("staff")
    shown = {query: len(cells(staff.get(f"/?{query}"))) for query in ("", "q=other", "status=held", "until=x&page=9")}
    assert shown == {"": 4, "q=other": 2, "status=held": 0, "until=x&page=9": 4}

    staff.post(reverse("re_export_failed") + "?q=other")
    work()
    assert [one.feed.deliveries.get(date=NEXT).status for one in deliveries] == ["failed", "delivered"]


def test_days_show_as_late_while_beat_is_dead(shop, clock, sign_in):
    with_failed_day(shop, clock)
    clock.shift(timedelta(days=2, hours=3))
    reply = sign_in("viewer", shop.customer).get("/", follow=True)
    assert [title for _, title in cells(reply)][-2:] == ["Sat 15 Jun: Late", "Sun 16 Jun: Late"]
    assert "3 deliveries need attention" in reply.text


def test_a_viewer_learns_what_happened_in_plain_words_and_no_data(shop, clock, sign_in):
    failed = with_failed_day(shop, clock)
    viewer = sign_in("viewer", shop.customer)
    for url in ("/", reverse("receipt", args=[failed.pk])):
        text = viewer.get(url, follow=True).text
        assert "some of it was not valid" in text and "=1+1" not in text and "Re-export" not in text

    delivered = shop.feed.deliveries.get(date=DAY)
    receipt = viewer.get(reverse("receipt", args=[delivered.pk])).text
    assert "15 Jun 2024, 05:30 BST" in receipt and delivered.delivered_run.results.get().files.get().sha256 in receipt
    history = viewer.get(reverse("download_history", args=[shop.customer.pk])).getvalue().decode("utf-8-sig")
    rows = [(row["date"], row["status"], row["records"]) for row in csv.DictReader(io.StringIO(history))]
    assert rows == [("2024-06-14", "Failed", ""), ("2024-06-13", "Delivered", "4")]


def test_an_operator_takes_the_rejects_and_mends_the_day_in_one_click(shop, clock, sign_in):
    failed = with_failed_day(shop, clock)
    operator = sign_in("operator", shop.customer)
    rejects = operator.get(reverse("download_rejects", args=[failed.latest_run.results.get().pk])).getvalue()
    assert [row["value"] for row in csv.DictReader(io.StringIO(rejects.decode("utf-8-sig")))] == ["'=1+1<b>"]

    for _ in range(2):
        operator.post(reverse("re_export", args=[failed.pk]))
    work()
    failed.refresh_from_db()
    assert (failed.status, failed.runs.count()) == ("delivered", 2)
    file = failed.latest_run.results.get().files.get()
    assert operator.get(reverse("download_file", args=[file.pk])).getvalue() == shop.files()[file.name]
    assert "&quot;order_id&quot;:&quot;51&quot;" in operator.get(reverse("preview_file", args=[file.pk])).text


def test_a_delivered_day_first_shows_what_would_change(shop, clock, sign_in):
    with_failed_day(shop, clock)
    delivery, staff, before = shop.feed.deliveries.get(date=DAY), sign_in("staff"), shop.files()
    shop.write(orders(5, first=2).replace("A3,Mug,2", "A3,Mug,3"))

    preview = staff.post(reverse("re_export", args=[delivery.pk])).url
    work()
    text = staff.get(preview).text
    assert re.findall(r"<p>([\w ]+)<strong>(\d+)", text) == [
        ("New", "2"),
        ("Changed", "1"),
        ("Gone", "1"),
        ("The same", "2"),
    ]
    assert "<code>products[].revenue</code> in 1" in text and shop.files() == before

    staff.post(reverse("re_export", args=[delivery.pk]), {"sure": ""})
    work()
    assert len(shop.records()) == 5


def test_a_backfill_waits_behind_what_is_due_and_reports_empty_days_together(shop, clock, sign_in):
    with_failed_day(shop, clock)
    shop.write(orders(1, DAY - timedelta(days=2), first=70), "orders/old.csv")
    shop.write(orders(2, NEXT + timedelta(days=1), first=80), "orders/new.csv")
    staff = sign_in("staff")
    form = {"first": DAY - timedelta(days=3), "last": NEXT, "which": "missing"}
    summary = staff.post(reverse("new_backfill", args=[shop.feed.pk]), form).url
    clock.shift(timedelta(days=1))
    tick(), work()

    assert Run.objects.order_by("started_at").filter(backfill=None).last().started_at < min(
        run.started_at for run in Backfill.objects.get().runs.all()
    )
    assert re.findall(r"(Skipped|Delivered)</span> (\d days)", staff.get(summary).text) == [
        ("Skipped", "2 days"),
        ("Delivered", "2 days"),
    ]


def test_a_held_day_is_released_or_dismissed(shop, clock, sign_in):
    failed, staff = with_failed_day(shop, clock), sign_in("staff")
    staff.post(reverse("cancel", args=[failed.latest_run_id]))
    assert "Needs attention</h2>" not in staff.get("/").text

    shop.write(HEADER, "orders/next.csv")
    held = shop.export(NEXT)
    staff.post(reverse("release", args=[held.pk]))
    work()
    assert len(shop.files()) == 2
    assert "not held" in staff.post(reverse("release", args=[held.pk]), follow=True).text


def test_retiring_stops_the_schedule_and_keeps_the_history(shop, clock, sign_in):
    failed, staff = with_failed_day(shop, clock), sign_in("staff")
    source = Source.objects.get()
    assert "reads this source" in staff.post(reverse("retire_source", args=[source.pk]), follow=True).text

    staff.post(reverse("retire_connection", args=[shop.connection.pk]))
    clock.shift(timedelta(days=5))
    tick()
    assert shop.feed.deliveries.count() == 2 and cells(staff.get("/")) == []
    assert staff.get(reverse("run", args=[failed.latest_run_id])).status_code == 200

    staff.post(reverse("bring_back_connection", args=[shop.connection.pk]))
    tick()
    assert shop.feed.deliveries.count() == 3


def test_versions_and_the_audit_show_what_changed_and_no_secret(shop, sign_in):
    for secret, region in (("planted-one", "eu-west-1"), ("planted-two", "eu-west-2")):
        keys = {"access_key_id": "key", "secret_access_key": secret}
        shop.define(connection={"destination": {"kind": "s3", "bucket": "sales", "region": region, **keys}})
    staff = sign_in("staff")
    for url in (reverse("audit"), reverse("version", args=[shop.feed.latest_id])):
        text = staff.get(url).text
        assert re.search(r"<del>eu-west-1</del>.*?<ins>eu-west-2", text, re.S) and "planted" not in text
    assert "********** (new)" in staff.get(reverse("audit")).text


def test_pages_make_no_more_queries_as_feeds_and_days_grow(shop, clock, sign_in):
    with_failed_day(shop, clock)
    staff = sign_in("staff")
    urls = [
        "/",
        "/customers/",
        "/audit/",
        reverse("customer", args=[shop.customer.pk]),
        reverse("feed", args=[shop.feed.pk]),
    ]

    def count_queries():
        with CaptureQueriesContext(database) as queries:
            assert {staff.get(url).status_code for url in urls} == {200}
        return len(queries)

    before = count_queries()
    for slug in ("two", "three"):
        with_failed_day(Shop(shop.home, slug), clock)
    shop.export()
    assert count_queries() == before


def test_the_board_and_the_home_page_say_who_onboarding_waits_for(shop, sign_in):
    shop.define()
    staff = sign_in("staff")
    assert "Waiting for our staff" in staff.get(reverse("board")).text and "Waiting for" not in staff.get("/").text
    shop.write(orders(1))
    shop.export()
    assert all("Waiting for the partner" in staff.get(url).text for url in ("/", reverse("board")))
    shop.go_live()
    assert "support desk" in staff.get(reverse("board")).text and "Waiting for" not in staff.get("/").text
