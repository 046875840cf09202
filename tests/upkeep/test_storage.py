from dataclasses import replace
from io import BytesIO

import pytest

from feeds.actions.actor import COMMAND_LINE, Actor, Forbidden, Role
from feeds.actions.onboarding.uploads import upload
from feeds.actions.storage import inbox, open_archived, the_archive
from feeds.base.errors import Failure, Refused
from tests.support.shop import orders, parse_lines


def test_an_upload_is_delivered_and_archived(shop, either_storage):
    shop.define()
    upload(COMMAND_LINE, shop.customer, "orders/june.csv", BytesIO(b"to be replaced"))
    upload(COMMAND_LINE, shop.customer, "orders/june.csv", BytesIO(orders(3).encode()))

    run = shop.export()

    assert [entry.name for entry in inbox(shop.customer).entries("")] == ["orders/june.csv"]
    archived = run.results.get().files.get().archive_path
    with open_archived(archived) as file:
        assert len(parse_lines(file.read())) == 3 == len(shop.records())
    the_archive().delete([archived, archived])
    with pytest.raises(Failure, match="no longer in the archive"):
        open_archived(archived)


def test_with_a_bucket_nothing_stays_in_the_home(shop, bucket, minio):
    shop.define()
    upload(COMMAND_LINE, shop.customer, "orders/june.csv", BytesIO(orders(3).encode()))

    shop.export()

    archived, uploaded = minio.files(bucket)
    assert archived.startswith("state/archive/shop/") and uploaded == "state/inbox/shop/orders/june.csv"
    assert "ContentEncoding" not in minio.client().head_object(Bucket=bucket, Key=archived)
    assert {path.relative_to(shop.home).parts[0] for path in shop.home.rglob("*") if path.is_file()} == {"outbox"}


def test_a_bucket_that_refuses_is_feedports_fault(shop, bucket, settings):
    shop.define()
    settings.BUCKET = replace(settings.BUCKET, secret="not the secret")

    run = shop.export()

    assert (run.status, run.side) == ("failed", "feedport")
    assert "own bucket" in run.message


def test_a_folder_destination_needs_a_disk_that_workers_share(shop, bucket, settings):
    settings.OUTBOX = None
    shop.define()
    upload(COMMAND_LINE, shop.customer, "orders/june.csv", BytesIO(orders(3).encode()))

    assert "FEEDPORT_OUTBOX" in shop.export().fix
    assert not shop.files()


@pytest.mark.parametrize("name", ["", "../other/a.csv", "/a.csv", "a\\b.csv", "a//b.csv", ".a", "a\0", "é" * 200])
def test_a_name_that_does_not_fit_the_inbox_is_refused(shop, name):
    shop.define()
    with pytest.raises(Refused, match="cannot be a file's name"):
        upload(COMMAND_LINE, shop.customer, name, BytesIO(b"x"))
    assert not list(inbox(shop.customer).entries(""))


@pytest.mark.parametrize("name", ["orders", "orders/orders.csv/a.csv"])
def test_a_file_cannot_take_a_folders_place(shop, name):
    shop.define()
    shop.write(orders(1))
    with pytest.raises(Refused, match="both a file and a folder"):
        upload(COMMAND_LINE, shop.customer, name, BytesIO(b"x"))


def test_a_viewer_cannot_upload(shop):
    shop.define()
    with pytest.raises(Forbidden):
        upload(Actor("v", Role.VIEWER, shop.customer.pk), shop.customer, "a.csv", BytesIO(b"x"))
