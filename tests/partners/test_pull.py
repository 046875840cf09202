"""The URL that SegmentStream fetches."""

import gzip
import html
import json
import re
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.test import Client

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.alerts import raising
from feeds.actions.configuring import stages
from feeds.actions.deliveries import runs
from feeds.actions.onboarding.hand_over import hand_over
from feeds.actions.pull import finding, keys
from feeds.actions.running.work import work, work_on
from feeds.actions.scheduling.deadlines import overdue
from feeds.actions.scheduling.tick import tick
from feeds.base.errors import Refused
from feeds.models import Alert, AuditEntry, Fetch, File, PullKey, Run
from feeds.partners import PARTNERS
from tests.support.pages import check_page
from tests.support.segmentstream import Fetcher, basic, column_type
from tests.support.servers import free_port, wait_for
from tests.support.shop import DAY, HEADER, definition, orders, parse_lines

FEED, URL = "partner/feed", "/pull/shop/partner/feed.ndjson"
ONE_DAY = timedelta(days=1)
NOON_AFTER = datetime(2024, 6, 14, 11, tzinfo=UTC)
ORDERS = {
    "type": "orders",
    "source": "orders",
    "day": {"column": "at", "take": "min"},
    "each": "order",
    "fields": {
        "orderId": "order",
        "createdAt": {"column": "at", "take": "min"},
        "total": {"sql": "quantity * price", "take": "sum"},
    },
}


class Partner:
    def __init__(self, feed):
        self.feed, self.key = feed, keys.issue_key(COMMAND_LINE, feed)

    def get(self, day=DAY, *, key=None, url=URL, method="get", ip="127.0.0.1", **headers):
        key = key or self.key
        query = {"date": day if isinstance(day, str) else f"{day:%Y%m%d}", "other": "ignored"} if day else {}
        headers = {"Authorization": basic(key.login, key.password)} | headers
        reply = getattr(Client(), method)(url, query, headers=headers, REMOTE_ADDR=ip)
        reply.body = reply.getvalue()
        return reply

    @property
    def statuses(self):
        return list(self.feed.deliveries.order_by("date", "moment").values_list("status", flat=True))


@pytest.fixture
def clock():
    with time_machine.travel(NOON_AFTER) as clock:
        yield clock


@pytest.fixture
def pulled(shop, connect, monkeypatch):
    """A worker does each run while the request waits for it."""
    monkeypatch.setattr(finding, "_wait_for", work_on)
    shop.write(orders(3))

    def pulled(document=ORDERS, **feed):
        return Partner(connect("segmentstream", document, feed=feed, destination=None))

    return pulled


def go_live(partner, day=DAY):
    assert partner.get(day).status_code == 200
    stages.go_live(COMMAND_LINE, partner.feed.connection, "the agency")


def test_what_the_page_shows_is_all_that_a_strict_fetcher_needs(shop, pulled, browser, live_server, settings):
    settings.SITE_URL = live_server.url
    line = {"sku": "sku", "quantity": "quantity", "price": "price"}
    more = {"lines": {"each": "row", "fields": line}, "gift": {"value": False}}
    shop.write(HEADER + f"1,{DAY} 10:00,2024-01-01,Mug,2,5\n2,{DAY} 11:00,B,Café,1,0.5\n")
    feed = pulled(ORDERS | {"fields": ORDERS["fields"] | more}).feed
    page = browser("staff")

    page.goto(f"/connections/{feed.connection_id}/")
    example = json.loads(page.inner_text(f"#example-{feed.pk}"))
    shown = dict(row.split("\t") for row in page.locator("details tbody tr").all_inner_texts())
    page.get_by_role("button", name="Rotate credentials").click()
    check_page(page)
    fetcher = Fetcher(*(page.inner_text(f"#{name}") for name in ("url", "login", "password")), example)
    fetcher.load(DAY)
    wait_for(lambda: Fetch.objects.filter(is_complete=True).exists())
    page.get_by_role("link", name="I have copied them").click()

    assert [(row["orderId"], str(row["total"])) for row in fetcher.tables["feed_20240613"]] == [
        ("1", "10"),
        ("2", "0.5"),
    ]
    assert column_type(example["total"]) == shown["total"] == shown["lines.price"] == "FLOAT"
    assert (shown["createdAt"], shown["lines"], shown["lines.quantity"]) == ("TIMESTAMP", "RECORD, repeated", "INTEGER")
    for words in ("Connect Google BigQuery", "Destination table name", "Tick it", "Collected"):
        assert words in page.inner_text("main")
    assert fetcher.password not in page.content()
    check_page(page)


