"""Syncs of one connection and type go one at a time and in order, and an unknown outcome blocks the next."""

import pytest

from feeds.actions.actor import COMMAND_LINE, Actor, Role
from feeds.actions.deliveries import runs
from feeds.actions.deliveries.resending import resend
from feeds.actions.running.lease import claim, reclaim_lost_runs
from feeds.actions.running.outcomes import MAX_FAILED_ATTEMPTS
from feeds.actions.running.work import attempt, work_on
from feeds.base.errors import Refused
from feeds.models import Run
from feeds.partners.boxalino.api import Api
from tests.partners.boxalino.store import delta, full, models
from tests.support.boxalino import BROKEN_OFF, as_json
from tests.support.servers import free_port
from tests.support.web import Reply

USERS = full(documents=[{"type": "doc_user", "source": "products", "fields": {"persona_id": "sku"}}])


@pytest.fixture
def live(store, boxalino):
    store.launch(boxalino.route(), full=full(), delta=delta(), users=USERS)
    store.run("delta")
    boxalino.calls.clear()
    return store


def test_runs_of_one_type_take_turns_and_other_types_do_not_wait(live):
    live.later(1)
    first, second, other = live.ask("full"), live.ask("delta"), live.ask("users")

    lease = claim(first.pk)

    assert claim(second.pk) is None and claim(other.pk)
    attempt(lease)
    assert claim(second.pk)


def test_two_runs_in_one_second_get_different_timestamps(store):
    store.connect()

    store.run("full")
    store.run("delta", minutes=0)  # also a full, as every test run is

    assert [name for name in store.files() if name.startswith("doc_product")] == [
        "doc_product_F_20240613081000.json",
        "doc_product_F_20240613081001.json",
    ]


def test_a_sync_that_times_out_is_settled_by_asking_and_is_not_sent_again(store, boxalino):
    store.connect(boxalino.route(sync_timeout="1s"))
    boxalino.fail("/sync", boxalino.silence, after=True)
    boxalino.fail("/sync/check", as_json({}))  # still at work

    run = store.run()
    assert run.outcome == "Outcome unknown" and "did not answer in time" in run.message
    store.work(1, run)

    assert run.outcome == "Delivered" and boxalino.calls[-3:] == ["/sync", "/sync/check", "/sync/check"]


@pytest.mark.parametrize("how", [BROKEN_OFF, 504, Reply(200, b"<html>")])
def test_a_sync_is_sent_again_only_when_it_cannot_still_be_running(live, boxalino, how):
    boxalino.fail("/sync", how)
    run = live.run()

    live.retry(run)
    assert live.run(minutes=60) == run  # asking for an export asks Boxalino again
    assert boxalino.calls.count("/sync") == 1
    live.work(10, run)

    assert run.status == "delivered" and boxalino.calls[-2:] == ["/sync/check", "/sync"]
    assert boxalino.syncs[-1].tm == f"{run.started_at:%Y%m%d%H%M%S}" and boxalino.calls.count("/load/bq") == 1


@pytest.mark.parametrize(("after", "syncs"), [(True, 1), (False, 2)])
def test_a_server_error_is_checked_before_the_sync_is_repeated(live, boxalino, after, syncs):
    boxalino.fail("/sync", 500, after=after)

    run = live.run()
    live.work(1, run)

    assert run.status == "delivered" and boxalino.calls.count("/sync") == syncs


