"""The steps around the mapping: resuming, who is waited for, settings of every kind, and the gate."""

import base64
import io
from datetime import timedelta

import openpyxl
import pytest
from django.urls import reverse
from django.utils import timezone

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring.saved_partners import save_for_others
from feeds.actions.onboarding.progress import progress_of
from feeds.actions.running.work import work, work_on
from feeds.destinations import DESTINATIONS
from feeds.models import Connection, Customer, EngineerLink, Feed, Source, Upload
from feeds.partners import PARTNERS
from feeds.sources import SOURCES
from feeds.sources.limits import MAX_UPLOAD_SIZE
from feeds.views.forms import SettingsForm
from tests.onboarding.staff import as_file, words
from tests.support.shop import DAY, Shop, orders


def standing(staff, connection):
    """Where resuming leads, and who is waited for."""
    connection.refresh_from_db()
    page = staff.open(f"/connections/{connection.pk}/onboard/").resolver_match.url_name
    return page, progress_of([connection])[connection.pk].waiting_for


def deliver_test(staff, feed):
    staff.press(f"/feeds/{feed.pk}/try/", day=DAY, test="")
    work_on(feed.runs.latest("pk"))


def test_onboarding_resumes_at_each_step_and_says_who_is_waited_for(staff):
    connection = staff.onboard("eram")
    assert (connection.customer.slug, connection.customer.timezone) == ("shop", "Europe/London")
    assert standing(staff, connection) == ("edit_destination", "staff")
    tomorrow = timezone.now() + timedelta(days=1)
    EngineerLink.objects.create(customer=connection.customer, connection=connection, expires_at=tomorrow)
    assert standing(staff, connection) == ("edit_destination", "engineer")

    draft = staff.send(staff.upload(connection, orders(2)), "offer").request["PATH_INFO"]
    staff.send(draft, "column", answer="left_out")
    assert "kept as a draft" in words(staff.press(f"{draft}save/"))
    staff.choose_folder(connection)
    assert standing(staff, connection) == ("draft", "staff")
    staff.press(f"{draft}save/")
    assert standing(staff, connection) == ("try_feeds", "staff")
    assert Feed.objects.get().runs.get().date == DAY
    deliver_test(staff, Feed.objects.get())
    assert standing(staff, connection) == ("go_live", "partner")
    staff.press(f"/connections/{connection.pk}/confirm/", confirmed_by="Their desk")
    assert standing(staff, connection) == ("go_live", "staff")
    staff.press(f"/connections/{connection.pk}/put-live/")
    assert standing(staff, connection) == ("connection", None)


def test_progress_takes_the_same_queries_for_any_number(home, django_assert_num_queries):
    for slug in "abc":
        Shop(home, slug).define()
    connections = list(Connection.objects.all())
    with django_assert_num_queries(4):
        assert {one.task for one in progress_of(connections).values()} == {"Deliver a test run of sales."}


def test_a_partner_that_fetches_needs_no_destination_and_is_waited_for(staff):
    draft = staff.draft("segmentstream", orders(2))
    staff.send(draft, "column", answer="left_out")
    staff.press(f"{draft}save/")
    feed = Feed.objects.get()
    deliver_test(staff, feed)
    assert standing(staff, feed.connection) == ("try_feeds", "staff")
    made = staff.press(reverse("issue_pull_key", args=[feed.pk])).context["made"]
    assert standing(staff, feed.connection) == ("try_feeds", "partner")
    login = base64.b64encode(f"{made.login}:{made.password}".encode()).decode()
    reply = staff.client.get(f"/pull/{feed}.ndjson?date={DAY:%Y%m%d}", headers={"Authorization": f"Basic {login}"})
    assert reply.getvalue().count(b"\n") == 2
    assert standing(staff, feed.connection) == ("go_live", "partner")


def test_a_change_voids_the_evidence_and_the_action_holds_the_gate(shop, staff):
    shop.write(orders(1))
    shop.define()
    shop.export()
    connection, url = shop.connection, f"/connections/{shop.connection.pk}"
    staff.press(f"{url}/confirm/", confirmed_by="Their desk")
    staff.send(f"/feeds/{shop.feed.pk}/schedule/", "due_at", due_at="09:30")
    page = words(staff.open(f"{url}/go-live/"))
    assert "is due by 09:30" in page and "To do" not in page
    staff.choose_folder(connection, naming="other/{date}.json")
    assert "cannot go live yet" in words(staff.press(f"{url}/put-live/", next=f"{url}/go-live/"))
    assert (shop.connection.stage, shop.connection.confirmed_by) == ("testing", "")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"timezone": "Lodnon"}, "is not a time zone"),
        ({"name": ""}, "A new customer needs this"),
        ({"connection": "???"}, "cannot be a name"),
    ],
)
def test_a_bad_start_makes_nothing(staff, changes, message):
    reply = staff.send("/onboard/", "timezone", **{"name": "Shop", "timezone": "UTC", "partner": "eram"} | changes)
    assert message in words(reply) and not Customer.objects.exists()


