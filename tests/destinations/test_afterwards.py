"""The daily check, resending a day, and clearing up after a killed worker."""

from datetime import timedelta

import pytest
from django.db.models import F

from feeds.actions.actor import COMMAND_LINE, Actor, Forbidden, Role
from feeds.actions.alerts.raising import raise_alerts
from feeds.actions.configuring.retire import retire
from feeds.actions.deliveries.resending import resend
from feeds.actions.destinations.inspection import inspect_next
from feeds.actions.running.outcomes import ask_for_recheck
from feeds.actions.running.work import work
from feeds.base.errors import Refused
from feeds.destinations.base import unfinished_stem
from feeds.destinations.folder import UNFINISHED
from feeds.models import Alert, Delivery, Event, Run
from tests.support.shop import orders
from tests.support.stores import DAY_FOLDER, connect

FOLDER = {"kind": "folder", "path": "out"}
PART = f"{DAY_FOLDER}/part_00.json.gz"


def pass_time(**time):
    """By ageing the rows: a store refuses requests from a clock that is wrong."""
    Run.objects.update(finished_at=F("finished_at") - timedelta(**time))
    Delivery.objects.update(inspected_at=F("inspected_at") - timedelta(**time))


def damage_after(**time):
    pass_time(**time)
    while inspect_next():
        pass
    assert not Event.objects.filter(text__contains="could not look").exists()
    return Delivery.objects.exclude(damage="").values_list("damage", flat=True).first()


def deliver(shop, destination, count=3, **feed):
    connect(shop, destination, count, look_back_days=0, **feed)
    shop.go_live()
    return shop.export()


def test_files_that_have_gone_or_changed_are_flagged_and_one_action_resends_them(shop, sign_in, minio):
    bucket, client = minio.new_bucket(), minio.client()
    run = deliver(shop, minio.destination(bucket), 20, part_size="1KB")
    sent = minio.files(bucket)
    assert damage_after(hours=25) is None
    client.delete_object(Bucket=bucket, Key=f"{DAY_FOLDER}/part_01.json.gz")
    client.put_object(Bucket=bucket, Key=PART, Body=sent[PART][::-1])
    assert damage_after(hours=1) is None  # once a day

    pass_time(hours=24)
    work()
    raise_alerts()

    assert Delivery.objects.get().damage == f"{PART} is different. {DAY_FOLDER}/part_01.json.gz is missing."
    assert Alert.objects.get(delivery=run.delivery).kind == "files_gone"
    operator = sign_in("operator", shop.customer)
    assert "Resend from the archive" in operator.get(f"/runs/{run.pk}/").text
    assert f"{PART} is different" in operator.get(f"/customers/{run.customer_id}/").text
    dashboard = sign_in("staff").get(f"/?until={run.date}").text
    assert "Missing or changed" in dashboard and f"/deliveries/{run.delivery_id}/resend/" in dashboard

    shop.write("the source is of no use now")
    operator.post(f"/deliveries/{run.delivery_id}/resend/")
    work()
    raise_alerts()

    assert minio.files(bucket) == sent and not Delivery.objects.get().damage
    assert not Alert.objects.filter(delivery=run.delivery, is_open=True).exists()


def test_parts_that_a_re_export_removed_are_no_damage(shop):
    deliver(shop, FOLDER, 20, part_size="1KB")
    shop.write(orders(12))
    assert shop.export().status == "delivered"
    assert damage_after(hours=25) is None and Delivery.objects.get().inspected_at


@pytest.mark.parametrize(
    ("files_stay", "days", "damage"), [(True, 2, f"{PART} is missing."), (False, 2, None), (True, 8, None)]
)
def test_only_recent_files_that_should_stay_are_missed(shop, files_stay, days, damage):
    deliver(shop, FOLDER | {"files_stay": files_stay})
    (shop.outbox / "out" / PART).unlink()
    assert damage_after(days=days) == damage


def test_what_a_killed_worker_left_is_removed(shop, minio):
    bucket = minio.new_bucket()
    connect(shop, FOLDER)
    shop.export()
    connect(shop, minio.destination(bucket))
    run = shop.export()
    left = shop.outbox / UNFINISHED / f"{unfinished_stem(str(shop.outbox / 'out' / PART))}1"
    left.write_bytes(b"half")
    minio.client().create_multipart_upload(Bucket=bucket, Key=PART)

    ask_for_recheck(run)
    work()

    assert not left.exists() and "Uploads" not in minio.client().list_multipart_uploads(Bucket=bucket)


def test_a_resend_passes_the_same_gate_as_any_run(shop):
    connect(shop, FOLDER, 3)
    tested = shop.export()
    with pytest.raises(Forbidden):
        resend(Actor("an operator", Role.OPERATOR, shop.customer.pk), tested.delivery)

    retire(COMMAND_LINE, shop.feed)
    with pytest.raises(Refused, match="is retired"):
        resend(COMMAND_LINE, tested.delivery)
    assert Run.objects.count() == 1
