import gzip
import json
import subprocess
import sys
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from feeds.actions.actor import Actor, Forbidden, Role
from feeds.actions.running.work import work
from feeds.actions.tokens import add_token
from feeds.models import AuditEntry, Customer, Run
from tests.support.api import FEED, Api
from tests.support.servers import ROOT
from tests.support.shop import DAY, SOURCE, definition, orders, parse_lines
from tests.upkeep.holdings import everything_held

CONNECTION = "/customers/shop/connections/eram"
S3 = {"kind": "s3", "bucket": "bucket", "access_key_id": "the-id", "secret_access_key": "the-secret"}


def finished(api, run):
    work()
    return api("get", f"/runs/{run['id']}")


def test_a_customer_goes_from_nothing_to_live(shop):
    api, given = Api(), definition()["connections"]["eram"]
    feed = given.pop("feeds")["sales"] | {"allow_rejects": "50%"}
    api("put", "/customers/shop", {"timezone": "Europe/London"})
    api("put", "/customers/shop/inbox/orders/a.csv", orders(3) + f"9,{DAY},A,Mug,many,1\n", content_type="text/csv")
    api("put", "/customers/shop/sources/orders", SOURCE)
    api("put", CONNECTION, given)
    assert api("put", FEED, feed)["version"] == 1
    assert "No test run" in api("post", f"{CONNECTION}/go-live", status=409)["message"]

    assert finished(api, api("post", f"{FEED}/dry-run", {"date": DAY}, 202))["status"] == "valid"
    run = finished(api, api("post", f"{FEED}/export", {"date": DAY}, 202))
    api("post", f"{CONNECTION}/confirm", {"confirmed_by": "eRAM support"})

    assert all(item["is_met"] for item in api("get", f"{CONNECTION}/checklist"))
    assert api("post", f"{CONNECTION}/go-live")["stage"] == "live"
    [result] = run["results"]
    assert (run["status"], run["is_test"], result["counts"]["rejected"]) == ("delivered", True, 1)
    assert parse_lines(api("get", f"/files/{result['files'][0]['id']}")) == shop.records()
    assert json.loads(gzip.decompress(api("get", f"/results/{result['id']}/rejects")))["key"] == "9"
    assert {entry["actor"] for entry in api("get", "/audit?customer=shop")["results"]} == {str(api.token)}


def test_a_pipeline_says_that_a_days_data_is_ready(shop):
    shop.write(orders(1))
    shop.define()
    shop.go_live()
    api, day = Api("operator", shop.customer), DAY + timedelta(days=1)
    api("put", "/customers/shop/inbox/orders/next.csv", orders(2, day, first=10), content_type="text/csv")

    first, again = (api("post", f"{FEED}/export", {"date": day}, 202) for _ in range(2))

    assert first["id"] == again["id"] and first["is_unfinished"]
    assert finished(api, first)["records"] == 2
    assert api("post", f"{FEED}/export", {"date": day, "only_once": True})["id"] == first["id"]
    assert api("post", f"{FEED}/export", {"date": day}, 202)["purpose"] == "re_export"
    assert "has not ended" in api("post", f"{FEED}/export", {"date": "2999-01-01"}, 409)["message"]
    api("post", f"{FEED}/export", {"day": day}, 422)  # or yesterday would be sent instead
    api("post", f"{FEED}/export", {"date": day, "release": True}, 403)


def test_a_source_a_destination_and_a_file_are_checked(shop):
    shop.write(orders(2))
    shop.define()
    api = Api()

    assert api("post", "/customers/shop/sources/orders/survey")["day_column"] == "at"
    assert "passed" in {check["outcome"] for check in api("post", f"{CONNECTION}/test")}
    checked = api("post", "/partners/eram/check/sales", '{"order_id": "1"}\n', content_type="application/x-ndjson")
    assert checked["invalid"] == 1 and "created_at" in [finding["field"] for finding in checked["findings"]]


def test_lists_are_paged_and_filtered(shop):
    shop.write(orders(1))
    shop.define()
    api = Api()
    api("post", f"{FEED}/backfills", {"first": DAY, "last": DAY + timedelta(days=4)}, 202)
    work()

    seen, following = [], "/deliveries?page_size=2"
    while following:
        page = api("get", following.rpartition("/api/v1")[2])
        seen, following = [*seen, [one["date"][-2:] for one in page["results"]]], page["next"]

    assert seen == [["17", "16"], ["15", "14"], ["13"]]
    assert [one["records"] for one in api("get", "/deliveries?status=delivered&feed=sales")["results"]] == [1]


