"""Plays the last weeks through with the clock set back: the real schedule makes real runs of each day."""

import io
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import time_machine
from django.conf import settings
from django.db.models import Min
from django.utils import timezone

from feeds.actions.actor import COMMAND_LINE, Actor, Role
from feeds.actions.configuring import stages
from feeds.actions.configuring.configure import apply_definition
from feeds.actions.deliveries import runs
from feeds.actions.lookup import find_customer
from feeds.actions.running.lease import claim
from feeds.actions.running.work import attempt, work_on
from feeds.actions.scheduling.chores import do_upkeep
from feeds.actions.scheduling.tick import tick
from feeds.actions.storage import inbox
from feeds.actions.upkeep.customers import erase_customer
from feeds.definition.file import DefinitionFile
from feeds.demo.catalogue import ensure_catalogue_feed
from feeds.demo.fetcher import Fetcher
from feeds.demo.shops import BERGLAUF, HARBOUR, SHOPS, Row, Shop, as_csv
from feeds.models import ChoreTurn, Connection, Customer, Delivery, DeliveryStatus, Feed, Run, RunStatus, Stage

DEFINITIONS = Path(__file__).with_name("definitions")
STAFF = Actor("staff@demo.example", Role.STAFF)
STILL_ONBOARDING = "paperbark"
DAY = timedelta(days=1)
CATALOGUE_AGE = DAY * 3  # its runs are the slowest, so a long history of them would hold up the start


def play(days: int, progress: Callable[[date], None]) -> None:
    _unfinished_mark().touch()
    end = timezone.now()
    first = end.date() - DAY * days
    mishaps, fetcher = Mishaps(end.date()), Fetcher(STAFF)
    with time_machine.travel(datetime.combine(first, time(14), UTC)) as clock:
        for definition in sorted(DEFINITIONS.glob("*.yaml")):
            apply_definition(STAFF, DefinitionFile(definition, {}).read())
        supply_files(first - DAY * 2, mishaps)
        for connection in Connection.objects.exclude(customer__slug=STILL_ONBOARDING):
            _test(connection)
            fetcher.come_by(end.date())
            stages.go_live(STAFF, connection, "the partner's support desk")
        while (start := _next_start()) and start <= end:
            clock.move_to(max(mishaps.delay(start), timezone.now()))
            progress(timezone.now().date())
            supply_files(timezone.now().date() - DAY * 2, mishaps)
            if end - start < CATALOGUE_AGE:
                ensure_catalogue_feed(STAFF)
            tick()
            while lease := claim():
                attempt(lease)
            do_upkeep()
            fetcher.come_by(end.date() - DAY * 2)  # so that the day after shows as ready
    for connection in Connection.objects.filter(customer__slug=STILL_ONBOARDING):
        _test(connection)
    mishaps.mend()
    _unfinished_mark().unlink()


def clear_if_interrupted() -> None:
    """A history that stops half way would show every later day as late, and nothing to mend."""
    if not _unfinished_mark().exists():
        return
    shops = Customer.objects.filter(slug__in=[shop.slug for shop in SHOPS])
    Run.objects.filter(customer__in=shops, status=RunStatus.RUNNING).update(status=RunStatus.CANCELLED)
    for customer in shops:
        erase_customer(COMMAND_LINE, customer, customer.slug)
    ChoreTurn.objects.all().delete()  # their next turns lie ahead of the day that the clock goes back to
    _unfinished_mark().unlink()


def _unfinished_mark() -> Path:
    return Path(settings.HOME, "demo-unfinished")


def carry_on(fetcher: Fetcher) -> None:
    """Do what the shops and the fetching partner have done since the demo last looked."""
    began = find_customer(HARBOUR.slug).created_at
    supply_files(max(began, timezone.now() - DAY * 90).date())
    fetcher.come_by(timezone.now().date())


def _next_start() -> datetime | None:
    start: datetime | None = Feed.objects.filter(connection__stage=Stage.LIVE).aggregate(at=Min("next_start"))["at"]
    return start


def _test(connection: Connection) -> None:
    for feed in connection.feeds.all():
        work_on(run := runs.export(STAFF, feed))
        assert run.status == RunStatus.DELIVERED, f"{feed}: {run.message}"


class Mishaps:
    """What goes wrong in the shops' files, so that the portal has something to show."""

    def __init__(self, today: date) -> None:
        self._mistyped_day, self._negative_day, self._empty_day = today - DAY * 3, today - DAY * 6, today - DAY * 2
        self._outage_day = today - DAY * 12

    def delay(self, start: datetime) -> datetime:
        """One morning, Feedport itself was down until after the deadlines."""
        back_up = datetime.combine(self._outage_day, time(8, 40), UTC)
        is_down = start.astimezone(UTC).date() == self._outage_day and start < back_up
        return back_up if is_down else start + timedelta(seconds=8)

    def spoil(self, shop: Shop, folder: str, day: date, rows: list[Row]) -> bytes:
        if (shop, folder, day) == (BERGLAUF, "orders", self._mistyped_day):
            for row in rows[40:43]:
                row["unit_price"] = "auf Anfrage"
        if (shop, folder, day) == (HARBOUR, "pageviews", self._negative_day):
            rows[17]["views"] = -1
        if (shop, folder, day) == (HARBOUR, "searches", self._empty_day):
            return as_csv(rows).splitlines(keepends=True)[0]
        return as_csv(rows)

    def mend(self) -> None:
        """The shop has sent a good file since, so that one click on Re-export delivers the failed day."""
        _save(BERGLAUF, f"orders/{self._mistyped_day}.csv", as_csv(list(BERGLAUF.order_lines(self._mistyped_day))))
        # Or the day would mend itself before anyone could click.
        Delivery.objects.filter(status=DeliveryStatus.FAILED).update(look_at=None)


def supply_files(since: date, mishaps: Mishaps | None = None) -> None:
    """Put each day's files in the inboxes, up to today's."""
    for shop in SHOPS:
        customer = find_customer(shop.slug)
        present = {entry.name for entry in inbox(customer).entries("")}
        if "catalogue.csv" not in present:
            _save(shop, "catalogue.csv", as_csv(list(shop.catalogue())))
        for day in (since + DAY * offset for offset in range((customer.today() - since).days + 1)):
            for folder, make in (
                ("orders", shop.order_lines),
                ("pageviews", shop.page_views),
                ("searches", shop.searches),
            ):
                if (name := f"{folder}/{day}.csv") not in present:
                    rows = list(make(day))
                    _save(shop, name, mishaps.spoil(shop, folder, day, rows) if mishaps else as_csv(rows))


def _save(shop: Shop, name: str, content: bytes) -> None:
    inbox(find_customer(shop.slug)).save(name, io.BytesIO(content))
