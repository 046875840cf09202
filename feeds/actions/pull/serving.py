"""One request to a feed's URL, from its credentials to its record."""

import re
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import IO

from django.db import transaction

from feeds.actions.actor import FEEDPORT, Actor, Role
from feeds.actions.deliveries.runs import EARLIEST_DAY
from feeds.actions.deliveries.states import lock_feed
from feeds.actions.deliveries.status import mark_collected
from feeds.actions.pull.finding import LATER, NotServed, find_file
from feeds.actions.pull.keys import Credentials, Throttle, is_password_of
from feeds.actions.storage import open_archived
from feeds.base.errors import Failure
from feeds.models import Delivery, Feed, Fetch, File, PullKey

BLOCK_SIZE = 1 << 20
STRANGERS_KEPT = 200  # refused sign-ins of each feed, which anyone can cause


@dataclass(frozen=True)
class Asked:
    path: tuple[str, str, str]  # customer, connection and feed
    credentials: Credentials | None
    date: str | None
    address: str
    agent: str
    takes_gzip: bool = False


@dataclass(frozen=True)
class Download:
    fetch: Fetch
    file: File
    stream: IO[bytes]
    is_gzipped: bool

    @property
    def size(self) -> int:
        return self.file.size if self.is_gzipped else self.file.raw_size

    def blocks(self) -> Generator[bytes, None, None]:
        """It counts as collected only once the last block has been taken."""
        from isal import igzip_threaded

        sent = 0
        try:
            # Its thread unpacks the next block while this one is sent.
            with self.stream if self.is_gzipped else igzip_threaded.open(self.stream) as source:  # type: ignore[no-untyped-call]
                while block := source.read(BLOCK_SIZE):
                    yield block
                    sent += len(block)
        finally:
            self.stream.close()
            with FEEDPORT.scope():
                _record_sent(self, sent)


def serve(asked: Asked) -> Download:
    """Raises `NotServed`. An unknown feed is refused just as a wrong password is."""
    customer, connection, name = asked.path
    with FEEDPORT.scope():
        feeds = Feed.current().filter(customer__slug=customer, connection__name=connection, name=name, is_pulled=True)
        feed = feeds.select_related("customer", "connection").first()
        key = _sign_in(feed, asked)
        assert feed
        fetch = _fetch_of(feed, asked, key)
        try:
            fetch.asked_date = _parse_date(asked.date) if feed.window == "day" else None
            file = find_file(Actor(f"a fetch by {key.login}", Role.STAFF), feed, fetch.asked_date)
            fetch.run = file.result.run
            return Download(fetch, file, _open(file), asked.takes_gzip)
        except NotServed as refusal:
            fetch.status, fetch.reason, fetch.run = refusal.status, refusal.reason, refusal.run or fetch.run
            raise
        finally:
            fetch.save()


def _sign_in(feed: Feed | None, asked: Asked) -> PullKey:
    given = asked.credentials
    key = feed.pull_keys.filter(login=given.login).first() if feed and given and given.login.isalnum() else None
    throttle = Throttle(asked.address, key)
    if throttle.is_shut and given:  # some clients send credentials only when they are asked for
        raise NotServed(429, "Too many wrong passwords.", retry_after=throttle.seconds_left)
    is_right = bool(key and given and is_password_of(key, given.password))
    if key and is_right and not key.has_expired:
        return key
    if not throttle.is_shut:
        throttle.count_failure()
        if feed:
            why = "The login has expired." if is_right else "The login or password is wrong."
            _record_stranger(_fetch_of(feed, asked, key), why if given else "No credentials were sent.")
    raise NotServed(401, "Sign in with this feed's login and password.")


def _fetch_of(feed: Feed, asked: Asked, key: PullKey | None) -> Fetch:
    agent = "".join(filter(str.isprintable, asked.agent[:200]))
    login = key.login if key else ""
    return Fetch(customer=feed.customer, feed=feed, address=asked.address[:64], agent=agent, login=login, status=200)


def _record_stranger(fetch: Fetch, reason: str) -> None:
    fetch.status, fetch.reason = 401, reason
    fetch.save()
    strangers = fetch.feed.fetches.filter(status=401)
    strangers.filter(pk__in=list(strangers.values_list("pk", flat=True)[STRANGERS_KEPT:])).delete()


def _parse_date(text: str | None) -> date | None:
    if text is None:
        return None
    with suppress(ValueError):
        if re.fullmatch(r"\d{8}", text, re.ASCII) and (day := date.fromisoformat(text)) > EARLIEST_DAY:
            return day
    raise NotServed(400, "The date must be a real one, written as YYYYMMDD.")


def _open(file: File) -> IO[bytes]:
    try:
        return open_archived(file.archive_path)
    except (Failure, OSError) as error:
        raise NotServed(503, "The file cannot be read from the archive.", retry_after=LATER) from error


@transaction.atomic
def _record_sent(download: Download, sent: int) -> None:
    run = download.file.result.run
    Fetch.objects.filter(pk=download.fetch.pk).update(size=sent, is_complete=sent == download.size)
    if sent != download.size or not run.delivery or run.delivery.collected_at:
        return
    lock_feed(run.feed_id)
    if delivery := Delivery.objects.filter(pk=run.delivery.pk, delivered_run=run, collected_at=None).first():
        mark_collected(delivery)
        run.note(f"Collected by {download.fetch.login}.")
