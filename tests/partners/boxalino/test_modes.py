"""Fulls and deltas: names, the watermark, and what may be called a full."""

from datetime import timedelta

import pytest

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring import stages
from feeds.actions.deliveries import runs
from feeds.actions.running.work import work_on
from feeds.actions.scheduling.tick import tick
from feeds.base.errors import Invalid
from tests.partners.boxalino.store import COMPANIONS, PRODUCT, delta, full, models
from tests.support.shop import parse_lines

DOCS = ["doc_attribute", "doc_attribute_value", "doc_language", "doc_product"]
ORDER = {"type": "doc_order", "source": "products", "fields": {"internal_id": "sku", "creation": "changed"}}


def live(boxalino):
    return [(export.mode, "".join(models(export))) for export in boxalino.syncs if export.index == "live"]


def test_a_feeds_docs_share_one_mode_and_one_start(store):
    store.connect()

    store.run("full")

    assert sorted(store.files()) == [f"{doc}_F_20240613081000.json" for doc in DOCS]
    stamps = {(record["creation_tm"], record["client_id"], record["src_sys_id"]) for record in store.records()}
    assert stamps == {("2024-06-13 08:10:00", 0, 0)}


@pytest.mark.parametrize(
    ("zone", "written"), [("UTC", "2024-05-31 22:00:00"), ("Europe/Zurich", "2024-06-01 00:00:00")]
)
def test_times_are_written_with_no_zone(store, zone, written):
    folder = {"kind": "folder", "path": "out"}
    store.connect({"kind": "files", "time_zone": zone}, folder, orders={"window": "all", "documents": [ORDER]})

    store.run("orders")

    assert {record["creation"] for record in store.records()} == {written}


def test_the_first_live_run_is_a_full_and_deltas_hold_whole_changed_records(store):
    store.launch()
    assert store.feed_named("delta").watermark is None  # test runs move none
    store.run("delta")
    store.later(1)
    store.change("B")

    store.run("delta")

    assert "doc_product_F_20240613083000.json" in store.files()
    sent = {name: parse_lines(data) for name, data in store.files().items() if "_D_" in name}
    assert sorted(sent) == [f"{doc}_D_20240613084100.json" for doc in DOCS]
    assert all(len(records) == 1 for records in sent.values())
    [group] = sent["doc_product_D_20240613084100.json"][0]["product_line"]["product_groups"]
    assert [(sku["internal_id"], sku["stock"][0]["value"]) for sku in group["skus"]] == [("B1", 4), ("B2", 5)]


def test_the_watermark_is_the_start_of_the_last_live_success_less_the_overlap(store, boxalino):
    store.launch(boxalino.route())
    first = store.run("delta")
    store.change("A", ago=timedelta(minutes=6))
    store.change("B", ago=timedelta(minutes=4))  # it was stored late
    boxalino.fail("/load", 400)
    assert store.run("delta").status == "failed"
    assert store.feed_named("delta").watermark == first.started_at

    second = store.run("delta")

    assert second.changes_since == first.started_at - timedelta(minutes=5)
    assert live(boxalino) == [("F", "ABCD"), ("D", "B")]
    assert store.feed_named("delta").watermark == second.started_at


def test_an_empty_delta_is_skipped_though_its_other_docs_have_records(store, boxalino):
    store.launch(boxalino.route())
    store.run("delta")
    calls = len(boxalino.calls)

    assert store.run("delta").status == "skipped"
    assert len(boxalino.calls) == calls


def test_deltas_run_many_times_a_day_beside_the_daily_full(store, boxalino):
    store.launch(boxalino.route(), full=full(run_at="11:00"), delta=delta(every="15m", overlap="0s"))

    for changed in ("", "A", "", "C", "D"):  # from 10:25 in Zurich, each quarter of an hour
        store.later(4)
        if changed:
            store.change(changed)
        store.later(1)
        tick()
        store.work(0)
        store.later(10)

    assert live(boxalino) == [("F", "ABCD"), ("F", "ABCD"), ("D", "A"), ("D", "C"), ("F", "ABCD"), ("D", "D")]


def test_a_retry_keeps_its_timestamp_and_data_and_a_re_export_takes_new_ones(store, boxalino):
    store.launch(boxalino.route())
    boxalino.fail("/load/bq")
    run = store.run()
    store.stock("ABCDE")

    store.retry(run)
    store.later(1)
    work_on(runs.re_export(COMMAND_LINE, run.delivery))

    assert [(export.tm, len(models(export))) for export in boxalino.syncs[2:]] == [
        ("20240613083000", 4),
        ("20240613083200", 5),
    ]


