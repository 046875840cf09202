"""A run's life: versions and the gate, the lease, retries, and what supersedes what."""

import os
from datetime import timedelta

import pytest
import time_machine
from django.db import IntegrityError, OperationalError, transaction
from django.utils import timezone

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.alerts.raising import raise_alerts
from feeds.actions.configuring import stages
from feeds.actions.deliveries import runs
from feeds.actions.running import rechecks
from feeds.actions.running.journal import RunJournal
from feeds.actions.running.lease import claim
from feeds.actions.running.outcomes import ask_for_recheck
from feeds.actions.running.work import attempt, work
from feeds.actions.scheduling.tick import tick
from feeds.actions.storage import host_for, scratch_root
from feeds.base.errors import Failure, Refused, Side
from feeds.destinations.folder import LocalFolder
from feeds.models import Alert, Run
from tests.support.shop import DAY, orders

NOON = "2024-06-14 11:00:00+00:00"


@pytest.fixture
def clock():
    with time_machine.travel(NOON) as clock:
        yield clock


@pytest.fixture
def live(shop, clock):
    shop.define(part_size="1kb")
    shop.write(orders(12))
    shop.go_live()
    tick(), work()
    return shop


def refuse(monkeypatch, method, when=lambda *_: True, retry=True):
    real = getattr(LocalFolder, method)

    def refusing(store, *arguments):
        if when(*arguments):
            raise Failure(Side.DESTINATION, "Refused.", retry=retry)
        return real(store, *arguments)

    monkeypatch.setattr(LocalFolder, method, refusing)


def test_the_gate_wants_a_test_run_of_this_very_version(shop):
    shop.define()
    shop.write(orders(1))
    assert shop.connection.stage == "draft"
    assert shop.export().is_test and shop.connection.stage == "testing"
    shop.define(document={"where": "quantity > 0"})
    with pytest.raises(Refused, match="version 2"):
        stages.go_live(COMMAND_LINE, shop.connection, "support")
    assert (shop.connection.stage, shop.connection.confirmed_by) == ("testing", "")

    shop.export()
    shop.define(document={"where": "quantity > 0"}, run_at="06:00")
    stages.go_live(COMMAND_LINE, shop.connection, "support")
    assert shop.connection.stage == "live" and not shop.export().is_test


def test_an_edit_of_a_live_feed_takes_over_only_after_a_dry_run_passes(live):
    live.define(part_size="1kb", document={"where": "missing > 0"})
    work()
    assert (live.feed.version.number, live.export().status) == (1, "delivered")

    before = live.files()
    live.define(document={"where": "quantity > 0"})
    work()
    assert (live.feed.version.number, live.files()) == (3, before)


def test_asking_twice_makes_one_run_and_the_database_holds_that(live):
    first = runs.export(COMMAND_LINE, live.feed, DAY)
    assert runs.re_export(COMMAND_LINE, first.delivery) == first
    first.pk = None
    with pytest.raises(IntegrityError), transaction.atomic():
        first.save()


def test_a_retry_sends_the_archived_files_and_a_half_done_replacement_is_driven_on(live, monkeypatch, clock):
    live.write(orders(12).replace("Mug", "Cup"))
    with monkeypatch.context() as patch:
        refuse(patch, "put", lambda file, *_: "part_01" in file.name, retry=False)
        run = live.export()
    assert (run.status, run.delivery.status) == ("waiting", "partly_replaced")
    with pytest.raises(Refused, match="must finish"):
        runs.cancel(COMMAND_LINE, run)

    live.write(orders(1))
    clock.shift(timedelta(minutes=31))
    work()
    run.refresh_from_db()
    assert (run.status, run.attempts, run.delivery.status) == ("delivered", 2, "delivered")
    assert [record["products"][0]["name"] for record in live.records()] == ["Cup"] * 12


def test_a_destination_that_takes_nothing_has_replaced_nothing(live, monkeypatch):
    live.write(orders(12).replace("Mug", "Cup"))
    refuse(monkeypatch, "put", retry=False)
    run = live.export()
    assert (run.status, run.delivery.status, len(live.records())) == ("failed", "failed", 12)


def keep_trying(run, clock, times):
    """The waits between attempts, in half minutes."""
    waits = []
    while run.status == "waiting" and len(waits) < times:
        assert claim(run.pk) is None
        waits.append(round((run.next_attempt_at - timezone.now()) / timedelta(seconds=30)))
        clock.move_to(run.next_attempt_at)
        attempt(claim(run.pk))
        run.refresh_from_db()
    return waits