def test_a_snapshot_is_served_with_no_date_gzipped_or_not(shop, pulled, live_server, settings):
    settings.SITE_URL = live_server.url
    partner = pulled(window="all")
    example = {"orderId": "x", "createdAt": "2020-10-17T16:47:05.0Z", "total": 1.5}
    plain, packed = (
        Fetcher(keys.url_of(partner.feed), partner.key.login, partner.key.password, example, takes_gzip)
        for takes_gzip in (False, True)
    )

    assert gzip.decompress(packed.load().body) == plain.load().body
    assert len(plain.tables["feed"]) == 3 and Run.objects.count() == 1
    wait_for(lambda: Fetch.objects.filter(is_complete=True).count() == 2)


@pytest.mark.parametrize(
    ("accepted", "encoding"), [("", None), ("gzip;q=0", None), ("br, gzip;q=0.5", "gzip"), ("GZIP, deflate", "gzip")]
)
def test_it_is_gzipped_only_when_asked(pulled, accepted, encoding):
    reply = pulled().get(**{"Accept-Encoding": accepted})
    assert reply.get("Content-Encoding") == encoding and reply.body.startswith(b"{") == (not encoding)
    assert int(reply["Content-Length"]) == len(reply.body)


def test_nothing_is_served_or_made_without_this_feeds_own_credentials(shop, connect, pulled):
    partner = pulled()
    other = Partner(connect("segmentstream", destination=None, feeds={"other": {"documents": [ORDERS]}}))

    refused = [
        Client().get(URL),
        partner.get(key=keys.Credentials(partner.key.login, "wrong")),
        partner.get(key=keys.Credentials(partner.key.password, partner.key.login)),
        partner.get(key=other.key),
        partner.get(url="/pull/nobody/partner/feed.ndjson"),
        partner.get(Authorization="Basic é%%%"),
        partner.get(key=keys.Credentials("\0", "")),
    ]

    assert {(reply.status_code, reply["WWW-Authenticate"], reply.content) for reply in refused} == {
        (401, 'Basic realm="Feedport"', b"Sign in with this feed's login and password.\n")
    }
    assert not Run.objects.exists() and partner.feed.fetches.filter(status=401).count() == 6
    stored = str([list(model.objects.values()) for model in (PullKey, Fetch, AuditEntry)])
    assert partner.key.login in stored and partner.key.password not in stored


def test_guessing_is_throttled_and_a_stranger_cannot_lock_the_partner_out(pulled, clock):
    partner = pulled()
    stranger, guesser = keys.Credentials("admin", "x"), keys.Credentials(partner.key.login, "x")

    assert [partner.get(key=stranger).status_code for _ in range(12)] == [401] * 10 + [429] * 2
    assert Client().get(URL).status_code == 401 and partner.get().status_code == 200

    assert [partner.get(key=guesser, ip="127.0.0.2").status_code for _ in range(11)][-1] == 429
    shut = partner.get(ip="127.0.0.2")
    assert (shut.status_code, partner.get().status_code) == (429, 200)
    clock.shift(int(shut["Retry-After"]) + 1)
    assert partner.get(ip="127.0.0.2").status_code == 200


def test_rotated_credentials_overlap_and_then_end(pulled, clock, sign_in):
    partner = pulled()
    rotation = {"overlap": "1", "replaces": partner.key.login}
    page, reloaded = (sign_in("staff").post(f"/feeds/{partner.feed.pk}/logins/", rotation) for _ in range(2))
    assert reloaded.status_code == 302 and PullKey.objects.count() == 2
    new = keys.Credentials(*(re.search(f'id="{name}">([^<]+)', page.text)[1] for name in ("login", "password")))
    assert "no-store" in page["Cache-Control"]
    assert (partner.get().status_code, partner.get(key=new).status_code) == (200, 200)

    clock.shift(ONE_DAY)
    assert (partner.get().status_code, partner.get(key=new).status_code) == (401, 200)
    assert Fetch.objects.get(status=401).reason == "The login has expired."

    sign_in("staff").post(f"/logins/{PullKey.objects.get(login=new.login).pk}/revoke/")
    assert partner.get(key=new).status_code == 401


