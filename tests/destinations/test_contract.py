"""What every destination promises. `scripts/contract FILE` runs it against a real one, which FILE describes."""

import gzip
import io
import os
import random
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
import yaml

from feeds.base.addresses import AddressRule
from feeds.base.errors import Failure, Side
from feeds.base.host import Keyring
from feeds.destinations import DESTINATIONS
from feeds.destinations.base import Verdict
from feeds.destinations.gcs import store as gcs_store
from feeds.destinations.probe import try_destination
from feeds.destinations.sftp.login import new_key_pair
from tests.support import servers
from tests.support.sftp import sftp_server
from tests.support.stores import outgoing
from tests.support.web import file_server, web_server

REAL = os.environ.get("CONTRACT_DESTINATION")
LOCAL = ["folder", "s3", "s3-md5", "s3-https-kms", "gcs", "openssh", "asyncssh", "http"]
key_pair = cache(new_key_pair)


@pytest.fixture(scope="session")
def secure_minio(tmp_path_factory):
    with servers.minio_server(tmp_path_factory.mktemp("secure"), secure=True) as server:
        yield server


@pytest.fixture(params=["real"] if REAL else LOCAL)
def place(request, host, tmp_path, monkeypatch):
    """A destination and its host."""
    get, kind = request.getfixturevalue, request.param
    with ExitStack() as stack:
        if kind == "real":
            monkeypatch.delenv("AWS_ENDPOINT_URL")
            settings = yaml.safe_load(os.path.expandvars(Path(REAL).read_text()))
            host = replace(host, keyring=Keyring(settings.pop("external_id", "")))
        elif kind == "folder":
            settings = {"kind": "folder", "path": "out"}
        elif kind == "s3-https-kms":
            minio = get("secure_minio")
            monkeypatch.setenv("AWS_CA_BUNDLE", minio.certificate)
            settings = minio.destination(minio.new_bucket()) | {"encryption": "kms", "kms_key": "arn:aws:kms:test"}
        elif kind.startswith("s3"):
            settings = get("minio").destination(get("minio").new_bucket()) | {"prefix": "our/place"}
            settings["checksums"] = "md5" if kind == "s3-md5" else "sha256"
        elif kind == "gcs":
            settings = get("google").destination(get("google").new_bucket()) | {"prefix": "our/place"}
        elif kind == "openssh":
            get("openssh").authorize(key_pair()[1])
            settings = get("openssh").destination(tmp_path / "upload")
            host = replace(host, keyring=Keyring(ssh_key=lambda: key_pair()[0]))
        elif kind == "asyncssh":
            settings = stack.enter_context(sftp_server(tmp_path / "root"))
        else:
            settings = {"kind": "http", "url": f"{stack.enter_context(web_server(file_server({}))).url}/in"}
        yield DESTINATIONS.build(settings | {"files_stay": True}), host


@pytest.fixture
def folder():
    return f"feedport-contract/{uuid.uuid4().hex}/"


@pytest.fixture
def store(place, folder):
    destination, host = place
    with destination.open(host) as store:
        yield store
        store.delete([entry.name for entry in store.entries(folder)])


def content_of(store, name):
    store.download(name, target := io.BytesIO())
    return target.getvalue()


def test_a_file_is_put_verified_replaced_and_deleted(store, folder):
    name = f"{folder}día 1+1/part_00 #%&.json.gz"
    first, second = (outgoing(name, gzip.compress(text, 0)) for text in (b'{"a":1}\n', b'{"a":2}\n'))
    assert store.verify(first) == Verdict.MISSING

    store.put(first)
    assert (store.verify(first), store.verify(second)) == (Verdict.SAME, Verdict.DIFFERENT)
    store.put(second)
    assert (store.verify(first), store.verify(second)) == (Verdict.DIFFERENT, Verdict.SAME)
    assert content_of(store, name) == second.open().read()  # still packed

    store.delete([name, f"{folder}never-there"])
    assert store.verify(second) == Verdict.MISSING