def export_day_before(shop, count=1):
    shop.write(orders(count, DAY - timedelta(days=1), first=50), "orders/before.csv")
    return shop.export(DAY - timedelta(days=1))


def test_retries_back_off_and_a_long_outage_mends_itself(live, monkeypatch, clock):
    refuse(monkeypatch, "put")
    run = export_day_before(live)
    assert keep_trying(run, clock, 16) == [1, 2, 4, 8, 16, 32, *[60] * 10]
    monkeypatch.undo()
    keep_trying(run, clock, 1)
    assert run.status == "delivered"


def test_retries_end_after_a_week(live, monkeypatch, clock):
    refuse(monkeypatch, "put")
    run = export_day_before(live)
    Run.objects.filter(pk=run.pk).update(failed_attempts=7 * 48)
    assert (len(keep_trying(run, clock, 10)), run.status) == (4, "failed")


def test_of_a_snapshots_runs_only_the_latest_outlasts_an_outage(shop, monkeypatch, clock):
    shop.define(window="all", every="1h", document={"day": None}, naming="all-{date}.json")
    shop.write(orders(2))
    shop.go_live()
    refuse(monkeypatch, "put")
    for _ in range(14):
        clock.shift(timedelta(minutes=31))
        tick(), work()
    first, *_, last = Run.objects.filter(is_test=False).order_by("pk")
    assert (first.status, first.attempts, last.status) == ("failed", 10, "waiting")


@pytest.mark.parametrize("refused", ["part_00", "part_01"])
def test_a_first_delivery_that_stops_between_parts_says_so_and_is_driven_on(live, monkeypatch, clock, refused):
    refuse(monkeypatch, "put", lambda file: refused in file.name, retry=False)
    run = export_day_before(live, 12)
    raise_alerts()
    assert (run.status, run.message) == ("waiting", "Refused. Only 1 of the 2 parts of sales have arrived.")
    assert Alert.objects.get(delivery=run.delivery).kind == "failed"
    monkeypatch.undo()
    keep_trying(run, clock, 1)
    assert (run.status, len(live.records())) == ("delivered", 24)


def test_a_run_that_has_begun_to_write_outlives_any_number_of_workers(live, monkeypatch, clock):
    def die(*_):
        raise SystemExit

    live.write(orders(12, DAY - timedelta(days=1), first=50), "orders/before.csv")
    run = runs.export(COMMAND_LINE, live.feed, DAY - timedelta(days=1))
    monkeypatch.setattr(LocalFolder, "verify", die)
    while lease := claim(run.pk):
        with pytest.raises(SystemExit):
            attempt(lease)
        clock.shift(timedelta(seconds=41))
        tick()
    run.refresh_from_db()
    assert (run.status, run.message) == ("waiting", "The worker was lost 3 times during this run.")
    monkeypatch.undo()
    keep_trying(run, clock, 1)
    assert (run.status, len(live.records())) == ("delivered", 24)


def test_a_recheck_is_not_forgotten_when_a_run_gets_in_its_way(live, monkeypatch, clock):
    delivery, right = live.feed.deliveries.get(), live.files()
    next(live.outbox.rglob("part_00*")).write_bytes(b"written late")
    ask_for_recheck(delivery.latest_run)
    with monkeypatch.context() as patch:
        patch.setattr(rechecks, "sweep", lambda _: claim(runs.export(COMMAND_LINE, live.feed, DAY).pk))
        work()
    runs.cancel(COMMAND_LINE, Run.objects.latest("pk"))
    clock.shift(timedelta(minutes=6))
    work()
    assert live.files() == right


def test_a_late_write_over_a_newer_snapshot_is_put_right(shop, clock):
    shop.define(window="all", document={"day": None}, naming="all.json")
    shop.write(orders(2))
    shop.go_live()
    older, old_bytes = shop.export(), shop.files()["all.json"]
    shop.write(orders(3))
    shop.export()

    (shop.outbox / "out/all.json").write_bytes(old_bytes)
    ask_for_recheck(older)
    work()

    assert len(shop.records()) == 3


def test_files_that_the_partner_takes_away_are_not_sent_again_after_a_lost_worker(shop, clock):
    shop.define(connection={"destination": {"kind": "folder", "path": "out", "files_stay": False}})
    shop.write(orders(2))
    run = shop.export()
    next(shop.outbox.rglob("part_00*")).unlink()
    ask_for_recheck(run)
    work()
    assert (shop.files(), Run.objects.count()) == ({}, 1)


