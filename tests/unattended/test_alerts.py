import re
from base64 import b64encode
from dataclasses import astuple
from datetime import date, timedelta

import pytest
from django.utils import timezone
from standardwebhooks import Webhook

from feeds.actions.actor import COMMAND_LINE, Role
from feeds.actions.alerts import choices
from feeds.actions.configuring import stages
from feeds.actions.configuring.retire import retire
from feeds.actions.deliveries import runs
from feeds.actions.deliveries.backfill import backfill
from feeds.actions.deliveries.resending import resend
from feeds.actions.pull.keys import issue_key
from feeds.actions.upkeep.customers import erase_customer
from feeds.models import Alert, AlertKind, AuditEntry, Backfill, Message
from portal.accounts.people import change_person
from tests.support.days import delivery_of, go_live, supply
from tests.support.shop import DAY, HEADER, Shop, parse_lines
from tests.support.stored import everything_stored

PLANTED = "Planted-Value"
CHANGES = {"window": "changes", "naming": "d/{time:%Y%m%d%H%M%S}.json", "document": {"changed": "at"}}


@pytest.fixture
def channel(home, hook):
    return choices.add_channel(COMMAND_LINE, None, "Pager", "webhook", f"{hook.url}/t0ken", AlertKind.values)


def spoil(shop, day=DAY):
    return shop.write(f"{HEADER}1,{day} 23:00:00,A,Mug,{PLANTED},1\n", "orders/bad.csv")


def subjects(hook):
    return [message["subject"].replace("shop/eram/sales ", "") for message in hook.taken]


def test_each_change_of_state_is_told_once_with_a_link_and_no_row_data(shop, clock, mailbox, hook, channel, sign_in):
    staff = sign_in("staff")
    go_live(shop, clock)
    bad = spoil(shop)
    clock.tick("2024-06-14 04:00")
    clock.wait(3)
    assert PLANTED in delivery_of(shop, DAY).latest_run.message
    runs.re_export(COMMAND_LINE, delivery_of(shop, DAY))  # it fails again, which is no news
    clock.wait(240, step=20)
    bad.unlink()
    supply(shop, DAY, 2)
    clock.wait(60, step=20)

    told = [f"{kind}: 2024-06-13" for kind in ("Failed", "Late", "Recovered")]
    assert subjects(hook) == told == [one.replace("shop/eram/sales ", "") for one in mailbox.subjects(staff.user.email)]
    assert PLANTED not in str([*map(str, mailbox.mails), hook.taken, staff.get("/alerts/").text])
    link = re.search(r"/alerts/\d+/", mailbox.mails[0].get_content())[0]
    assert staff.get(link).url == f"/runs/{delivery_of(shop, DAY).latest_run_id}/"
    assert sign_in("viewer", shop.customer).get(link).url == f"/deliveries/{delivery_of(shop, DAY).pk}/"


def test_a_destination_that_keeps_failing_is_told_of_long_before_the_deadline(shop, clock, hook, channel):
    go_live(shop, clock)
    supply(shop, DAY, 2)
    (block := shop.outbox / "out/eram/sales/20240613").touch()
    clock.tick("2024-06-14 04:00")
    clock.wait(5)
    assert not Alert.objects.exists()
    clock.wait(7)
    block.unlink()
    assert "still trying" in hook.taken[0]["text"]
    clock.wait(8)
    assert subjects(hook) == ["Failed: 2024-06-13", "Recovered: 2024-06-13"]


def test_a_frequent_feed_has_one_problem_however_many_runs_meet_it(shop, clock, hook, channel):
    go_live(shop, clock, every="15m", **CHANGES)
    bad = spoil(shop)
    clock.wait(60, step=15)
    assert shop.feed.runs.filter(status="failed").count() == 4
    bad.unlink()
    clock.wait(45, step=15)
    assert [message["type"] for message in hook.taken] == ["alert.failed", "alert.recovered"]


def test_one_cause_on_many_days_is_one_message(shop, clock, hook, channel):
    go_live(shop, clock)
    shop.write("not,the,columns\n", "orders/wrong.csv")
    backfill(COMMAND_LINE, shop.feed, date(2024, 5, 1), date(2024, 5, 20), Backfill.Which.ALL)
    clock.wait(4)
    [message] = hook.taken
    assert (message["subject"], len(message["alerts"])) == ("Failed: 20 deliveries", 20)
    assert "And 5 more" in message["text"]