def test_files_go_in_parallel_and_are_listed_by_prefix(place, store, folder):
    files = [outgoing(f"{folder}a/{'b/' * (n % 2)}part_{n}.jsonl", b"x" * n) for n in range(6)]
    others = [outgoing(f"{folder}ab.jsonl", b"1")]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(store.put, files + others))

    assert {store.verify(file) for file in files} == {Verdict.SAME}
    if place[0].kind != "http":  # which has no listing
        listed = {entry.name: entry.size for entry in store.entries(f"{folder}a/")}
        assert listed == {file.name: file.size for file in files}
        assert len(list(store.entries(f"{folder}a/part_"))) == 3
        assert list(store.entries(f"{folder}nothing/")) == []
    store.delete([file.name for file in files + others])


def test_a_large_file_goes_in_pieces_and_a_broken_upload_changes_nothing(store, folder, in_pieces, monkeypatch):
    monkeypatch.setattr(gcs_store, "CHUNK_SIZE", 4 * 2**20)

    class Breaks(io.BytesIO):
        def read(self, size=-1):
            if self.tell() > 4 * 2**20:
                raise Failure(Side.FEEDPORT, "The archive broke.")
            return super().read(size)

    good = outgoing(f"{folder}large.json", random.Random(1).randbytes(9 * 2**20))
    store.put(good)
    with pytest.raises(Failure, match="The archive broke"):
        store.put(outgoing(good.name, bytes(9 * 2**20), Breaks))

    assert store.verify(good) == Verdict.SAME
    assert {entry.name for entry in store.entries(folder)} <= {good.name}
    store.delete([good.name])


def test_it_can_be_read_as_a_source(place, store, folder):
    destination, host = place
    store.put(outgoing(f"{folder}orders.csv", b"a,b\n"))

    with destination.shelf(host) as shelf:
        [entry] = shelf.entries(f"{folder}orders.csv")
        with shelf.fetch(entry.name) as path:
            assert (path.read_bytes(), path.suffix, entry.size) == (b"a,b\n", ".csv", 4)
        with pytest.raises(Failure) as raised, shelf.fetch(f"{folder}absent.csv"):
            pass

    assert raised.value.side == Side.SOURCE and list(host.scratch.iterdir()) == []
    store.delete([entry.name])


def test_the_connection_test_passes_and_leaves_nothing(place, store, folder):
    checks = try_destination(*place, [folder])

    assert [check for check in checks if check.outcome in ("failed", "warning")] == []
    assert "passed" in [check.outcome for check in checks] and list(store.entries(folder)) == []


@pytest.mark.skipif(bool(REAL), reason="a real destination has a public address")
def test_a_loopback_address_is_refused_unless_allowed(place):
    destination, host = place
    if destination.kind != "folder":
        with (
            pytest.raises(Failure, match="FEEDPORT_ALLOWED_NETWORKS") as raised,
            destination.open(replace(host, addresses=AddressRule())) as store,
        ):
            store.put(outgoing("a.json", b"{}"))
        assert not raised.value.retry


@pytest.mark.skipif(bool(REAL), reason="it needs the local servers")
@pytest.mark.parametrize("place", ["s3", "gcs", "openssh", "http"], indirect=True)
def test_a_client_connects_to_the_address_that_was_checked_and_looks_up_no_other(place, monkeypatch):
    destination, host = place
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda name, *rest: look_up({"127.0.0.1": name}[name], *rest))
    monkeypatch.setattr(AddressRule, "resolve", lambda *_: ["127.0.0.1"])
    named = {key: value.replace("127.0.0.1", "store.test") for key, value in destination if "127.0.0.1" in str(value)}

    with destination.model_copy(update=named).open(host) as store:
        store.put(file := outgoing("a.json", b"{}"))
        assert named and store.verify(file) == Verdict.SAME
