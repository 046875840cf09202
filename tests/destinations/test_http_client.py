import socket
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from ipaddress import ip_network

import pytest

from feeds.base.addresses import AddressRule
from feeds.base.errors import Failure, Side
from feeds.base.http import explained, http_client, retry_after
from tests.support.web import Reply, web_server

LOOPBACK = AddressRule((ip_network("127.0.0.1/32"),))


def get(url, rule=LOOPBACK, **options):
    with http_client(rule, Side.PARTNER, **options) as client, explained(Side.PARTNER, "The partner"):
        return client.get(url).raise_for_status()


def test_a_private_address_is_refused_before_anything_is_sent():
    with web_server(lambda _: Reply()) as server, pytest.raises(Failure, match="FEEDPORT_ALLOWED_NETWORKS"):
        get(server.url, AddressRule())
    assert server.asked == []


def test_the_name_is_looked_up_once_and_kept_in_the_request(monkeypatch):
    looked_up, real = [], socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda h, *a, **k: looked_up.append(h) or real("127.0.0.1", *a, **k))
    with web_server(lambda _: Reply()) as server:
        get(f"http://partner.test:{server.server_port}/")
    assert looked_up == ["partner.test", "127.0.0.1"]
    assert server.asked[0].headers["Host"].startswith("partner.test:")


def test_the_hosts_proxy_and_netrc_are_ignored(monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login host password secret")
    with web_server(lambda _: Reply()) as server, web_server(lambda _: Reply()) as proxy:
        for name, value in {"http_proxy": proxy.url, "no_proxy": "", "NETRC": tmp_path / "netrc"}.items():
            monkeypatch.setenv(name, str(value))
        get(server.url)
    assert proxy.asked == [] and "Authorization" not in server.asked[0].headers


def test_a_redirect_is_followed_only_without_credentials():
    with (
        web_server(lambda _: Reply(body=b"here")) as other,
        web_server(lambda _: Reply(307, headers={"Location": other.url})) as server,
    ):
        with pytest.raises(Failure, match="final address"):
            get(server.url, headers={"X-Key": "secret"}, follow_redirects=True)
        assert other.asked == []
        assert get(server.url, follow_redirects=True).content == b"here"


@pytest.mark.parametrize(("status", "retry"), [(400, False), (401, False), (429, True), (501, False), (503, True)])
def test_a_bad_reply_says_whether_to_try_again_and_quotes_no_secret(status, retry):
    reply = Reply(status, b"secret", {"Retry-After": "120"})
    with web_server(lambda _: reply) as server, pytest.raises(Failure, match=f"partner answered {status}") as raised:
        get(f"{server.url}/?token=secret")
    assert (raised.value.retry, raised.value.retry_after) == (retry, timedelta(minutes=2))
    assert "secret" not in str(raised.value)


def test_a_silent_server_times_out():
    done = threading.Event()
    with web_server(lambda _: done.wait() and Reply()) as server, pytest.raises(Failure, match="in time") as raised:
        get(server.url, seconds=0.1)
    done.set()
    assert raised.value.retry


def test_retry_after_may_be_a_date_and_is_bounded():
    in_an_hour = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert timedelta(minutes=55) < retry_after({"Retry-After": in_an_hour}) <= timedelta(hours=1)
    assert retry_after({"Retry-After": "9" * 30}) == timedelta(hours=6)
    assert retry_after({"Retry-After": "soon"}) is retry_after({}) is None