def test_test_runs_paused_connections_and_dismissed_days_make_no_noise(shop, clock, hook, channel):
    draft, paused = Shop(shop.home, "draft"), Shop(shop.home, "paused")
    draft.define()
    assert draft.export(date(2024, 6, 1)).status == "failed"
    go_live(paused, clock)
    stages.pause(COMMAND_LINE, paused.connection)
    go_live(shop, clock)
    clock.tick("2024-06-14 04:00")
    clock.wait(2)
    runs.cancel(COMMAND_LINE, delivery_of(shop, DAY).latest_run)
    clock.settle("2024-06-14 12:00")
    assert subjects(hook) == ["Held: 2024-06-13"]
    assert not Alert.objects.filter(is_open=True)


def test_a_recovery_never_has_the_last_word_over_a_problem_that_is_back(shop, clock, hook, channel):
    go_live(shop, clock)
    bad = spoil(shop)
    clock.settle("2024-06-14 04:00")
    clock.wait(1)
    supply(shop, DAY, 2)
    for edit in (bad.unlink, lambda: spoil(shop)):
        edit()
        shop.export(DAY)
        clock.tick()
    clock.wait(2)
    assert subjects(hook) == ["Failed: 2024-06-13"] * 2


def test_a_day_that_the_partner_does_not_fetch_is_uncollected_until_it_does(shop, clock, hook, channel, client):
    def fetch(day):
        reply = client.get(f"/pull/shop/eram/sales.ndjson?date={day}", headers={"Authorization": f"Basic {login}"})
        assert reply.getvalue().count(b"orderId") == 3

    fields = {"orderId": "order", "createdAt": {"column": "at", "take": "min"}}
    shop.define(
        connection={"partner": "segmentstream", "destination": None}, document={"type": "orders", "fields": fields}
    )
    login = b64encode(":".join(astuple(issue_key(COMMAND_LINE, shop.feed))).encode()).decode()
    for day in ("2024-06-12", "2024-06-13", "2024-06-14"):
        supply(shop, day, 3)
    shop.export(date(2024, 6, 12))
    fetch("20240612")
    stages.go_live(COMMAND_LINE, shop.connection, "their support desk")
    clock.tick("2024-06-14 04:00")
    clock.settle("2024-06-15 03:50")
    assert not hook.taken
    clock.settle("2024-06-15 04:00")
    fetch("20240613")
    clock.wait(2)
    assert subjects(hook) == ["Uncollected: 2024-06-13", "Recovered: 2024-06-13"]
    assert "has collected it" in hook.taken[1]["text"]


def test_files_that_vanish_are_told_of_until_they_are_resent(shop, clock, hook, channel):
    go_live(shop, clock, run_at="13:00")
    (shop.outbox / "out/eram/sales/20240612/part_00.json.gz").unlink()
    supply(shop, DAY, 2)
    clock.tick("2024-06-14 14:00")
    clock.wait(3)
    resend(COMMAND_LINE, delivery_of(shop, date(2024, 6, 12)))
    clock.wait(3)
    assert subjects(hook) == ["Files gone: 2024-06-12", "Recovered: 2024-06-12"]


def test_staff_hear_when_the_workers_fall_silent(shop, clock, hook, channel):
    go_live(shop, clock)
    clock.wait(8, work=False)
    clock.wait(4)
    assert subjects(hook) == ["Workers silent: Feedport", "Recovered: Feedport"]


@pytest.mark.parametrize(
    ("policy", "status", "shown", "told"),
    [("send", "delivered", "Delivered", []), ("skip", "skipped", "Skipped", []), ("hold", "held", "Held", ["held"])],
)
def test_an_empty_day_under_each_policy(shop, clock, hook, channel, sign_in, policy, status, shown, told):
    go_live(shop, clock, on_empty=policy)
    clock.tick("2024-06-14 04:00")
    clock.wait(2)
    file = shop.files().get("eram/sales/20240613/part_00.json.gz")
    assert (file[:2], parse_lines(file)) == (b"\x1f\x8b", []) if policy == "send" else file is None
    assert delivery_of(shop, DAY).status == status
    assert [message["type"].removeprefix("alert.") for message in hook.taken] == told
    assert f"Thu 13 Jun: {shown}" in sign_in("viewer", shop.customer).get("/", follow=True).text