def test_a_worker_that_loses_its_database_while_writing_asks_for_a_recheck(live, monkeypatch):
    def cut_off(*_):
        raise OperationalError

    monkeypatch.setattr(RunJournal, "verified", cut_off)
    with pytest.raises(OperationalError):
        live.export()
    assert live.feed.deliveries.get().recheck_at


def test_scratch_folders_go_when_their_process_has(live, clock):
    (left := scratch_root() / "job-of-a-killed-worker").mkdir()
    with host_for(live.customer) as host:
        for folder in (left, host.scratch):
            os.utime(folder, (0, 0))
        work()
        assert list(scratch_root().iterdir()) == [host.scratch]


def test_a_superseded_run_is_never_released(live):
    live.write(orders(1))
    held = live.export()
    live.write(orders(11))
    live.export()
    with pytest.raises(Refused, match="newer run"):
        runs.release(COMMAND_LINE, held)
    assert len(live.records()) == 11


def test_a_worker_that_lost_its_lease_writes_and_records_nothing(live, clock):
    run = runs.export(COMMAND_LINE, live.feed, DAY)
    stale = claim(run.pk)
    clock.shift(timedelta(seconds=41))
    tick(), work()
    delivered = live.files()

    live.write(orders(10))
    attempt(stale)
    run.refresh_from_db()
    assert (run.status, run.attempts, run.records, live.files()) == ("delivered", 2, 12, delivered)


def test_what_a_lost_worker_wrote_late_is_found_and_resent(live, clock, monkeypatch):
    live.write(orders(5).replace("Mug", "Old"))
    stale, put = claim(runs.export(COMMAND_LINE, live.feed, DAY, release=True).pk), LocalFolder.put
    right = {}

    def freeze_then_put(store, *arguments):
        """The worker stalls with an upload in hand, while another finishes its run and a newer one."""
        monkeypatch.undo()
        with COMMAND_LINE.scope():
            clock.shift(timedelta(seconds=41))
            tick(), work()
            live.write(orders(6))
            live.export()
        right.update(live.files())
        put(store, *arguments)

    monkeypatch.setattr(LocalFolder, "put", freeze_then_put)
    attempt(stale)
    work()
    assert right and live.files() == right


def test_a_run_that_keeps_killing_its_worker_fails_in_the_end(live, clock):
    run = runs.export(COMMAND_LINE, live.feed, DAY)
    while claim(run.pk):
        clock.shift(timedelta(seconds=41))
        tick()
    run.refresh_from_db()
    assert (run.status, run.attempts, run.side) == ("failed", 3, "feedport")


def test_a_cancelled_run_stops_before_it_writes(live):
    before = live.files()
    live.write(orders(11))
    lease = claim(runs.export(COMMAND_LINE, live.feed, DAY).pk)
    runs.cancel(COMMAND_LINE, Run.objects.get(pk=lease.run.pk))
    attempt(lease)
    assert (live.files(), live.feed.deliveries.get().status) == (before, "delivered")


def test_a_paused_connection_waits_and_catches_up_when_resumed(live, clock):
    for offset in (1, 2):
        live.write(orders(12, DAY + timedelta(days=offset), first=100 * offset), f"orders/{offset}.csv")
    stages.pause(COMMAND_LINE, live.connection)
    clock.shift(timedelta(days=2))
    tick(), work()
    assert len(live.records()) == 12

    stages.resume(COMMAND_LINE, live.connection)
    tick(), tick(), work()
    assert len(live.records()) == 36
    assert live.feed.runs.filter(purpose="scheduled").count() == 3


def test_changes_send_whole_records_picked_before_the_filter(shop, clock):
    document = {"changed": "at", "where": "quantity > 0"}
    shop.define(window="changes", naming="{time}.json", document=document)
    shop.write(orders(3))
    shop.go_live()
    clock.shift(60)
    assert shop.export().records == 3

    clock.shift(3600)
    shop.write(orders(3) + "2,2024-06-14 12:30,A2,Mug,-1,1\n")
    run = shop.export()
    assert (run.records, shop.records()[-1]["order_id"], run.results.get().tally.filtered) == (1, "2", 1)
    clock.shift(3600)
    assert shop.export().status == "skipped"