def test_a_re_export_keeps_the_earlier_files(store):
    store.connect()
    store.later(1)
    work_on(runs.re_export(COMMAND_LINE, store.run().delivery))

    assert len(store.files()) == 8


def test_rejects_may_leave_a_delta_but_never_a_full(store, boxalino):
    store.launch(boxalino.route(), full=full(allow_rejects="50%"), delta=delta(allow_rejects="50%"))
    store.change("A", stock="many")
    for feed in ("full", "delta"):  # the delta's first run is a full too
        run = store.run(feed)
        assert run.status == "failed" and "A full removes what it omits" in run.message and "many" in run.message
    store.stock("ABCD")
    store.run("delta")
    store.change("A", stock="many")
    store.change("B")

    assert store.run("delta").outcome == "Delivered with rejects"
    assert live(boxalino) == [("F", "ABCD"), ("D", "B")]
    work_on(trial := runs.dry_run(COMMAND_LINE, store.feed_named("delta")))
    assert trial.status == "valid"  # or no edit of the feed could take over


def test_a_delta_that_reads_fewer_rows_than_the_full_never_goes_as_a_full(store, boxalino):
    store.launch(boxalino.route(), full=full(), delta=delta({"where": "model < 'C'"}))

    store.run("full")
    store.run("delta")

    assert live(boxalino) == [("F", "ABCD"), ("D", "AB")]
    assert store.feed_named("delta").watermark


def test_two_fulls_that_would_remove_each_others_records_both_fail(store, boxalino):
    store.connect(boxalino.route(), one=full({"where": "model < 'C'"}), two=full({"where": "model >= 'C'"}))

    for feed, other in (("one", "two"), ("two", "one")):
        run = store.run(feed)
        assert run.status == "failed" and f"shop/boxalino/{other} sends other rows" in run.message
    assert boxalino.calls == []


def test_a_deltas_first_full_is_held_when_it_is_far_smaller_than_the_last_full(store):
    store.launch()
    store.run("full")
    store.stock("A")

    run = store.run("delta")

    assert run.status == "held" and "from 4 product records to 1" in run.message


def test_an_empty_full_is_held_and_is_not_synced_even_when_released(store, boxalino):
    store.connect(boxalino.route())
    store.stock("")

    assert store.run().status == "held"
    assert "an empty doc stops" in store.run(release=True).message
    assert boxalino.calls == []


def test_old_files_expire_and_nothing_else_does(store):
    store.connect({"kind": "files", "expire_after": "2d"}, {"kind": "folder", "path": "out"})
    store.run()
    others = ["doc_order_F_20200101000000.json", "doc_product_F_20200101000000.json.bak", "notes.txt"]
    for name in others:
        (store.outbox / "out" / name).write_text("")
    store.run(minutes=24 * 60)
    assert len(store.files()) == 11

    store.run(minutes=25 * 60)

    kept = [f"{doc}_F_{tm}.json" for doc in DOCS for tm in ("20240614081000", "20240615091000")]
    assert set(store.files()) == {*kept, *others}


@pytest.mark.parametrize(
    ("feed", "problem"),
    [
        ({"documents": [ORDER | {"day": "changed"}]}, "Choose `all`"),
        (full(on_empty="send"), "An empty doc stops"),
        (full(naming="{type}_F_{time}.json"), "reads the doc, mode and time"),
        (full(naming="{type}_{mode}_{time}.json.gz"), "reads the doc, mode and time"),
        (full(documents=[PRODUCT, ORDER]), "a feed of its own"),
        (full(documents=[PRODUCT]), "takes exactly these docs"),
        (full(documents=COMPANIONS), "only beside doc_product"),
        (full(documents=[ORDER | {"type": "doc_voucher"}]), "publishes no sync type"),
        (full(window="changes"), "needs `changed`"),
        (delta(documents=[PRODUCT | {"changed": "changed"}, COMPANIONS[0] | {"changed": "name"}]), "goes whole"),
    ],
)
def test_a_feed_that_breaks_boxalinos_rules_is_not_saved(store, boxalino, feed, problem):
    with pytest.raises(Invalid, match=problem):
        store.connect(boxalino.route(), feed=feed)


def test_the_checklist_and_hand_over_are_boxalinos_own(store, boxalino):
    store.connect(boxalino.route(), delta=delta())

    def unmet():
        return [item.title for item in stages.checklist(store.connection) if not item.is_met]

    assert "Synced to the dev index" in unmet()
    store.run("delta")
    assert unmet() == ["A daily full of the products", "The partner's confirmation"]
    text = " ".join(stages.hand_over_text(store.connection))
    assert "as deltas (mode D)" in text and "account shop" in text and boxalino.secret not in text