def test_settings_can_be_sent_back_without_losing_or_redirecting_a_secret(shop):
    shop.define(connection={"destination": S3})
    api = Api()
    settings = api("get", CONNECTION)["settings"]
    assert "the-secret" not in str(settings)

    api("put", CONNECTION, settings | {"naming": "new/{type}/{date}.json"})
    elsewhere = settings["destination"] | {"endpoint_url": "http://127.0.0.1:9"}
    refusal = api("put", CONNECTION, settings | {"destination": elsewhere}, 422)
    api("put", CONNECTION, settings | {"destination": S3 | {"secret_access_key": "${KEY}"}}, 422)

    assert refusal["details"][0]["place"] == "connections.eram.destination.access_key_id"
    assert "the-secret" in shop.connection.settings_with_secrets().secrets().values()


def test_a_dry_run_of_apply_tells_what_would_change_and_changes_nothing(shop):
    shop.write(orders(1))
    api = Api()
    assert len(api("post", "/apply?dry_run=true", definition())["changes"]) == 4 and not Customer.objects.exists()
    api("post", "/apply", definition())
    shop.go_live()
    before = AuditEntry.objects.count(), Run.objects.count(), shop.feed.latest

    told = api("post", "/apply?dry_run=true", definition(allow_rejects="1%"))

    assert told["changes"][0]["changes"] == [{"place": "allow_rejects", "before": None, "after": "1%"}]
    assert (told["feeds"][0]["version"], told["feeds"][0]["waits_for_dry_run"]) == (2, True)
    assert (AuditEntry.objects.count(), Run.objects.count(), shop.feed.latest) == before


def test_the_command_has_the_same_dry_run(feedport):
    feedport.apply(definition(connection={"destination": S3}))
    path = feedport.home / "definition.yaml"
    assert "Nothing would change" in feedport("apply", path, "--dry-run")
    path.write_text(path.read_text().replace("the-secret", "another").replace("orders/*", "sales/*"))

    said = feedport("apply", path, "--dry-run")

    assert '"orders/*" -> "sales/*"' in said and "version 2" in said and "(new)" in said and "another" not in said
    assert "orders/*" in feedport("dump", "shop")


def test_a_person_is_erased(shop):
    shop.write(orders(2).replace("Mug", "ann@example.com", 1))
    shop.define()
    run, api = shop.export(), Api()

    erasure = api("post", "/customers/shop/erasures", {"identifiers": ["ann@example.com"]}, 202)
    work()

    assert [one["run_id"] for one in api("get", f"/erasures/{erasure['id']}/runs")["results"]] == [run.pk]
    assert api("post", f"/erasures/{erasure['id']}/re-export", status=202) == {"queued": 1}
    work()
    assert [record["order_id"] for record in shop.records()] == ["2"]


@pytest.mark.parametrize(
    ("headers", "status"), [({"CONTENT_LENGTH": ""}, 411), ({"CONTENT_LENGTH": str(10**11)}, 413), ({}, 415)]
)
def test_an_upload_that_would_be_stored_wrongly_is_refused(shop, headers, status):
    shop.define()
    kind = "text/csv" if headers else "multipart/form-data; boundary=x"
    Api()("put", "/customers/shop/inbox/a.csv", "a,b\n", status, content_type=kind, **headers)
    assert not shop.inbox.exists()


@pytest.mark.parametrize("body", ["{", '{"name": "\\u0000"}', '{"name": "\\ud800"}', '{"name": NaN}', "[" * 5000])
def test_a_body_that_is_not_plain_json_is_refused(home, body):
    assert Api()("put", "/customers/shop", body, 400)["message"]


def test_a_token_is_stored_hashed_and_ends_when_it_should(shop, sign_in):
    shop.define()
    staff = sign_in("staff")
    form = {"name": "Airflow", "role": "viewer", "customer": shop.customer.pk, "days": 2}
    made = staff.post("/tokens/new/", form).context
    headers = {"Authorization": f"Bearer {made['secret']}"}

    assert staff.get("/api/v1/me", headers=headers).json()["customer"] == "shop"
    assert made["secret"] not in everything_held() + staff.get("/tokens/").text
    with time_machine.travel(timezone.now() + timedelta(days=3)):
        assert staff.get("/api/v1/me", headers=headers).status_code == 401
    staff.post(f"/tokens/{made['token'].pk}/revoke/")
    assert staff.get("/api/v1/me", headers=headers).status_code == 401
    with pytest.raises(Forbidden):
        add_token(Actor("staff", Role.STAFF), "mine", Role.ADMIN, None, None)


def test_an_export_does_not_load_the_api(feedport):
    feedport.write(orders(1))
    feedport.apply(definition())
    command = [sys.executable, "-X", "importtime", ROOT / "manage.py", "export", "shop/eram/sales", "--date", str(DAY)]

    imports = subprocess.run(command, env=feedport.env, capture_output=True, text=True, check=True).stderr

    assert "duckdb" in imports and not any(name in imports for name in ("ninja", "prometheus", "storages", "boto3"))