def test_a_name_can_be_written_as_people_write(staff):
    assert staff.onboard("custom", connection="Média Agency").name == "media-agency"


def test_starting_again_replaces_nothing_and_can_use_a_saved_partner(shop, staff):
    schemas = {"lines": {"type": "object"}}
    custom = {"partner": "custom", "naming": "x/{date}.jsonl", "schemas": schemas}
    shop.define()
    shop.apply({"customer": "shop", "connections": {"agency": custom}})
    save_for_others(COMMAND_LINE, Connection.objects.get(name="agency"), "agency")
    assert staff.onboard("eram").name == "eram-2" and shop.connection.settings.destination
    copy = staff.onboard("saved:agency")
    assert (copy.name, copy.settings.naming, copy.settings.schemas) == ("agency-2", custom["naming"], schemas)


def test_every_setting_of_every_kind_has_a_control(staff):
    routes = [route for partner in PARTNERS.values() for route in partner.routes.values()]
    for kind in (*DESTINATIONS.values(), *SOURCES.values(), *routes):
        # Types are set above the first rows, and a store has a form of its own.
        assert set(kind.model_fields) - set(SettingsForm(kind).fields) <= {"columns", "store"}, kind
    for partner, profile in PARTNERS.items():
        url = f"/connections/{staff.onboard(partner).pk}/destination/edit/"
        assert "For example" in words(staff.open(url.replace("destination/edit/", "naming/?feed=a&type=unknown")))
        for route, kind in profile.routes.items():
            page = staff.open(f"{url}?route={route}").text
            assert all(f'name="route-{name}"' in page for name in set(kind.model_fields) - {"kind"})
            assert ("destination-bucket" in page) == kind.needs_destination
            assert not (kind.destination_kinds and "destination-role_arn" in page)


def test_the_destination_is_tested_and_its_secrets_are_kept_unseen(staff, minio):
    connection = staff.onboard("eram")
    url, bucket = f"/connections/{connection.pk}/destination/edit/", minio.new_bucket()
    given = {f"destination-{key}": value for key, value in minio.destination(bucket).items()}
    staff.send(url, "naming", save="", **given | {"destination-secret_access_key": "wrong-secret"})
    assert standing(staff, connection) == ("edit_destination", "staff")
    staff.send(url, "naming", save="", **given)
    reply = staff.send(url, "naming", save="", **{"destination-prefix": "in"})
    assert minio.secret not in reply.text and standing(staff, connection) == ("new_feed", "staff")
    example = words(staff.open(f"/connections/{connection.pk}/naming/?naming={{type}}-{{part:03d}}.json"))
    assert example.endswith(f"{bucket}/in/sales-000.json")
    assert "Did you mean 'date'" in words(staff.send(url, "naming", save="", naming="{dat}.json"))


def test_a_source_moves_from_an_upload_to_a_bucket_and_keeps_its_types(shop, staff, minio):
    shop.write(orders(1))
    shop.define()
    bucket, url = minio.new_bucket(), f"/sources/{Source.objects.get().pk}/"
    minio.client().put_object(Bucket=bucket, Key="orders/a.csv", Body=orders(4).encode())
    assert "This field is required" in words(staff.send(f"{url}?store=s3", "source-path", save=""))
    given = {f"store-{key}": value for key, value in minio.destination(bucket).items()}
    staff.send(f"{url}?store=s3", "source-path", save="", **given)
    assert minio.secret not in staff.send(url, "source-path", save="", **{"source-path": "orders/*.csv"}).text
    assert "4 valid" in staff.preview(staff.edit(shop.feed))
    assert Source.objects.get().settings.columns["price"] == "decimal"


def test_an_ambiguous_date_must_be_settled_and_a_type_can_be_overruled(staff):
    survey = staff.upload(staff.onboard("eram"), orders(1).replace(str(DAY), "03/04/2024"))
    staff.send(survey, "offer")
    assert "columns" not in Source.objects.get().declared
    assert "day" in words(staff.open(survey)).partition("leave this open")[2].lower()
    draft = staff.send(survey, "offer", **{"answer:0": "0", "type:quantity": "decimal"}).request["PATH_INFO"]
    settings = Source.objects.get().settings
    assert (settings.date_order, settings.columns["quantity"]) == ("dmy", "decimal")
    assert "2024-04-03T" in staff.preview(draft)