def test_an_unknown_outcome_blocks_the_next_of_its_type_until_it_is_settled(live, boxalino):
    boxalino.fail("/sync", 504, after=True)
    boxalino.fail("/sync/check", 503, times=1000)
    unknown = live.run("full")
    live.change("B")

    blocked = live.run("delta")
    assert blocked.status == "waiting" and f"outcome of {unknown}" in blocked.message
    assert live.run("users").status == "delivered"
    runs.cancel(COMMAND_LINE, blocked)
    Run.objects.update(failed_attempts=MAX_FAILED_ATTEMPTS)  # any other failure would now be the last
    for _ in range(2):
        live.work(30, unknown)
    assert unknown.outcome == "Outcome unknown"
    blocked = live.run("delta")
    boxalino.faults.clear()
    live.work(30)
    live.work(30, unknown, blocked)

    assert (unknown.status, blocked.status) == ("delivered", "delivered")
    assert [(export.type, export.mode) for export in boxalino.syncs[-3:]] == [
        ("product", "F"),
        ("user", "F"),
        ("product", "D"),
    ]


def test_the_runs_page_says_that_the_outcome_is_unknown(live, boxalino, sign_in):
    boxalino.fail("/sync", 504)

    page = sign_in("staff").get(f"/runs/{live.run().pk}/").content.decode()

    assert "Outcome unknown" in page and "Ask the partner now" in page and "Send the same files" not in page


def test_only_staff_may_give_up_on_an_unknown_outcome(live, boxalino):
    boxalino.fail("/sync", 504)
    unknown = live.run("full")
    live.change("B")

    with pytest.raises(Refused):
        runs.cancel(Actor("operator@shop.example", Role.OPERATOR, live.customer.pk), unknown)
    runs.cancel(COMMAND_LINE, unknown)

    assert live.run("delta").status == "delivered"


def test_a_worker_that_dies_during_the_sync_leaves_the_outcome_unknown(live, boxalino, monkeypatch):
    send = Api.sync

    def send_and_die(api):
        send(api)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Api, "sync", send_and_die)
        live.later(1)
        work_on(run := live.ask("full"))
    live.later(5)
    reclaim_lost_runs()
    live.work(0, run)

    assert run.status == "delivered" and boxalino.calls[-2:] == ["/sync", "/sync/check"]


def test_a_sync_that_never_left_is_simply_a_failure(live, boxalino, monkeypatch):
    closed = f"http://127.0.0.1:{free_port()}"
    post = Api._post
    monkeypatch.setattr(Api, "_post", lambda api, url, *rest: post(api, closed if "/sync" in url else url, *rest))

    run = live.run()

    assert run.outcome == "Waiting to try again" and "could not be reached" in run.message


def test_a_sync_from_elsewhere_that_is_newer_ends_the_doubt_and_nothing_is_resent(live, boxalino):
    boxalino.fail("/sync", 504)
    boxalino.fail("/sync/check", as_json({"tm": "20250101000000", "ts": 1735689600000}), times=2)

    run = live.run()
    live.retry(run, minutes=120)

    assert run.status == "failed" and "newer export" in run.message and boxalino.calls.count("/sync") == 1


def test_a_full_that_a_delta_overtook_is_read_again_and_its_old_data_never_goes(live, boxalino):
    boxalino.fail("/load/bq")
    old = live.run("full")
    live.change("B", stock=99)
    live.run("delta", minutes=0.1)

    live.work(1, old)

    assert old.status == "superseded" and old.delivery.status == "delivered"
    newer, again = boxalino.syncs[-2:]
    assert (newer.mode, again.mode, models(again)) == ("D", "F", list("ABCD"))
    assert again.docs["doc_product"][1]["product_line"] == newer.docs["doc_product"][0]["product_line"]


def test_a_held_full_is_not_released_over_a_newer_delta(live, boxalino):
    live.stock("A")
    held = live.run("full")
    live.stock("ABCD")
    live.change("B")
    live.run("delta")

    runs.release(COMMAND_LINE, held)
    live.work(1, held)

    assert held.status == "superseded" and models(boxalino.syncs[-1]) == list("ABCD")


def test_an_old_export_is_not_resent_over_a_newer_one(live, boxalino):
    old = live.run("full")
    live.change("B")
    live.run("delta")
    boxalino.calls.clear()

    work_on(run := resend(COMMAND_LINE, old.delivery))

    assert run.status == "superseded" and boxalino.calls == []
