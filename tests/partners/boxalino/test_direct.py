"""The direct route, against the strict stand-in."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feeds.base.errors import Invalid
from feeds.models import File
from feeds.partners.boxalino.direct import chunks_of
from tests.partners.boxalino.store import COMPANIONS, full, models
from tests.support.boxalino import BROKEN_OFF, as_json
from tests.support.stores import checks_of
from tests.support.web import Reply

MANY = [f"M{number}" for number in range(12)]
CHUNK = ["/load/chunk", "PUT"]


def test_small_docs_are_loaded_whole_products_by_address_and_then_one_sync_goes_to_the_dev_index(store, boxalino):
    store.connect(boxalino.route(threshold=3))

    run = store.run()

    assert run.status == "delivered", run.message
    assert boxalino.calls == ["/load", "/load", "/load", *CHUNK, "/load/bq", "/sync"]
    [export] = boxalino.syncs
    assert (export.index, export.type, export.mode, export.tm) == ("dev", "product", "F", "20240613081000")
    assert (export.ts, export.headers["threshold"], models(export)) == (1718266200250, "3", list("ABCD"))
    assert File.objects.get(name__startswith="doc_product").verified == "size"


def test_a_large_doc_goes_in_chunks_of_whole_lines(store, boxalino):
    store.stock(MANY)
    store.write("name,value,language\n" + "colour,red,en\n" * 20, "facts.csv")
    store.connect(boxalino.route(chunk_size="1KB"))

    store.run()

    [export] = boxalino.syncs
    assert "/load" not in boxalino.calls and models(export) == MANY and len(export.docs["doc_language"]) == 20
    assert all(len(chunks) > 1 and max(map(len, chunks.values())) <= 1000 for chunks in export.chunks.values())


@given(st.lists(st.integers(0, 40)), st.integers(1, 30))
def test_chunks_lose_nothing_and_only_a_single_line_is_ever_too_long(lengths, size):
    data = b"".join(b"x" * length + b"\n" for length in lengths)
    chunks = list(chunks_of(io.BytesIO(data), size))
    assert b"".join(chunks) == data
    assert all(chunk.endswith(b"\n") and (len(chunk) <= size or chunk.count(b"\n") == 1) for chunk in chunks)


def test_a_load_that_is_too_large_changes_to_chunks(store, boxalino):
    boxalino.load_limit, boxalino.doc_prefix = 200, ""
    store.connect(boxalino.route(doc_header="bare"))

    assert store.run().status == "delivered"
    assert boxalino.calls[:4] == ["/load", *CHUNK, "/load/bq"]


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize(
    ("step", "skip", "how"),
    [
        ("/load", 1, 504),
        ("/load/chunk", 1, BROKEN_OFF),
        ("/load/chunk", 0, Reply(200, b"busy")),
        ("PUT", 2, 403),
        ("PUT", 1, Reply(200, b"", {"x-goog-stored-content-length": 1})),
        ("/load/bq", 0, 500),
    ],
)
def test_a_failed_step_stops_before_the_sync_and_is_resumed(store, boxalino, step, skip, how, after):
    store.stock(MANY)
    store.launch(boxalino.route(chunk_size="1KB"), full=full())
    clean, boxalino.calls = boxalino.calls, []
    boxalino.fail(step, how, skip=skip, after=after)

    run = store.run()
    assert (run.status, run.side) == ("waiting", "partner") and "/sync" not in boxalino.calls
    store.work(1, run)

    assert run.status == "delivered" and models(boxalino.syncs[-1]) == MANY
    assert len(boxalino.calls) == len(clean) + (2 if step == "PUT" else 1)  # only that step is repeated


@pytest.mark.parametrize(
    ("step", "reply", "said"),
    [
        ("/load/bq", as_json({"status": "FAIL BQ LOAD", "code": 200, "errors": []}), "FAIL BQ LOAD"),
        ("/sync", as_json({"status": "SYNC FAIL", "scope": "STOP SYNC", "errors": ["too few"]}, 400), "too few"),
        ("/sync", Reply(400, b"no table for the-api-secret"), "no table for …"),
        ("/sync", Reply(200, b"DENIED SYNC"), "DENIED SYNC"),
    ],
)
def test_a_refusal_fails_the_run_in_boxalinos_words_and_blocks_nothing(store, boxalino, step, reply, said):
    store.launch(boxalino.route())
    boxalino.fail(step, reply)

    run = store.run()

    assert (run.status, run.side) == ("failed", "partner") and said in run.message
    assert store.run("delta").status == "delivered"


def test_the_older_form_of_success_is_accepted(store, boxalino):
    store.connect(boxalino.route())
    boxalino.fail("/sync", as_json({"taskId": "77"}), after=True)

    run = store.run()

    assert run.status == "delivered" and run.events.filter(text__contains="Its task is 77").exists()


def test_wrong_credentials_are_named_and_not_tried_again(store, boxalino):
    store.launch(boxalino.route())
    boxalino.secret = "rotated"

    run = store.run()

    assert run.status == "failed" and "refused the credentials" in run.message


def test_boxalinos_hosts_obey_the_address_rule(store, boxalino, settings):
    store.connect(boxalino.route())
    settings.ALLOWED_NETWORKS = ()

    assert "loopback" in store.run().message
    assert boxalino.calls == []


def test_credentials_are_never_sent_in_the_clear(store, boxalino):
    with pytest.raises(Invalid, match="starts with https://"):
        store.connect(boxalino.route(full_url="http://di.example"))


@pytest.mark.parametrize(
    ("sync_type", "required"),
    [
        ("order", "internal_id"),
        ("user", "persona_id"),
        ("content", "id type"),
        ("user_generated_content", "id type"),
        ("user_selection", "id type"),
        (
            "communication_history",
            "event_type event_category sending_id sending_sys_cd channel_name communication_id message_id",
        ),
        ("communication_planning", "communication_id message_id"),
        ("bundle", "internal_id"),
        ("voucher", "internal_id"),
    ],
)
def test_every_other_doc_is_delivered_under_its_type(store, boxalino, sync_type, required):
    fields = dict.fromkeys(required.split(), "sku")
    fields |= {
        "datetime"
        if "communication" in sync_type
        else "date_of_birth"
        if sync_type == "user"
        else "creation": "changed"
    }
    fields |= {"value": "stock"} if sync_type.startswith("user_") else {}
    documents = [{"type": f"doc_{sync_type}", "source": "products", "fields": fields}]
    boxalino.docs_by_type |= {"bundle": {"doc_bundle"}, "voucher": {"doc_voucher"}}
    route = boxalino.route(bundle_type="bundle", voucher_type="voucher")
    store.connect(route, full=full(documents=documents + COMPANIONS[2:] * (sync_type == "content")))

    run = store.run()

    assert run.status == "delivered", run.message
    assert [(export.type, len(export.docs[f"doc_{sync_type}"])) for export in boxalino.syncs] == [(sync_type, 8)]


def test_the_connection_test_tries_the_credentials_and_loads_nothing(store, boxalino):
    def outcome(**settings):
        store.connect(boxalino.route(**settings))
        return checks_of(store)["Boxalino's credentials"].outcome

    assert (outcome(), outcome(api_secret="wrong")) == ("passed", "failed")
    boxalino.fail("/sync/check", 404)
    assert outcome() == "unchecked" and boxalino.calls == ["/sync/check"] * 3