def test_choosing_another_sheet_shows_its_columns_first(staff):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for sheet, rows in (
        (book.active, [["a", "b"], [1, 2], [3, 4]]),
        (book.create_sheet("Other"), [["c", "d"], [5, 6]]),
    ):
        for row in rows:
            sheet.append(row)
    book.save(content)
    survey = staff.upload(staff.onboard("custom"), content.getvalue(), "book.xlsx")
    staff.send(survey, "offer", **{"answer:0": "1"})
    assert Source.objects.get().declared == {"kind": "files", "path": "book/*", "sheet": "Other"}
    assert 'name="type:c"' in staff.open(survey).text


def test_letters_of_another_code_page_are_shown_both_ways(staff):
    survey = staff.upload(staff.onboard("custom"), "id,name\n1,Ręcznik kąpielowy\n".encode("cp1250"), "towels.csv")
    assert "Ręcznik kąpielowy" in (page := words(staff.open(survey))) and "Rêcznik k¹pielowy" in page
    staff.send(survey, "offer")
    assert Source.objects.get().settings.encoding == "cp1250"


def test_uploads_are_safely_named_limited_and_can_be_removed(shop, staff, client):
    connection = staff.onboard("eram")
    survey = staff.upload(connection, "a picture", "../..~$ {date}*.png")
    assert [path.relative_to(shop.inbox).as_posix() for path in shop.inbox.rglob("*.png")] == ["uploads/_date__.png"]
    assert "cannot be read" in words(staff.open(survey))
    staff.press(f"/uploads/{Upload.objects.get().pk}/remove/")
    url = f"/sources/{Source.objects.get().pk}/upload/"
    staff.press(url, files=as_file("orders.csv", orders(3)))
    assert "3 rows" in words(staff.open(survey))
    reply = staff.client.post(url, {"files": as_file("a.csv", "a")}, CONTENT_LENGTH=str(MAX_UPLOAD_SIZE + 1))
    assert reply.status_code == 413 and Upload.objects.count() == 1
    assert client.post(url, {"files": as_file("a.csv", "a" * 3_000_000)}).status_code == 413


def test_another_window_leads_to_the_mapping_for_its_column(shop, staff):
    shop.write(orders(1))
    shop.define()
    reply = staff.send(f"/feeds/{shop.feed.pk}/schedule/", "window", window="changes", every="1h")
    draft = reply.request["PATH_INFO"]
    assert "Last changed" in words(reply) and shop.feed.window == "day"
    assert "naming: Each run's changes would overwrite" in words(staff.press(f"{draft}save/", next=draft))
    staff.send(f"{draft}schedule/", "window", naming="sales/{time}.json")
    staff.press(f"{draft}save/")
    work()
    assert (shop.feed.window, shop.feed.schedule.every, shop.feed.runs.get().status) == ("changes", "1h", "valid")


def test_a_new_feed_on_a_live_connection_starts_after_a_dry_run_of_real_rows(shop, staff):
    shop.write(orders(1))
    shop.define()
    shop.go_live()
    draft = staff.send(staff.upload(shop.connection, f"date,query,searches\n{DAY},mug,4\n"), "offer").request[
        "PATH_INFO"
    ]
    assert "Not started" in words(staff.press(f"{draft}save/"))
    feed = Feed.objects.latest("pk")
    work_on(run := feed.runs.get())
    feed.refresh_from_db()
    assert (run.date, run.records, feed.version) == (DAY, 1, feed.latest) and feed.live_since


def test_saving_brings_nothing_retired_back(shop, staff):
    shop.define()
    staff.press(reverse("retire_connection", args=[shop.connection.pk]))
    assert "is retired" in words(staff.choose_folder(shop.connection))
    assert "is retired" in words(staff.send(f"/feeds/{shop.feed.pk}/schedule/", "run_at"))
    assert shop.connection.retired_at


SHOPIFY = """\
Name,Created at,Cancelled at,Subtotal,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku
#1001,2024-06-13 10:00:00 +0100,,18.00,2,Mug,5.00,A
#1001,2024-06-13 10:00:00 +0100,,,1,Plate,10.00,B
"""


def test_a_known_export_starts_from_the_partners_starter(shop, staff):
    draft = staff.draft("eram", SHOPIFY, "orders_export.csv")
    staff.send(draft, "column", answer="left_out")
    staff.press(f"{draft}save/")
    shop.export()
    assert [line["revenue"] for line in shop.records()[0]["products"]] == [9, 9]
