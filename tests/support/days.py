"""Lets days go by in the test's own process, with beat and a worker called in turn."""

import email
import email.policy
import json
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta

import pytest
import time_machine
from aiosmtpd.controller import Controller

from feeds import tasks
from feeds.actions.wake import without_waking
from feeds.models import Delivery
from tests.support.servers import free_port
from tests.support.shop import orders
from tests.support.web import Reply, web_server


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


class Clock:
    """Times are in UTC, as `2024-06-14 04:00`."""

    def __init__(self, traveller):
        self._traveller = traveller

    def set(self, moment):
        self._traveller.move_to(utc(moment) if isinstance(moment, str) else moment)

    def tick(self, moment=None, *, work=True):
        if moment:
            self.set(moment)
        tasks.tick()
        if work:
            tasks.work()

    def wait(self, minutes, step=1, *, work=True):
        for _ in range(0, minutes, step):
            self._traveller.shift(timedelta(minutes=step))
            self.tick(work=work)

    def settle(self, moment=None):
        """Tick, and stay until the alerts that follow have been gathered and sent."""
        self.tick(moment)
        self.wait(2)


@pytest.fixture
def clock(home):
    with time_machine.travel(utc("2024-06-13 12:00"), tick=False) as traveller, without_waking():
        yield Clock(traveller)


def supply(shop, day, count, first=1):
    day = date.fromisoformat(day) if isinstance(day, str) else day
    return shop.write(orders(count, day, day.toordinal() * 10_000 + first), f"orders/{day}-{first}.csv")


def go_live(shop, clock, **definition):
    """Live from now, with yesterday delivered."""
    shop.define(**definition)
    yesterday = shop.customer.today() - timedelta(days=1)
    supply(shop, yesterday, 3)
    shop.go_live(yesterday)
    clock.tick()


def delivery_of(shop, day):
    return Delivery.objects.get(feed=shop.feed, date=day)


class Mailbox:
    def __init__(self):
        self.mails, self.is_down = [], False

    async def handle_DATA(self, server, session, envelope):
        if self.is_down:
            return "451 Try again later"
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def subjects(self, to):
        return [mail["Subject"].removeprefix("[Feedport] ") for mail in self.mails if mail["To"] == to]


@pytest.fixture
def mailbox(settings):
    box = Mailbox()
    server = Controller(box, "127.0.0.1", free_port(), ready_timeout=60, server_hostname="localhost")
    server.start()
    settings.EMAIL_BACKEND, settings.CAN_SEND_EMAIL = "django.core.mail.backends.smtp.EmailBackend", True
    settings.EMAIL_HOST, settings.EMAIL_PORT = server.hostname, server.port
    yield box
    server.stop()


@contextmanager
def hook_server():
    """A webhook. Set its `status` to have it refuse all, or `refused` for some types; `taken` has the others."""

    def answer(asked):
        if json.loads(asked.body)["type"] in server.refused:
            return Reply(400, b"no")
        if server.status == 200:
            server.taken.append(json.loads(asked.body))
        return Reply(server.status, b"ok")

    with web_server(answer) as server:
        server.status, server.refused, server.taken = 200, [], []
        yield server


@pytest.fixture
def hook():
    with hook_server() as server:
        yield server
