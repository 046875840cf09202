"""SFTP through whole runs, with OpenSSH and with servers that have vendors' quirks."""

import errno
import io
import os

import asyncssh
import pytest

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.destinations.keyring import public_key
from feeds.base.errors import Failure
from feeds.destinations.base import Verdict, unfinished_stem
from feeds.models import Customer, File
from tests.support.sftp import sftp_server
from tests.support.shop import orders, parse_lines
from tests.support.stores import DAY_FOLDER, checks_of, connect, failed, opened, outgoing

PART = f"{DAY_FOLDER}/part_00.json.gz"


def files_in(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def refuse(*_):
    raise asyncssh.SFTPPermissionDenied("Permission denied")


class WithoutPosixRename(asyncssh.SFTPServer):
    def posix_rename(self, old, new):
        raise asyncssh.SFTPOpUnsupported("Unsupported")


def test_the_host_key_is_shown_confirmed_and_pinned(shop, sign_in, openssh, tmp_path):
    connect(shop, openssh.destination(tmp_path / "in") | {"host_key": None})
    staff, page = sign_in("staff"), f"/connections/{shop.connection.pk}/destination/"
    assert openssh.fingerprint() in failed(shop)["Connect"]
    assert openssh.fingerprint() in staff.get(f"{page}host-key/").text

    staff.post(f"{page}host-key/confirm/", {"fingerprint": openssh.fingerprint()})
    assert "public key" in failed(shop)["Connect"]

    shown = staff.get(page).context["public_key"]
    assert shown == public_key(COMMAND_LINE, shop.customer)
    assert "PRIVATE" not in str(list(Customer.objects.values()))
    openssh.authorize(shown)
    assert failed(shop) == {} and shop.export().status == "delivered"

    connect(shop, openssh.destination(tmp_path / "in") | {"host_key": openssh.fingerprint("ecdsa")})
    assert failed(shop) == {}


def test_a_wrong_host_key_gets_no_password(shop, tmp_path):
    with sftp_server(tmp_path / "root", passwords=(passwords := [])) as server:
        connect(shop, server | {"host_key": "SHA256:" + "A" * 43})
        run = shop.export()
    assert "not the confirmed one" in run.message and server["host_key"] in run.message
    assert "confirm it" in run.fix and passwords == []


def test_an_expired_password_and_a_closed_port_are_named(shop, tmp_path):
    with sftp_server(tmp_path / "root") as server:
        connect(shop, server | {"password": "last-years"})
        assert "may have expired" in failed(shop)["Connect"]
    assert "name and port" in failed(shop)["Connect"]


@pytest.mark.parametrize("base", [asyncssh.SFTPServer, WithoutPosixRename])
def test_a_partner_that_polls_never_sees_half_a_file(shop, tmp_path, base):
    root, seen = tmp_path / "root", []

    class Polled(base):
        def write(self, file, offset, data):
            for piece in range(0, len(data), 50):
                super().write(file, offset + piece, data[piece : piece + 50])
                file.flush()
                seen.append([path.read_bytes() for path in root.rglob("*.json.gz")])
            return len(data)

    with sftp_server(root, Polled) as server:
        connect(shop, server)
        first = shop.export()
        shop.write(orders(4))
        assert (first.status, shop.export().status) == ("delivered", "delivered")

    assert {tuple(len(parse_lines(content)) for content in poll) for poll in seen} == {(), (3,)}
    assert {name: len(parse_lines(content)) for name, content in files_in(root).items()} == {PART: 4}


@pytest.mark.parametrize("upload", ["rename", "direct"])
def test_a_file_that_is_taken_at_once_is_delivered_once(shop, tmp_path, upload):
    root, taken = tmp_path / "root", []

    def take():
        for path in root.rglob("*.json.gz"):
            taken.append(path.read_bytes())
            path.unlink()

    class Eager(asyncssh.SFTPServer):
        def posix_rename(self, old, new):
            super().posix_rename(old, new)
            take()

        def close(self, file):
            super().close(file)
            take()

    with sftp_server(root, Eager) as server:
        connect(shop, server | {"upload": upload})
        run = shop.export()

    assert (run.status, File.objects.get().verified) == ("delivered", "size")
    assert [len(parse_lines(content)) for content in taken] == [3] and files_in(root) == {}


def test_a_server_that_refuses_rename_keeps_its_file_and_the_fix_works(shop, tmp_path):
    root = tmp_path / "root"
    with sftp_server(root, type("NoRename", (WithoutPosixRename,), {"rename": refuse})) as server:
        (root / DAY_FOLDER).mkdir(parents=True)
        (root / PART).write_bytes(b"earlier")
        connect(shop, server)
        assert "`upload: direct`" in shop.export().fix and files_in(root) == {PART: b"earlier"}

        connect(shop, server | {"upload": "direct"})
        assert checks_of(shop)["Whole files only"].outcome == "warning"
        assert shop.export().status == "delivered" and len(parse_lines(files_in(root)[PART])) == 3


def test_a_server_that_tells_nothing_is_said_to(shop, tmp_path):
    quirks = type("Blind", (asyncssh.SFTPServer,), {"stat": refuse, "fstat": refuse})
    with sftp_server(tmp_path / "root", quirks) as server:
        connect(shop, server)
        assert checks_of(shop)["Verify"].outcome == "unchecked"
        assert shop.export().status == "delivered" and File.objects.get().verified == "unknown"


@pytest.mark.parametrize(
    ("refused", "title", "fix"),
    [("open", "Write", "may write"), ("scandir", "List", "may list"), ("remove", "Delete", "may delete")],
)
def test_each_missing_right_is_named(shop, tmp_path, refused, title, fix):
    with sftp_server(tmp_path / "root", type("Strict", (asyncssh.SFTPServer,), {refused: refuse})) as server:
        connect(shop, server)
        assert fix in failed(shop)[title]


def test_a_full_disk_publishes_nothing(host, tmp_path):
    class Full(asyncssh.SFTPServer):
        def write(self, file, offset, data):
            if offset > 40_000:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super().write(file, offset, data)

    with sftp_server(tmp_path / "root", Full) as server, opened(server, host) as store:
        for size in (100_000, 5_000_000):
            with pytest.raises(Failure, match="free space"):
                store.put(outgoing("a.json", bytes(size)))
    assert files_in(tmp_path / "root") == {}


@pytest.mark.parametrize("upload", ["rename", "direct"])
def test_a_file_that_the_server_fails_to_keep_on_closing_is_not_delivered(shop, tmp_path, upload):
    class Gateway(asyncssh.SFTPServer):
        def close(self, file):
            super().close(file)
            for path in files_in(tmp_path / "root"):
                (tmp_path / "root" / path).unlink()
            raise asyncssh.SFTPFailure("The bucket refused it")

    with sftp_server(tmp_path / "root", Gateway) as server:
        connect(shop, server | {"upload": upload})
        run = shop.export()
    assert run.status == "failed" and "The bucket refused it" in run.message


def test_the_next_upload_removes_what_a_killed_one_left(host, tmp_path):
    root, theirs = tmp_path / "root", f"{unfinished_stem('b.json')}1.tmp"
    with sftp_server(root) as server, opened(server, host) as store:
        for name in (f"{unfinished_stem('a.json')}1.tmp", theirs):
            (root / name).write_bytes(b"half")
        store.put(file := outgoing("a.json", b"{}"))
        assert store.verify(file) == Verdict.SAME
    assert set(files_in(root)) == {"a.json", theirs}


def test_a_server_that_reads_less_than_it_is_asked_gives_the_whole_file(host, tmp_path):
    class Sparing(asyncssh.SFTPServer):
        def read(self, file, offset, size):
            return super().read(file, offset, min(size, 20_001))

    content, fetched = os.urandom(300_000), io.BytesIO()
    with sftp_server(tmp_path / "root", Sparing) as server, opened(server, host) as store:
        store.put(outgoing("a.json", content))
        store.download("a.json", fetched)
    assert fetched.getvalue() == content


def test_verifying_reads_each_byte_once_and_finds_one_that_changed(host, tmp_path):
    served = []

    class Counting(asyncssh.SFTPServer):
        def read(self, file, offset, size):
            served.append(len(content := super().read(file, offset, size)))
            return content

    root, file = tmp_path / "root", outgoing("a.json", bytes(12_000_000))
    with sftp_server(root, Counting) as server, opened(server, host) as store:
        store.put(file)
        assert (store.verify(file), sum(served)) == (Verdict.SAME, file.size)
        (root / "a.json").write_bytes(bytes(file.size - 1) + b"x")
        assert store.verify(file) == Verdict.DIFFERENT


def test_parts_take_turns_on_a_server_that_allows_one_connection(shop, tmp_path):
    with sftp_server(tmp_path / "root", sign_ins=1) as server:
        connect(shop, server, count=40, part_size="1KB")
        run = shop.export()
    parts = files_in(tmp_path / "root").values()
    assert run.status == "delivered", run.message
    assert len(parts) > 4 and sum(len(parse_lines(part)) for part in parts) == 40
