"""The own-BigQuery route: the Cloud Storage emulator, then strict stand-ins for load jobs and for Boxalino."""

import uuid

import httpx
import pytest
from gcp_storage_emulator.server import create_server

from feeds.actions.configuring import stages
from feeds.base.errors import Invalid
from feeds.partners.boxalino.schemas import bigquery_fields
from tests.partners.boxalino.store import models
from tests.support.bigquery_jobs import bigquery_jobs_server, refusal
from tests.support.servers import free_port
from tests.support.stores import checks_of

TM = "20240613081000"


@pytest.fixture(scope="module")
def storage():
    port = free_port()
    server = create_server("127.0.0.1", port, in_memory=True)
    server.start()
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
        yield client
    server.stop()


@pytest.fixture
def bucket(storage):
    name = f"b-{uuid.uuid4().hex}"
    storage.post("/storage/v1/b?project=shop-data", json={"name": name}).raise_for_status()
    return {"kind": "gcs", "bucket": name, "prefix": "boxalino", "endpoint_url": str(storage.base_url)}


@pytest.fixture
def bigquery(storage, boxalino):
    with bigquery_jobs_server(lambda uri: storage.get(uri.removeprefix("gs:/")).content) as jobs:
        jobs.datasets = {"shop_dev_F": {}, "shop_F": {}, "shop_D": {}}
        boxalino.own_tables = jobs.rows
        yield jobs


@pytest.fixture
def route(boxalino, bigquery):
    return boxalino.route("bigquery", project="shop-data", bigquery_url=bigquery.url)


def names_in(storage, bucket):
    return sorted(item["name"] for item in storage.get(f"/storage/v1/b/{bucket['bucket']}/o").json()["items"])


def test_files_become_tables_of_the_same_name_and_one_sync_names_their_dataset(
    store, boxalino, bigquery, storage, bucket, route
):
    store.launch(route, bucket)
    store.run("delta")
    store.change("B")

    assert store.run("delta").status == "delivered"

    tables = [table for dataset in bigquery.datasets.values() for table in dataset]
    assert names_in(storage, bucket) == sorted(f"boxalino/{table}.json" for table in tables) and len(tables) == 16
    assert bigquery.schemas[f"doc_product_F_{TM}"] == bigquery_fields("doc_product")
    assert boxalino.calls == ["/sync"] * 4
    assert [(export.headers["dataset"], "".join(models(export))) for export in boxalino.syncs] == [
        ("shop_dev_F", "ABCD"),
        ("shop_dev_F", "ABCD"),
        ("shop_F", "ABCD"),
        ("shop_D", "B"),
    ]


@pytest.mark.parametrize(("step", "after"), [("dataset", False), ("insert", False), ("insert", True), ("job", False)])
def test_a_load_is_safe_to_repeat_and_no_sync_goes_before_it(store, boxalino, bigquery, bucket, route, step, after):
    store.connect(route, bucket)
    bigquery.fail(step, refusal(403, "accessDenied", "Access Denied"), skip=3, after=after)

    run = store.run()
    assert (run.status, run.side, boxalino.calls) == ("failed", "destination", []) and "Grant bigquery." in run.fix
    store.retry(run)

    assert run.status == "delivered" and models(boxalino.syncs[0]) == list("ABCD")


@pytest.mark.parametrize(("reason", "status"), [("invalid", "failed"), ("backendError", "waiting")])
def test_a_failed_job_is_told_in_bigquerys_words(store, bigquery, bucket, route, reason, status):
    store.launch(route, bucket)
    bigquery.job_errors.append({"reason": reason, "message": "Row 3 is bad"})

    run = store.run()

    assert run.status == status and "Row 3 is bad" in run.message


def test_a_table_that_lacks_rows_is_not_synced(store, boxalino, bigquery, bucket, route):
    store.connect(route, bucket)
    whole = bigquery.read
    bigquery.read = lambda uri: whole(uri).splitlines(keepends=True)[0]

    assert "loaded 1 rows of the 4" in store.run().message and boxalino.calls == []


def test_missing_datasets_are_named_before_going_live(store, bigquery, bucket, route):
    bigquery.datasets = {"shop_F": {}}
    store.connect(route, bucket)
    assert "has no dataset shop_dev_F" in store.run().message
    bigquery.datasets["shop_dev_F"] = {}

    def item():
        return next(item for item in stages.checklist(store.connection) if item.title == "The live datasets")

    store.run()
    assert not item().is_met and "found shop_D in" in item().detail
    bigquery.datasets["shop_D"] = {}
    store.run()
    assert item().is_met


def test_files_in_the_bucket_expire(store, storage, bucket, route):
    store.connect(route | {"expire_after": "30d"}, bucket)
    store.run()

    store.run(minutes=31 * 24 * 60)

    assert [name[-19:-11] for name in names_in(storage, bucket)] == ["20240714"] * 4


def test_the_route_needs_the_customers_own_bucket(store, route):
    with pytest.raises(Invalid, match="own Cloud Storage bucket"):
        store.connect(route, {"kind": "folder", "path": "out"})


def test_the_connection_test_looks_for_the_datasets(store, bigquery, bucket, route):
    store.connect(route, bucket)
    assert checks_of(store)["Datasets"].outcome == "passed"
    del bigquery.datasets["shop_D"]
    assert checks_of(store)["Datasets"].detail == "shop-data lacks shop_D."


def test_a_job_whose_first_answer_was_lost_is_tried_again(store, bigquery, bucket, route):
    store.launch(route, bucket)
    bigquery.fail("insert", refusal(503, "backendError", "Try again"), after=True)

    run = store.run()
    assert run.status == "waiting"
    store.work(60, run)
    assert run.status == "delivered"
