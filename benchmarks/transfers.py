"""Uploads beside the bare clients, and the pull URL beside a static file server. All on loopback."""

import hashlib
import os
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from ipaddress import ip_network
from subprocess import DEVNULL
from unittest.mock import Mock

import paramiko
from google.auth.credentials import AnonymousCredentials
from google.cloud import storage

from benchmarks import data
from benchmarks.exports import ORDERS, SALES, Shape, define
from benchmarks.measure import Cost, cost_of, fresh_feedport, in_turn, inside, portal, scratch, seconds_of, table
from feeds.base.addresses import AddressRule
from feeds.base.host import Host, Keyring
from feeds.destinations import DESTINATIONS
from feeds.destinations.base import Outgoing
from feeds.partners import PARTNERS
from feeds.partners.files_route import PARALLEL_UPLOADS, upload
from tests.support import gcs, servers, sftp
from tests.support.shop import DAY

PARTS, PART_BYTES = 8, 20_000_000


@contextmanager
def s3(folder):
    with servers.minio_server(folder) as server:
        bucket = server.new_bucket()

        def connect():
            client = server.client()
            return lambda path: client.upload_file(path, bucket, f"bare/{path.name}")

        yield server.destination(bucket), Keyring(), connect


@contextmanager
def cloud_storage(folder):
    with gcs.gcs_emulator() as url:

        def client():
            return storage.Client("test", AnonymousCredentials(), client_options={"api_endpoint": url})

        def connect():
            bucket = client().bucket("sales")
            return lambda path: bucket.blob(f"bare/{path.name}").upload_from_filename(path)

        client().create_bucket("sales")
        yield {"kind": "gcs", "bucket": "sales", "endpoint_url": url}, Keyring(), connect


@contextmanager
def openssh(folder):
    with sftp.openssh_server(folder) as server:
        key = paramiko.RSAKey.generate(3072)
        key.write_private_key_file(folder / "client")
        server.authorize(f"ssh-rsa {key.get_base64()}")
        settings = server.destination(folder)

        def put(path):
            with paramiko.Transport(("127.0.0.1", server.port)) as transport:
                transport.connect(username=settings["username"], pkey=key)
                transport.open_sftp_client().put(path, str(folder / f"bare-{path.name}"))

        yield settings, Keyring(ssh_key=(folder / "client").read_text), lambda: put


def uploads(title, start, paths, options):
    """Both send the same number of files at a time. Ours also verifies each."""
    files = [
        Outgoing(
            path.name, path.stat().st_size, hashlib.sha256(path.read_bytes()).hexdigest(), partial(path.open, "rb")
        )
        for path in paths
    ]
    with scratch() as folder, start(folder) as (settings, keyring, connect):
        host = Host(None, None, folder, AddressRule((ip_network("127.0.0.1"),)), keyring)

        def ours():
            with DESTINATIONS.build(settings).open(host) as store:
                upload(store, files, Mock(recall=lambda step: None))

        def bare():
            with ThreadPoolExecutor(PARALLEL_UPLOADS) as threads:
                list(threads.map(connect(), paths))

        tracemalloc.start()
        ours()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        bare()
        costs = in_turn({send: lambda send=send: Cost(seconds_of(send), 0) for send in (ours, bare)}, options.runs)
    return title, costs[ours].seconds, costs[bare].seconds, costs[ours].seconds / costs[bare].seconds, round(peak)


def pulling(options):
    schema = PARTNERS["eram"].record_types["sales"].schema
    shape = Shape(document=SALES | {"schema": schema}, partner="segmentstream", destination=None)
    with fresh_feedport() as feedport:
        feedport(*define(feedport, shape, data.file_of(data.order_lines, options.count(ORDERS), options.seed)))
        login, port = ":".join(inside(feedport, "login_of", "shop/to/day")), servers.free_port()
        fetched = feedport.home / "static/day.ndjson"
        fetched.parent.mkdir()
        static = [sys.executable, "-m", "http.server", port, "--bind", "127.0.0.1", "--directory", fetched.parent]
        with portal(feedport) as client, servers.running(static, stdout=DEVNULL, stderr=DEVNULL):
            pull = ["curl", "--fail", "--user", login, f"{client.base_url}/pull/shop/to/day.ndjson?date={DAY:%Y%m%d}"]
            cost_of([*pull, "-o", fetched])
            plain = ["curl", "--fail", f"http://127.0.0.1:{port}/day.ndjson"]
            commands = (pull, [*pull, "--header", "Accept-Encoding: gzip"], plain)
            contenders = {at: partial(cost_of, [*command, "-o", os.devnull]) for at, command in enumerate(commands)}
            unpacked, packed, theirs = in_turn(contenders, options.runs).values()
        title = f"The pull URL, {fetched.stat().st_size / 1e6:.0f} MB, beside `http.server`"
    for title_of_row, ours in ((title, unpacked), ("The same, to a client that takes gzip", packed)):
        yield title_of_row, ours.seconds, theirs.seconds, ours.seconds / theirs.seconds, ""


def transfers(options):
    def rows():
        with scratch() as folder:
            paths = [folder / f"part_{number:02d}.json.gz" for number in range(PARTS)]
            for path in paths:
                path.write_bytes(os.urandom(options.count(PART_BYTES)))
            for title, start in (("S3 (MinIO)", s3), ("GCS (emulator)", cloud_storage), ("SFTP (OpenSSH)", openssh)):
                yield uploads(title, start, paths, options)
        yield from pulling(options)

    header = ["Transfer", "Feedport, s", "The bare client, s", "Ratio", "Feedport's buffers, MB"]
    table(f"{PARTS} parts of {options.count(PART_BYTES) / 1e6:g} MB", header, rows())