def test_a_day_that_no_worker_has_made_yet_is_queued_once_and_asked_for_again(shop, connect, monkeypatch):
    monkeypatch.setattr(finding, "SECONDS_TO_WAIT", 0.2)
    shop.write(orders(3))
    partner = Partner(connect("segmentstream", ORDERS, destination=None))

    assert [(reply.status_code, reply["Retry-After"]) for reply in (partner.get(), partner.get())] == [(503, "60")] * 2
    work_on(Run.objects.get())
    assert len(parse_lines(partner.get().body)) == 3


def test_today_is_never_served_in_part_and_one_click_answers_with_the_day_before(shop, pulled, clock, sign_in):
    shop.write(orders(5, DAY + ONE_DAY, first=10), "orders/today.csv")
    partner, staff = pulled(), sign_in("staff")
    assert partner.get(DAY).status_code == 200

    assert partner.get(DAY + ONE_DAY).status_code == 503
    with pytest.raises(Refused, match="asked for 2024-06-14 before that day was complete"):
        stages.go_live(COMMAND_LINE, partner.feed.connection, "the agency")
    assert "Answer each date with the day before" in staff.get(f"/connections/{partner.feed.connection_id}/").text
    staff.post(f"/feeds/{partner.feed.pk}/answer-as-asked/")

    assert [order["orderId"] for order in parse_lines(partner.get(DAY + ONE_DAY).body)] == ["1", "2", "3"]
    assert partner.get(DAY + ONE_DAY * 30).status_code == 503
    stages.go_live(COMMAND_LINE, partner.feed.connection, "the agency")
    assert partner.feed.versions.count() == 1

    assert "`answer_days_back: 2`" in partner.get(DAY + ONE_DAY * 2).text  # its clock is ahead of the shop's


def test_a_fetch_before_the_hour_of_the_run_makes_nothing_and_staff_are_told_why(shop, pulled, clock):
    partner = pulled(run_at="13:00")

    assert partner.get(DAY).status_code == 503 and not Run.objects.exists()
    with pytest.raises(Refused, match=r"before 13:00, until when rows may still arrive.*`answer_days_back: 1`"):
        stages.go_live(COMMAND_LINE, partner.feed.connection, "the agency")

    shop.write(orders(4))
    clock.shift(timedelta(hours=1))
    assert len(parse_lines(partner.get(DAY).body)) == 4
    stages.go_live(COMMAND_LINE, partner.feed.connection, "the agency")


def test_a_day_that_was_exported_ahead_of_the_schedule_is_served(shop, pulled, clock):
    partner = pulled(run_at="13:00")
    shop.export(feed=FEED)
    assert partner.get(DAY).status_code == 200


@pytest.mark.parametrize("date", [None, "2024-06-13", "20240631", "00010101", "２０２４０６１３"])
def test_a_day_feed_needs_a_real_date(pulled, date):
    assert pulled().get(date).status_code == 400
    assert "YYYYMMDD" in Fetch.objects.get().reason and not Run.objects.exists()


def test_going_live_needs_a_whole_fetch_of_the_present_version(shop, pulled):
    partner = pulled()
    partner.get()
    partner = pulled(allow_rejects="1%")
    shop.export(feed=FEED)
    assert partner.get(method="head").status_code == 200
    cut_off = Client().get(URL, {"date": "20240613"}, headers={"Authorization": basic(*vars(partner.key).values())})
    next(iter(cut_off))
    cut_off.close()

    with pytest.raises(Refused, match="Nobody has fetched feed yet"):
        stages.go_live(COMMAND_LINE, partner.feed.connection, "the agency")
    assert partner.statuses == ["ready"]

    go_live(partner)


