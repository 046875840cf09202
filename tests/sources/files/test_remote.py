"""Files in a bucket or on a server, with a destination's settings."""

import gzip
from contextlib import ExitStack
from datetime import date, timedelta

import pytest
from django.urls import reverse

from feeds.base.errors import Invalid
from feeds.models import Source
from tests.support.gcs import google_front
from tests.support.reading import session_of
from tests.support.sftp import sftp_server
from tests.support.shop import DAY, SOURCE, orders
from tests.support.stores import opened, outgoing
from tests.support.web import file_server, web_server

PATH = "orders/{date}.csv.gz"


@pytest.fixture
def store(request, shop, tmp_path):
    with ExitStack() as stack:
        if request.param == "s3":
            minio = request.getfixturevalue("minio")
            yield minio.destination(minio.new_bucket()) | {"prefix": "exports"}
        elif request.param == "gcs":
            google = stack.enter_context(google_front(request.getfixturevalue("emulator")))
            yield google.destination(google.new_bucket())
        elif request.param == "sftp":
            yield stack.enter_context(sftp_server(tmp_path / "root"))
        else:
            url = stack.enter_context(web_server(file_server({}))).url
            yield {"kind": "http", "url": url, "auth": "bearer", "secret": "a-long-token"}


def put(store, day, content):
    with session_of() as session, opened(store, session.host) as place:
        place.put(outgoing(PATH.format(date=day), gzip.compress(content.encode())))


@pytest.mark.parametrize("store", ["s3", "gcs", "sftp", "http"], indirect=True)
def test_a_day_waits_for_its_file_and_then_goes(shop, store):
    put(store, DAY - timedelta(days=1), orders(1, DAY - timedelta(days=1), first=9))
    shop.define(source={"path": PATH, "store": store})
    run = shop.export()
    assert "matches 'orders/2024-06-13.csv.gz'" in run.message
    put(store, DAY, orders(2))
    assert shop.export().status == "delivered"
    assert [record["order_id"] for record in shop.records()] == ["1", "2"]
    source = Source.objects.get()
    secrets = source.settings_with_secrets().secrets().values()
    assert secrets
    assert not any(repr(secret) in f"{source.declared} {run.version.declared}" for secret in secrets)


@pytest.mark.parametrize("store", ["s3", "sftp"], indirect=True)
def test_a_glob_finds_a_file_sent_twice(shop, store):
    put(store, "first", orders(2))
    put(store, "second", orders(2))
    shop.define(source={"path": "orders/*", "store": store})
    assert shop.export().status == "held"


@pytest.mark.parametrize("store", ["http"], indirect=True)
def test_a_web_server_is_asked_for_its_latest_day(shop, store):
    for back in (3, 4):
        put(store, date.today() - timedelta(days=back), orders(back))
    with session_of(orders=SOURCE | {"path": PATH, "store": store}) as session:
        assert session.source("orders").survey(session).row_count == 3
    shop.define(source={"path": PATH, "store": store}, window="all")
    assert "cannot list its files" in shop.export().message
    with pytest.raises(Invalid, match="cannot list its files"):
        shop.define(source={"store": store})


def test_the_outbox_is_no_store(shop):
    with pytest.raises(Invalid, match="A folder cannot be the `store`"):
        shop.define(source={"store": {"kind": "folder", "path": "out"}})


@pytest.mark.parametrize("store", ["http"], indirect=True)
def test_staff_choose_the_place_on_the_sources_page(shop, store, sign_in):
    shop.define()
    client, url = sign_in("staff"), reverse("edit_source", args=[Source.objects.get().pk])
    form = {"save": "", "source-path": PATH, "source-repeats": "hold", "store-method": "PUT"}
    form |= {f"store-{key}": value for key, value in store.items()}
    assert b"This field is required" in client.post(f"{url}?store=http", form | {"store-url": ""}).content
    assert Source.objects.get().settings.store is None

    assert client.post(f"{url}?store=http", form).status_code == 302
    assert store["secret"].encode() not in client.get(url).content
    assert client.post(url, form | {"store-secret": ""}).status_code == 302
    assert Source.objects.get().settings_with_secrets().secrets() == {"store.secret": store["secret"]}
    put(store, DAY, orders(2))
    assert shop.export().status == "delivered"

    client.post(f"{url}?store=inbox", form)
    assert Source.objects.get().settings_with_secrets().store is None
