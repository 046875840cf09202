import base64
import ssl
from datetime import timedelta

import pytest
from django.utils import timezone

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.deliveries import runs
from feeds.actions.running.work import work_on
from feeds.base.errors import Failure
from feeds.destinations import DESTINATIONS
from tests.support.servers import new_certificate
from tests.support.shop import orders, parse_lines
from tests.support.stores import DAY_FOLDER, checks_of, connect, failed, opened, outgoing
from tests.support.web import Reply, file_server, web_server

FILE = outgoing("a b.json.gz", b"packed")
AUTHS = {
    "basic": lambda asked: asked.headers["Authorization"] == "Basic " + base64.b64encode(b"X-Key:s3cret").decode(),
    "bearer": lambda asked: asked.headers["Authorization"] == "Bearer s3cret",
    "header": lambda asked: asked.headers["X-Key"] == "s3cret",
    "query": lambda asked: asked.path.endswith("?v=1&X-Key=s3cret"),
}


def settings(server, **more):
    return {"kind": "http", "url": f"{server.url}/in", **more}


def signed(server, auth, **more):
    return settings(server, auth=auth, auth_name="X-Key", secret="s3cret", **more)


@pytest.mark.parametrize("auth", AUTHS)
@pytest.mark.parametrize(("method", "path"), [("PUT", f"/in/{DAY_FOLDER}/part_00.json.gz"), ("POST", "/in")])
def test_a_day_is_sent_once_with_its_credentials(shop, auth, method, path):
    with web_server(lambda asked: Reply(200 if AUTHS[auth](asked) else 401)) as server:
        connect(shop, signed(server, auth, method=method, url=f"{server.url}/in?v=1"))
        assert shop.export().status == "delivered"

    [asked] = server.asked
    assert (asked.method, asked.path.partition("?")[0], len(parse_lines(asked.body))) == (method, path, 3)
    assert (asked.headers["Content-Type"], asked.headers["Content-Encoding"]) == ("application/gzip", None)
    assert "part_00.json.gz" in asked.headers["Content-Disposition"]


@pytest.mark.parametrize("auth", AUTHS)
def test_no_redirect_is_followed_with_credentials(host, auth):
    with (
        web_server(lambda _: Reply()) as other,
        web_server(lambda _: Reply(307, headers={"Location": other.url})) as server,
    ):
        with opened(signed(server, auth), host) as store, pytest.raises(Failure, match="final address"):
            store.put(FILE)
        with (
            DESTINATIONS.build(signed(server, auth)).shelf(host) as shelf,
            pytest.raises(Failure, match="final address"),
        ):
            list(shelf.entries("orders.csv"))
    assert other.asked == []


def test_a_short_retry_after_is_waited_out_with_the_same_idempotency_key(host):
    replies = [Reply(429, headers={"Retry-After": "0"}), Reply(201)]
    with web_server(lambda _: replies.pop(0)) as server, opened(settings(server), host) as store:
        store.put(FILE)
    first, second = server.asked
    assert (first.body, first.headers["Idempotency-Key"]) == (second.body, second.headers["Idempotency-Key"])


def test_a_correction_back_to_earlier_bytes_reaches_a_server_that_drops_repeats(shop):
    taken, replies = {}, [Reply(500)]

    def answer(asked):
        taken.setdefault(asked.headers["Idempotency-Key"], asked.body)
        return replies.pop() if replies else Reply()

    with web_server(answer) as server:
        connect(shop, settings(server))
        runs.retry(COMMAND_LINE, run := shop.export())
        work_on(run)
        for count in (4, 3):
            shop.write(orders(count))
            shop.export()
    assert [len(parse_lines(body)) for body in taken.values()] == [3, 4, 3] and len(server.asked) == 4


def test_a_long_retry_after_sets_the_next_attempt(shop):
    reply = Reply()
    with web_server(lambda _: reply) as server:
        connect(shop, settings(server))
        shop.go_live()
        reply = Reply(503, headers={"Retry-After": "7200"})
        run = shop.export()
    assert run.status == "waiting" and run.next_attempt_at > timezone.now() + timedelta(minutes=115)


@pytest.mark.parametrize("method", ["PUT", "POST"])
def test_leftovers_are_deleted_or_else_named(shop, method):
    files = {}
    with web_server(file_server(files) if method == "PUT" else lambda _: Reply()) as server:
        connect(shop, settings(server, method=method), 20, part_size="1KB")
        shop.export()
        shop.write(orders(12))
        run = shop.export()

    assert run.status == "delivered" and len(files) == (2 if method == "PUT" else 0)
    told = "Removed leftovers" if method == "PUT" else "Ask the partner to discard"
    assert run.events.filter(text__contains=f"{told}: {DAY_FOLDER}/part_02.json.gz").exists()


def test_the_connection_test_sends_no_file_and_says_so(shop):
    with web_server(lambda asked: Reply(405 if AUTHS["bearer"](asked) else 401)) as server:
        connect(shop, signed(server, "bearer"))
        assert {title: one.outcome for title, one in checks_of(shop).items()} == {
            "Connect": "passed",
            "Write": "unchecked",
        }
        connect(shop, signed(server, "bearer") | {"secret": "expired"})
        assert "wrong or have expired" in failed(shop)["Connect"]
    assert {asked.method for asked in server.asked} == {"HEAD"}


def test_a_certificate_must_be_trusted(host, tmp_path, monkeypatch):
    certificate, tls = new_certificate(tmp_path / "tls"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, tmp_path / "tls/private.key")
    with web_server(lambda _: Reply(), tls) as server:
        with opened(settings(server), host) as store, pytest.raises(Failure, match="not trusted") as raised:
            store.put(FILE)
        assert not raised.value.retry and server.asked == []
        monkeypatch.setenv("SSL_CERT_FILE", certificate)
        with opened(settings(server), host) as store:
            store.put(FILE)
    assert server.asked[0].path == "/in/a%20b.json.gz"
