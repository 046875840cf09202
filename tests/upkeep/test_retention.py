import os
import re
import time
from datetime import timedelta
from io import BytesIO

import pytest
import time_machine
from django.apps import apps
from django.utils import timezone

from feeds.actions.actor import COMMAND_LINE, Actor, Forbidden, Role
from feeds.actions.configuring import retire
from feeds.actions.deliveries import runs
from feeds.actions.deliveries.resending import resend
from feeds.actions.destinations.hosting import host_bucket, save_account
from feeds.actions.onboarding.uploads import upload
from feeds.actions.running.work import work_on
from feeds.actions.storage import inbox, the_archive
from feeds.actions.upkeep import retention
from feeds.actions.upkeep.customers import erase_customer
from feeds.base.errors import Refused
from feeds.destinations.accounts import ACCOUNTS
from feeds.models import Delivery, File, Run
from tests.portal.examples import ROW_DATA, make_examples
from tests.support.shop import DAY, Shop, orders
from tests.upkeep.holdings import everything_held


def later(days):
    return time_machine.travel(timezone.now() + timedelta(days=days))


def expire_after(days):
    with later(days):
        while retention.expire_runs():
            pass
        retention.expire_the_rest()


def kept():
    """The runs that still have their files. The archive must hold just those."""
    files = File.objects.exclude(archive_path="")
    stored = {entry.name for entry in the_archive().entries("") if "/part-" in entry.name}
    assert stored == {file.archive_path for file in files}
    return {file.result.run for file in files}


def test_in_the_end_no_row_of_data_is_held_anywhere(shop):
    make_examples(shop)
    work_on(runs.preview_re_export(COMMAND_LINE, Delivery.objects.get(feed=shop.feed, date=DAY)))
    retire.retire(COMMAND_LINE, shop.customer)  # so that nothing is still needed
    history = list(Run.objects.values_list("status", "records", "rejected_records"))

    expire_after(29)
    assert any("rejects" in entry.name for entry in the_archive().entries(""))
    expire_after(31)
    assert not any("rejects" in entry.name for entry in the_archive().entries("")) and kept()
    expire_after(91)

    assert ROW_DATA not in everything_held()
    assert list(Run.objects.values_list("status", "records", "rejected_records")) == history


def test_what_can_be_released_or_retried_stays(shop):
    shop.write(orders(3))
    shop.define()
    held = shop.export(DAY + timedelta(days=1))
    shop.outbox.mkdir(parents=True)
    (shop.outbox / "out").touch()
    failed = shop.export()
    (shop.outbox / "out").unlink()

    expire_after(400)

    assert kept() == {held, failed}
    shop.write(orders(1))
    runs.retry(COMMAND_LINE, failed)
    work_on(failed)
    assert len(shop.records()) == 3


def test_a_days_versions_stay_as_long_as_its_latest(shop):
    shop.write(orders(3))
    shop.define()
    first = shop.export()
    with later(80):
        again = resend(COMMAND_LINE, first.delivery)
        work_on(again)

    expire_after(100)
    assert kept() == {first, again}
    expire_after(171)
    assert not kept()


def test_what_a_partner_has_yet_to_pull_stays(shop):
    shop.write(orders(3))
    shop.define()
    run = shop.export()
    Delivery.objects.update(status="ready")
    expire_after(400)
    assert kept() == {run}


def test_the_last_two_snapshots_stay(shop):
    shop.write(orders(3))
    shop.define(window="all", document={"day": None})
    made = [shop.export() for _ in range(3)]
    expire_after(400)
    assert kept() == set(made[1:])


def test_never_means_never(shop, settings):
    settings.KEEP_FILES = settings.KEEP_REJECTS = None
    make_examples(shop)
    before = list(the_archive().entries(""))
    expire_after(4000)
    assert before and list(the_archive().entries("")) == before


@pytest.mark.parametrize(("window", "at_last"), [("day", ["new", "theirs"]), ("all", ["new", "old", "theirs"])])
def test_uploads_go_unless_a_source_still_needs_them(shop, window, at_last):
    def names():
        return sorted(entry.name.split("/")[1] for entry in inbox(shop.customer).entries(""))

    shop.define(window=window, document={} if window == "day" else {"day": None})
    shop.write(orders(1), "elsewhere/theirs")
    for age, name in [(2, "orders/old"), (1, "tried/unused"), (0, "orders/new")]:
        upload(COMMAND_LINE, shop.customer, name, BytesIO(b"x"))
        os.utime(shop.inbox / name, (0, time.time() - age))

    expire_after(31)
    assert names() == ["new", "old", "theirs"]
    expire_after(91)
    assert names() == at_last


def test_erasing_a_customer_leaves_nothing_of_theirs_and_all_of_anothers(shop, sign_in):
    other = Shop(shop.home, "shop2")
    other.write(orders(2))
    other.define()
    other.export()
    make_examples(shop)
    customer = shop.customer
    sign_in("operator", customer)
    with pytest.raises(Forbidden):
        erase_customer(Actor("staff", Role.STAFF), customer, "shop")
    with pytest.raises(Refused, match="to confirm"):
        erase_customer(COMMAND_LINE, customer, "shop2")

    erase_customer(COMMAND_LINE, customer, "shop")

    assert not re.search(rf"{ROW_DATA}|\bshop/|@shop\.", everything_held())
    for model in apps.get_models():
        assert not hasattr(model, "customer_id") or not model._base_manager.filter(customer=customer.pk).exists()
    assert not list(shop.home.glob("*/shop")) and len(other.records()) == 2 and len(kept()) == 1


def test_erasing_a_customer_empties_only_their_part_of_the_bucket(shop, bucket, minio):
    for one in (shop, Shop(shop.home, "shop2")):
        one.define()
        upload(COMMAND_LINE, one.customer, "orders/a.csv", BytesIO(orders(1).encode()))
        one.export()

    erase_customer(COMMAND_LINE, shop.customer, "shop")

    assert [name.split("/")[2] for name in minio.files(bucket)] == ["shop2", "shop2"]


def test_erasing_a_customer_empties_their_hosted_bucket(shop, minio):
    shop.write(orders(1))
    shop.define()
    keys = {key: value for key, value in minio.destination("").items() if key not in ("kind", "bucket")}
    account = save_account(COMMAND_LINE, "ours", ACCOUNTS.build({"kind": "aws", **keys}), is_new=True)
    hosted = host_bucket(COMMAND_LINE, shop.connection, account).bucket
    shop.export()
    assert minio.files(hosted)

    [left] = erase_customer(COMMAND_LINE, shop.customer, "shop")

    assert not minio.files(hosted) and hosted in left