def test_only_validated_and_released_files_are_served(shop, pulled, clock):
    partner = pulled()
    shop.write(orders(3) + f"9,{DAY} 11:00,A9,Mug,Planted,1\n")

    failed = [partner.get(), partner.get()]
    assert [reply.status_code for reply in failed] == [503, 503] and b"Planted" not in failed[0].body
    assert Run.objects.get().status == "failed"

    shop.write(orders(3))
    clock.shift(int(failed[0]["Retry-After"]) + 1)
    assert partner.get().status_code == 200

    partner = pulled(window="day", answer_days_back=1)
    clock.shift(ONE_DAY)
    empty = DAY + ONE_DAY * 2
    assert b"held" in partner.get(empty).body
    runs.release(COMMAND_LINE, Run.objects.get(status="held"))
    released = partner.get(empty)
    assert (released.status_code, released.body, released["Content-Length"]) == (200, b"", "0")


def test_a_failed_snapshot_leaves_the_last_whole_one_in_service(shop, pulled, clock):
    partner = pulled(window="all")
    go_live(partner, None)
    assert len(parse_lines(partner.get(None).body)) == 3
    shop.write(HEADER)
    clock.shift(ONE_DAY)
    tick()
    work()

    assert partner.statuses[-1] == "held" and len(parse_lines(partner.get(None).body)) == 3


def test_a_file_that_has_left_the_archive_is_made_again_and_a_pause_stops_all(pulled):
    partner = pulled()
    go_live(partner)
    partner.get()
    File.objects.update(archive_path="")
    assert len(parse_lines(partner.get().body)) == 3

    stages.pause(COMMAND_LINE, partner.feed.connection)
    assert partner.get().status_code == 503


def test_a_ready_day_is_late_until_it_is_collected(shop, pulled, clock, sign_in):
    partner, next_day = pulled(), DAY + ONE_DAY
    shop.write(orders(3, next_day, first=10), "orders/next.csv")
    go_live(partner)
    clock.shift(ONE_DAY)
    tick()
    work()
    delivery = partner.feed.deliveries.get(date=next_day)
    assert delivery.status == "ready" and not delivery.is_overdue
    assert "Ready to be collected" in html.unescape(sign_in("staff").get("/").text)

    clock.shift(ONE_DAY)
    assert list(overdue(datetime.now(UTC))) == [delivery]

    partner.get(next_day)
    delivery.refresh_from_db()
    assert delivery.status == "collected" and delivery.is_late and not delivery.is_overdue
    assert "Collected" in (staff := sign_in("staff")).get("/").text
    assert "<dt>Collected</dt>" in staff.get(f"/deliveries/{delivery.pk}/").text


def test_an_uncollected_snapshot_stays_owed_until_a_later_one_is_collected(pulled, clock):
    partner = pulled(window="all")
    go_live(partner, None)
    for _ in range(2):
        clock.shift(ONE_DAY)
        tick()
        work()
    assert partner.statuses == ["collected", "ready", "ready"] and overdue(datetime.now(UTC)).count() == 1

    partner.get(None)

    assert partner.statuses == ["collected", "superseded", "collected"] and not overdue(datetime.now(UTC))


def test_the_alert_for_an_uncollected_day_says_why_its_fetch_was_refused(shop, pulled, clock):
    partner, next_day = pulled(), DAY + ONE_DAY
    shop.write(orders(3, next_day, first=10), "orders/next.csv")
    go_live(partner)
    clock.shift(ONE_DAY)
    tick()
    work()
    assert partner.get(next_day + ONE_DAY).status_code == 503

    clock.shift(ONE_DAY)
    raising.raise_alerts()

    assert "asked for 2024-06-15 before that day was complete" in Alert.objects.get(kind="uncollected").cause


def test_the_hand_over_has_the_url_and_the_example_but_no_password(pulled):
    partner = pulled()
    text = hand_over(COMMAND_LINE, partner.feed.connection).text
    assert URL in text and '"total": 10.5' in text and "Partition table by date: Tick it" in text
    assert partner.key.password not in text and ".gz" not in text