def test_people_get_what_they_chose_and_only_of_their_customers(shop, clock, mailbox, sign_in):
    other = Shop(shop.home, "other")
    go_live(shop, clock)
    go_live(other, clock)
    admin, staff = sign_in("admin"), sign_in("staff")
    chose, silent = sign_in("operator", shop.customer), sign_in("viewer", shop.customer)
    staff.post("/alerts/choices/", {"alert_kinds": ["held"], "customers": [other.customer.pk]})
    chose.post("/alerts/choices/", {"alert_kinds": ["held"], "customers": [other.customer.pk]})
    clock.tick("2024-06-14 04:00")
    clock.wait(2)
    assert [mailbox.subjects(person.user.email) for person in (admin, staff, chose, silent)] == [
        ["Held: 2 deliveries"],
        ["Held: other/eram/sales 2024-06-13"],
        ["Held: shop/eram/sales 2024-06-13"],
        [],
    ]


def test_mail_that_waits_is_shown_and_is_dropped_for_someone_who_has_left(shop, clock, mailbox, sign_in):
    staff, admin = sign_in("staff"), sign_in("admin")
    go_live(shop, clock)
    mailbox.is_down = True
    clock.tick("2024-06-14 04:00")
    clock.wait(2)
    assert "it answered 451" in admin.get("/alerts/").text
    type(staff.user).objects.filter(pk=staff.user.pk).update(is_active=False)
    mailbox.is_down = False
    clock.wait(2)
    assert [mail["To"] for mail in mailbox.mails] == [admin.user.email]


def test_a_webhook_is_signed_and_retried_under_one_id_and_its_address_stays_secret(
    shop, clock, hook, channel, sign_in, caplog
):
    go_live(shop, clock)
    hook.status = 500
    clock.tick("2024-06-14 04:00")
    clock.wait(10)
    page = sign_in("staff").get("/alerts/").text
    assert len(hook.asked) == 4 and "The webhook answered 500" in page  # after 0, 1, 3 and 7 minutes
    hook.status = 200
    clock.wait(7)

    last = hook.asked[-1]
    assert Webhook(channel[1]).verify(last.body, dict(last.headers))["alerts"][0]["date"] == "2024-06-13"
    assert len({asked.headers["webhook-id"] for asked in hook.asked}) == len(hook.taken) == 1
    stored = everything_stored()
    assert AuditEntry.objects.filter(action="created the alert channel") and Message.objects.get().sent_at
    assert not re.search(f"t0ken|{re.escape(channel[1])}", stored + page + caplog.text)


def fail_and_recover(shop, clock):
    go_live(shop, clock)
    bad = spoil(shop)
    clock.settle("2024-06-14 04:00")
    clock.wait(240, step=30)
    bad.unlink()
    supply(shop, DAY, 2)
    clock.wait(180, step=30)


@pytest.mark.parametrize("refused", [["alert.failed"], ["alert.failed", "alert.late"]])
def test_messages_that_a_channel_never_takes_do_not_block_it(shop, clock, hook, channel, refused):
    hook.refused = refused
    fail_and_recover(shop, clock)
    assert subjects(hook) == ["Late: 2024-06-13", "Recovered: 2024-06-13"][len(refused) - 1 :]


@pytest.mark.parametrize(("days", "told"), [(0, ["Failed", "Late", "Recovered"]), (8, [])])
def test_messages_outlast_an_outage_in_order_but_not_for_weeks(shop, clock, hook, channel, days, told):
    hook.status = 503
    fail_and_recover(shop, clock)
    stages.pause(COMMAND_LINE, shop.connection)
    clock.tick(timezone.now() + timedelta(days=days))
    hook.status = 200
    clock.wait(60, step=60)
    assert subjects(hook) == [f"{kind}: 2024-06-13" for kind in told]
    assert not Message.objects.filter(sent_at=None)


@pytest.mark.parametrize("then", ["retired", "erased", "moved"])
def test_following_a_customer_that_is_out_of_reach_silences_nobody(shop, clock, mailbox, sign_in, then):
    go_live(shop, clock)
    (other := Shop(shop.home, "other")).define()
    person = sign_in("staff").user
    choices.choose_own_alerts(person.actor, AlertKind.values, [other.customer])
    person.refresh_from_db()
    if then == "retired":
        retire(COMMAND_LINE, other.customer)
    elif then == "erased":
        erase_customer(COMMAND_LINE, other.customer, "other")
    else:
        change_person(COMMAND_LINE, person, Role.OPERATOR, shop.customer, is_active=True)
    spoil(shop)
    clock.settle("2024-06-14 04:00")
    assert mailbox.subjects(person.email) == ["Failed: shop/eram/sales 2024-06-13"]
