"""Where alerts may be sent. Every address here leads to a server or a file that the test has made."""

import json
import socket
import threading
from contextlib import suppress
from ipaddress import ip_network

import pytest

from feeds.actions.actor import COMMAND_LINE, Actor, Forbidden, Role
from feeds.actions.alerts import choices, sending
from feeds.base.errors import FeedportError, Invalid
from feeds.models import Channel
from tests.support.web import Reply, web_server


def add(url, kind="apprise"):
    return choices.add_channel(COMMAND_LINE, None, "Chat", kind, url, ["failed"])[0]


def apprise_url(server):
    return server.url.replace("http:", "json:") + "/t0ken"


def test_apprise_sends_and_says_why_it_could_not(home, hook):
    channel = add(apprise_url(hook))
    choices.send_test(COMMAND_LINE, channel)
    assert [(message["title"], message["type"]) for message in hook.taken] == [("A test of alerts", "info")]
    hook.status = 403
    with pytest.raises(FeedportError, match=r"^JSON answered 403\.$"):
        choices.send_test(COMMAND_LINE, channel)


def test_the_address_that_slack_gives_is_understood(home):
    """It is only parsed: adding a channel sends nothing, and its check may connect nowhere."""
    assert add("https://hooks.slack.com/services/T00000000/B00000000/XXXXXXXXXXXXXXXXXXXXXXXX")


@pytest.mark.parametrize("kind", ["apprise", "webhook"])
def test_a_name_for_a_private_address_is_refused_unless_it_is_allowed(home, hook, settings, kind):
    channel = add((apprise_url(hook) if kind == "apprise" else hook.url).replace("127.0.0.1", "localhost"), kind)
    settings.ALLOWED_NETWORKS = ()
    with pytest.raises(FeedportError, match="FEEDPORT_ALLOWED_NETWORKS"):
        choices.send_test(COMMAND_LINE, channel)
    assert not hook.asked


def test_apprise_mail_obeys_the_address_rule(home, mailbox, settings):
    channel = add(f"mailto://127.0.0.1:{settings.EMAIL_PORT}?from=a@shop.example&to=b@shop.example")
    choices.send_test(COMMAND_LINE, channel)
    settings.ALLOWED_NETWORKS = ()
    with pytest.raises(FeedportError, match="FEEDPORT_ALLOWED_NETWORKS"):
        choices.send_test(COMMAND_LINE, channel)
    assert len(mailbox.mails) == 1


@pytest.mark.parametrize(("kind", "refusal"), [("apprise", "ALLOWED_NETWORKS"), ("webhook", "follows no redirect")])
def test_a_redirect_leads_nowhere_that_is_not_allowed(home, settings, kind, refusal):
    settings.ALLOWED_NETWORKS = (ip_network("127.0.0.1/32"),)
    with socket.create_server(("127.0.0.2", 0)) as inner:
        moved = Reply(307, headers={"Location": f"http://127.0.0.2:{inner.getsockname()[1]}/"})
        with web_server(lambda _: moved) as outer, pytest.raises(FeedportError, match=refusal):
            choices.send_test(COMMAND_LINE, add(apprise_url(outer) if kind == "apprise" else outer.url, kind))
        inner.setblocking(False)
        with pytest.raises(BlockingIOError):
            inner.accept()


@pytest.mark.parametrize("url", ["syslog://", "dbus://", "windows://", "nonsense", "file://{file}", "{file}", "a b"])
def test_local_services_and_lists_of_addresses_are_refused(home, hook, tmp_path, url):
    (file := tmp_path / "apprise.cfg").write_text(apprise_url(hook))
    with pytest.raises(Invalid, match=r"^url: "):
        add(url.format(file=file))
    assert not Channel.objects.exists()


def test_apprise_reads_no_file_of_the_host(home, hook, tmp_path):
    (file := tmp_path / "template.json").write_text(json.dumps({"text": "the host's own"}))
    url = f"workflow://127.0.0.1:{hook.server_port}/workflow1/signature1/?template={file}"
    with pytest.raises(FeedportError, match="files or programs"):
        choices.send_test(COMMAND_LINE, add(url))


def test_a_webhook_that_answers_byte_by_byte_is_cut_off(home, monkeypatch):
    def dribble():
        with suppress(OSError), server.accept()[0] as client:
            client.sendall(b"HTTP/1.1 200 OK\r\nX: ")
            while not done.wait(0.02):
                client.sendall(b"x")

    monkeypatch.setattr(sending, "WEBHOOK_SECONDS", 0.5)
    done = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=dribble, daemon=True).start()
        with pytest.raises(FeedportError, match="The webhook"):
            choices.send_test(COMMAND_LINE, add(f"http://127.0.0.1:{server.getsockname()[1]}", "webhook"))
        done.set()


@pytest.mark.parametrize("url", ["", "ftp://shop.example", "https://", "https://shop.example:port", "http://[::1"])
def test_a_webhook_needs_a_web_address(home, url):
    with pytest.raises(Invalid, match=r"^url: "):
        add(url, "webhook")


def test_an_operator_keeps_to_their_own_customers_channels(shop, hook):
    shop.define()
    operator = Actor("operator", Role.OPERATOR, shop.customer.pk)
    for act in (
        lambda: choices.add_channel(operator, None, "All", "webhook", hook.url, []),
        lambda: choices.send_test(operator, add(hook.url, "webhook")),
        lambda: choices.remove_channel(operator, add(hook.url, "webhook")),
    ):
        with pytest.raises(Forbidden):
            act()
