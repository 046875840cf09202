from ipaddress import ip_network

import pytest

from feeds.base.addresses import AddressRule
from feeds.base.host import Host
from feeds.destinations.s3 import store as s3_store
from tests.support.gcs import google_front
from tests.support.s3 import s3_front
from tests.support.sftp import openssh_server


@pytest.fixture
def host(tmp_path):
    (tmp_path / "scratch").mkdir()
    return Host(None, tmp_path / "outbox", tmp_path / "scratch", AddressRule((ip_network("127.0.0.1/32"),)))


@pytest.fixture
def front(minio):
    with s3_front(minio) as server:
        yield server


@pytest.fixture
def in_pieces(monkeypatch):
    """S3 uploads of over 5 MiB go in pieces of that size, the smallest that it takes."""
    monkeypatch.setattr(s3_store, "LARGEST_SINGLE_UPLOAD", 5 * 2**20)
    monkeypatch.setattr(s3_store, "PIECE_SIZE", 5 * 2**20)


@pytest.fixture
def google(emulator):
    with google_front(emulator) as server:
        yield server


@pytest.fixture(scope="session")
def openssh(tmp_path_factory):
    with openssh_server(tmp_path_factory.mktemp("sshd")) as server:
        yield server
