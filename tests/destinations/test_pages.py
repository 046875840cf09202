"""Hosted buckets, the engineer's link and the hand-over, through their pages."""

import re
from datetime import timedelta

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.destinations.connection_tests import evidence
from feeds.actions.destinations.engineer_links import create_link
from feeds.models import AuditEntry, Claim, CloudAccount, EngineerLink
from tests.support.pages import check_page
from tests.support.s3 import s3_error
from tests.support.sftp import sftp_server
from tests.support.shop import Shop
from tests.support.stores import DAY_FOLDER, READER, checks_of, connect, failed

FOLDER = {"kind": "folder", "path": "out"}
ROLE = "arn:aws:iam::111122223333:role/feedport"


@pytest.fixture
def add_account(sign_in, minio, front):
    def add(**changes):
        keys = {"access_key_id": minio.key, "secret_access_key": minio.secret}
        form = {"name": "ours", "endpoint_url": front.url, "hosts_buckets": "on", "retention_days": 30, **keys}
        return sign_in("admin").post("/cloud-accounts/new/?kind=aws", form | changes, follow=True)

    return add


def host_bucket(shop, client):
    return client.post(f"/connections/{shop.connection.pk}/destination/host-bucket/", {"account": "ours"}, follow=True)


def test_staff_host_a_private_bucket_in_one_step(shop, sign_in, minio, add_account):
    assert minio.secret not in add_account().text + str([*CloudAccount.objects.values(), *AuditEntry.objects.values()])
    connect(shop, FOLDER, reader=READER)

    host_bucket(shop, sign_in("staff"))

    bucket = shop.connection.settings.destination.bucket
    [rule] = minio.client().get_bucket_lifecycle_configuration(Bucket=bucket)["Rules"]
    assert bucket.startswith("feedport-shop-eram-") and rule["Expiration"] == {"Days": 30}
    outcomes = {check.title: check.outcome for check in evidence(shop.connection).checks}
    assert outcomes["The partner's access"] == outcomes["Closed to the public"] == "passed"
    assert shop.export().status == "delivered" and len(minio.files(bucket)) == 1
    assert "already" in host_bucket(shop, sign_in("staff")).text
    removing = sign_in("admin").post(f"/cloud-accounts/{CloudAccount.objects.get().pk}/remove/", follow=True)
    assert "shop/eram uses this account" in removing.text


def test_our_account_reaches_only_this_customers_bucket_at_its_own_endpoint(shop, sign_in, minio, add_account):
    add_account()
    connect(shop, FOLDER)
    host_bucket(shop, sign_in("staff"))
    hosted, other = shop.connection.declared["destination"], Shop(shop.home, "other")

    connect(other, hosted | {"prefix": "other"})
    assert "hosts no bucket" in failed(other)["Connect"]
    connect(shop, hosted | {"endpoint_url": minio.url})
    assert "cannot be used at this endpoint" in failed(shop)["Connect"]


def test_a_bucket_that_cannot_be_set_up_is_not_left_behind(shop, sign_in, minio, front, add_account):
    add_account(bucket_prefix="doomed")
    front.intercept = lambda asked: "lifecycle" in asked.path and s3_error(403, "AccessDenied")
    connect(shop, FOLDER)

    assert "s3:PutLifecycleConfiguration" in host_bucket(shop, sign_in("staff")).text

    assert not [one for one in minio.client().list_buckets()["Buckets"] if one["Name"].startswith("doomed")]
    assert shop.connection.declared["destination"] == FOLDER and not Claim.objects.exists()


def test_the_hosts_identity_assumes_roles_once_an_admin_chooses_it(shop, minio, front, add_account, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", minio.key)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", minio.secret)
    connect(shop, {"kind": "s3", "bucket": minio.new_bucket(), "endpoint_url": front.url, "role_arn": ROLE})
    front.trusts = lambda given, ours=str(shop.customer.external_id): given == ours
    assert "Connect" in failed(shop)

    principal = "arn:aws:iam::444455556666:role/portal"
    add_account(access_key_id="", secret_access_key="", use_host_identity="on", principal=principal)

    assert checks_of(shop)["Write"].outcome == "passed"


def link_for(shop, kind="s3"):
    return f"/enter/{create_link(COMMAND_LINE, shop.connection, kind)}/"


