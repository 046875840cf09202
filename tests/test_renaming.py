"""Renaming feeds and sources."""

import pytest

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring import configure, stages
from feeds.actions.configuring.renaming import rename_feed, rename_source
from feeds.actions.deliveries import runs
from feeds.actions.deliveries.resending import resend
from feeds.actions.lookup import find_feed
from feeds.actions.onboarding import drafts
from feeds.actions.pull.keys import issue_key
from feeds.actions.running.lease import claim
from feeds.actions.running.work import work_on
from feeds.base.errors import Refused
from feeds.models import AuditEntry, Source
from feeds.sources import SOURCES
from tests.support.api import FEED, Api
from tests.support.shop import DAY, definition, orders

BY_FEED = "{feed}/{date:%Y%m%d}.json"


@pytest.fixture
def shop(shop):
    shop.write(orders(3))
    return shop


def add_source(shop, name, **declared):
    return configure.save_source(COMMAND_LINE, shop.customer, name, SOURCES.build(declared))


def test_a_live_feed_is_renamed_and_goes_on_as_before(shop, sign_in):
    shop.define()
    shop.go_live()
    delivered, feed = shop.export(), shop.feed
    before = shop.files()
    drafts.open_feed(COMMAND_LINE, feed)

    assert sign_in("staff").post(f"/feeds/{feed.pk}/rename/", {"name": "tills"}).url == f"/feeds/{feed.pk}/"

    assert find_feed("shop/eram/tills") == feed and shop.connection.drafts.get().name == "tills"
    assert AuditEntry.objects.first().changes == [["name", "sales", "tills"]]
    delivered.refresh_from_db()
    work_on(again := resend(COMMAND_LINE, delivered.delivery))
    assert again.status == shop.export(feed="eram/tills").status == "delivered"
    assert shop.files() == before


def test_a_name_that_is_in_the_files_can_change_only_before_any_are_made(shop):
    shop.define(naming=BY_FEED)
    Api()("post", f"{FEED}/rename", {"name": "tills"})
    shop.export(feed="eram/tills")
    assert list(shop.files()) == ["tills/20240613.json"]
    with pytest.raises(Refused, match="in the files"):
        rename_feed(COMMAND_LINE, find_feed("shop/eram/tills"), "other")


def test_a_feed_cannot_take_the_name_or_the_files_of_another(shop, sign_in):
    given = definition(naming=BY_FEED)
    feeds = given["connections"]["eram"]["feeds"]
    feeds["second"] = feeds["sales"] | {"naming": "tills/{date:%Y%m%d}.json"}
    shop.apply(given)
    staff = sign_in("staff")
    for name, why in {"second": "is taken", "tills": "would write the files", "No/Name": "cannot be a name"}.items():
        assert why in staff.post(f"/feeds/{shop.feed.pk}/rename/", {"name": name}).text


def test_a_feed_keeps_the_address_that_a_partner_fetches(shop):
    document = {"type": "orders", "fields": {"orderId": "order", "createdAt": {"column": "at", "take": "min"}}}
    shop.define(connection={"partner": "segmentstream", "destination": None}, document=document)
    issue_key(COMMAND_LINE, shop.feed)
    assert "address" in Api()("post", f"{FEED}/rename", {"name": "tills"}, status=409)["message"]


def test_feeds_drafts_and_test_runs_follow_a_source_to_its_new_name(shop, sign_in):
    shop.define()
    shop.export()
    draft, source = drafts.open_feed(COMMAND_LINE, shop.feed), Source.objects.get()

    sign_in("staff").post(f"/sources/{source.pk}/rename/", {"name": "tills"})

    draft.refresh_from_db()
    assert draft.sketch.documents[0].source == shop.feed.settings.documents[0].source == "tills"
    assert not drafts.is_overtaken(draft, shop.feed)
    configure.save_feed(COMMAND_LINE, shop.connection, "sales", shop.feed.settings)
    assert shop.feed.versions.count() == 1
    stages.go_live(COMMAND_LINE, shop.connection, "their support desk")
    assert shop.export().records == 3


def test_a_renamed_source_keeps_its_secrets(shop):
    shop.define()
    add_source(shop, "till", kind="postgresql", host="127.0.0.1", database="d", user="u", password="pw-1234", table="t")
    Api()("post", "/customers/shop/sources/till/rename", {"name": "tills"})
    assert Source.objects.get(name="tills").settings_with_secrets().secrets() == {"password": "pw-1234"}


def test_a_source_keeps_its_name_while_a_run_or_a_query_reads_it(shop):
    shop.define()
    source = Source.objects.get()
    runs.export(COMMAND_LINE, shop.feed, DAY)
    claim()
    with pytest.raises(Refused, match="A run is using"):
        rename_source(COMMAND_LINE, source, "tills")
    add_source(shop, "big", kind="query", sql="select * from Orders")
    with pytest.raises(Refused, match="query of the source big"):
        rename_source(COMMAND_LINE, source, "tills")