def test_up_makes_a_day_while_its_first_fetch_waits(feedport):
    feedport.write(orders(3))
    connection = {"partner": "segmentstream", "feeds": {"feed": {"documents": [ORDERS]}}}
    feedport.apply(definition() | {"connections": {"partner": connection}})
    issue = (
        "from feeds.actions import lookup; from feeds.actions.actor import COMMAND_LINE as me\n"
        "from feeds.actions.pull.keys import issue_key\n"
        "with me.scope(): print(*vars(issue_key(me, lookup.find_feed('shop/partner/feed'))).values())"
    )
    login, password = feedport("shell", "--no-imports", "-c", issue).split()
    example = {"orderId": "x", "createdAt": "2020-10-17T16:47:05.0Z", "total": 1.5}
    fetcher = Fetcher(f"http://127.0.0.1:{(port := free_port())}{URL}", login, password, example)

    with feedport.start("manage", "up", "--port", port):
        wait_for(lambda: fetcher.load(DAY).status == 200)

    assert len(fetcher.tables["feed_20240613"]) == 3


def test_a_further_field_is_declared_as_its_helpers_leave_it(shop, pulled):
    more = {
        "tags": {"column": "name", "then": [{"split": "u"}, "upper"]},
        "count": {"column": "quantity", "then": [{"default": "1"}]},
        "label": {"column": "quantity", "then": [{"lookup": {"2": "pair"}}]},
    }
    partner = pulled(ORDERS | {"fields": ORDERS["fields"] | more})

    record = parse_lines(partner.get().body)[0]

    assert [record[name] for name in more] == [["M", "G"], 2, "pair"]
    assert '"tags": ["text"], "count": 10, "label": "text"' in hand_over(COMMAND_LINE, partner.feed.connection).text


def own_type(**properties):
    schema = {"type": "object", "properties": properties}
    return {"type": "leads", "source": "orders", "day": "at", "schema": schema, "fields": {"id": "order"}}


TEXT = {"type": "string"}
LOOP = {"type": "object", "properties": {"next": {"$ref": "#/properties/loop"}}}


@pytest.mark.parametrize(
    ("document", "why"),
    [
        (own_type(**{"unit price": TEXT}), "cannot be a BigQuery column's name"),
        (own_type(_table_x=TEXT), "cannot be a BigQuery column's name"),
        (own_type(ID=TEXT), "for one column"),
        (own_type(x={"type": ["string", "number"]}), "exactly one type for x"),
        (own_type(x={"type": "object"}), "needs the fields of x"),
        (own_type(x={"type": "array", "items": {"type": "array"}}), "list of lists"),
        (own_type(loop=LOOP), "deeper than BigQuery's 15 levels"),
        (ORDERS | {"fields": {"net": {"sql": "price / 1.2"}}}, "fields.net: BigQuery needs this field's type"),
    ],
)
def test_a_schema_that_bigquery_would_refuse_is_refused(pulled, document, why):
    with pytest.raises(Refused, match=why):
        pulled(document)


@pytest.mark.parametrize(
    ("field", "value", "why"),
    [
        ({"type": "integer"}, "9007199254740993", "at most 9007199254740991"),
        ({"type": "array", "items": {"type": ["string", "null"]}}, '"[""a"", null]"', "x[]"),
        ({"type": "object", "properties": {"a": TEXT}}, '"{""b"": 1}"', "x.b is not a field"),
    ],
)
def test_a_record_that_would_fail_bigquerys_load_is_rejected(shop, pulled, field, value, why):
    pulled(own_type(x=field) | {"fields": {"x": "name"}})
    shop.write(orders(1).replace("Mug", value))
    assert why in shop.export(feed=FEED).message


def test_a_record_over_bigquerys_row_size_is_rejected(shop, pulled, monkeypatch):
    monkeypatch.setitem(vars(PARTNERS["segmentstream"]), "largest_record", 1000)
    pulled(own_type(x=TEXT) | {"fields": {"x": "name"}})
    shop.write(orders(2).replace("A2,Mug", "A2," + "é" * 500))
    message = shop.export(feed=FEED).message
    assert "1 of 2" in message and "row 3" in message and "is over the 0.001 MB" in message