def test_the_engineer_enters_a_bucket_and_the_link_is_then_used_up(shop, sign_in, minio):
    connect(shop, FOLDER, reader=READER)
    made = sign_in("staff").post(f"/connections/{shop.connection.pk}/destination/link/", {"kind": "s3"})
    link, engineer = re.search(r"/enter/[\w-]+/", made.text)[0], Client()
    form = minio.destination(minio.new_bucket()) | {"account": "ours"}
    assert link[7:-1] not in str(list(EngineerLink.objects.values()))
    assert str(shop.customer.external_id) in engineer.get(link).text

    refused = engineer.post(link, form | {"secret_access_key": "mistyped-secret"}).text
    assert "Check the secret access key" in refused and "mistyped-secret" not in refused
    assert shop.connection.declared["destination"] == FOLDER

    saved = engineer.post(link, form).text
    assert "It is saved" in saved and READER in saved and minio.secret not in saved
    assert "account" not in shop.connection.declared["destination"] and not evidence(shop.connection).failures
    assert shop.export().status == "delivered" and engineer.get(link).status_code == 404
    assert AuditEntry.objects.filter(actor__contains="engineer", action="changed the connection").exists()


def test_a_link_expires_and_can_be_replaced_or_revoked(shop, sign_in):
    connect(shop, FOLDER)
    first, second = link_for(shop), link_for(shop, "gcs")
    assert (Client().get(first).status_code, Client().get(second).status_code) == (404, 200)
    assert "impersonate" not in Client().get(second).context["form"].fields
    with time_machine.travel(timezone.now() + timedelta(days=3, minutes=1)):
        assert Client().get(second).status_code == 404
    sign_in("staff").post(f"/connections/{shop.connection.pk}/destination/link/revoke/")
    assert Client().post(second).status_code == 404


def test_on_a_live_connection_a_link_replaces_credentials_and_nothing_else(shop, minio):
    bucket, elsewhere = minio.new_bucket(), minio.new_bucket()
    connect(shop, minio.destination(bucket))
    link = link_for(shop)
    shop.go_live()
    connect(shop, minio.destination(bucket) | {"secret_access_key": "revoked"})

    assert set(Client().get(link).context["form"].fields) == {"access_key_id", "secret_access_key"}
    assert "It is saved" in Client().post(link, minio.destination(elsewhere)).text

    assert shop.export().status == "delivered" and minio.files(elsewhere) == {}
    assert shop.feed.latest.number == 1


def test_the_hand_over_has_what_the_partner_needs_and_no_secret(shop, sign_in, minio):
    bucket = minio.new_bucket()
    connect(shop, minio.destination(bucket) | {"prefix": "ours"}, reader=READER, run_at="04:30")
    shop.export()

    page = sign_in("staff").get(f"/connections/{shop.connection.pk}/hand-over/")

    text = page.context["sheet"].text
    for fact in (
        bucket,
        "us-east-1",
        READER,
        f"ours/{DAY_FOLDER}/part_00.json.gz",
        "prefix: ours/eram/",
        '{"order_id":"1"',
    ):
        assert fact in text
    assert text.count("eram/sales/") == text.count("ours/eram/sales/")
    assert "ours/eram/sales/YYYYMMDD/part_NN.json.gz" in text
    assert "starts at 04:30 and is due by 07:30, Europe/London" in text
    assert minio.key not in page.text and minio.secret not in page.text


def test_from_the_link_to_the_applied_policy_in_a_browser(shop, browser, minio, add_account, settings, tmp_path):
    add_account(principal="arn:aws:iam::444455556666:user/feedport")
    connect(shop, FOLDER, reader=READER)
    access, staff, engineer = f"/connections/{shop.connection.pk}/destination/", browser("staff"), browser()
    staff.goto(access)
    staff.get_by_role("button", name="Make a link").click()
    engineer.goto(staff.locator("#link-address").inner_text().removeprefix(settings.SITE_URL))
    engineer.get_by_text("More settings").click()
    for name, value in (minio.destination("misspelt")).items():
        if name != "kind":
            engineer.locator(f"[name={name}]").fill(value)
    engineer.get_by_role("button", name="Test and save").click()
    engineer.get_by_text("Check the bucket's name").wait_for()
    check_page(engineer)
    engineer.locator("[name=bucket]").fill(minio.new_bucket())
    engineer.get_by_role("button", name="Test and save").click()
    engineer.get_by_role("heading", name="It is saved").wait_for()

    staff.goto(access)
    staff.get_by_text("Too little").wait_for()
    check_page(staff)
    staff.get_by_role("link", name="Policy").click()
    staff.get_by_role("button", name="Apply this change").wait_for()
    check_page(staff)
    staff.get_by_role("button", name="Apply this change").click()
    staff.get_by_text("In place").wait_for()

    staff.get_by_role("link", name="Destination").click()
    staff.get_by_role("link", name="Hand-over").click()
    staff.get_by_role("button", name="Copy as text").wait_for()
    check_page(staff)

    with sftp_server(tmp_path / "root") as server:
        connect(shop, server | {"host_key": None})
        staff.goto(access)
        staff.get_by_role("button", name="pin this key").click()
        staff.get_by_text("Pinned", exact=True).wait_for()
        staff.get_by_role("button", name="Test connection").click()
        staff.get_by_text("It is the confirmed one").wait_for()
        staff.get_by_text("Pinned", exact=True).wait_for()
