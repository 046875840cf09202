"""A connection's way from Draft to Live, and the gate before it."""

from dataclasses import replace

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.configuring.versions import start_schedule
from feeds.actions.destinations.connection_tests import checklist_items
from feeds.actions.pull.days import asks_too_early
from feeds.base.errors import Refused
from feeds.definition.checks import facts_of
from feeds.definition.schedule import deadline, start_of_day
from feeds.models import Connection, Customer, Feed, Run, RunStatus, Stage
from feeds.partners.rules import FeedFacts, Item, Trial


def checklist(connection: Connection) -> list[Item]:
    feeds = list(connection.current_feeds().select_related("latest"))
    runs = {feed: _test_runs(feed).last() for feed in feeds}
    tests = [_tested(*pair) for pair in runs.items()] or [Item("A feed", False, "The connection has no feed. Add one.")]
    trials = [_trial(feed, run) for feed, run in runs.items()]
    tests += [*connection.profile.checklist(trials), *connection.settings.route.checklist(trials)]
    confirmed = f"Confirmed by {connection.confirmed_by}." if connection.confirmed_at else ""
    missing = "Record who at the partner confirmed the test files."
    return [
        *checklist_items(connection),
        *tests,
        Item("A deadline", bool(feeds), " ".join(map(_deadline, feeds)) or "Each feed brings its own."),
        Item("The partner's confirmation", bool(confirmed), confirmed or missing),
    ]


def questions(connection: Connection) -> list[str]:
    """What the partner's confirmation should cover."""
    feeds = _all_facts(connection)
    return [*connection.profile.questions(feeds), *connection.settings.route.questions(feeds)]


def hand_over_text(connection: Connection) -> list[str]:
    """The partner's and the route's own paragraphs for the hand-over."""
    feeds = _all_facts(connection)
    return [*connection.profile.hand_over(feeds), *connection.settings.route.hand_over(feeds)]


def _all_facts(connection: Connection) -> list[FeedFacts]:
    return [_facts(feed) for feed in connection.current_feeds().select_related("latest")]


def _facts(feed: Feed) -> FeedFacts:
    assert feed.latest
    return facts_of(feed.latest.frozen, feed.name)


def _trial(feed: Feed, run: Run | None) -> Trial:
    trial = Trial(_facts(feed), run.journal if run else None)
    if not feed.is_pulled:
        return trial
    is_collected = feed.fetches.filter(is_complete=True, run__version=feed.latest).exists()
    early = asks_too_early(feed)
    return replace(trial, is_collected=is_collected, fetch_problem=early.explanation if early else "")


def _deadline(feed: Feed) -> str:
    """A feed that names no deadline has the default one, which people should see before they commit to it."""
    schedule, zone = feed.schedule, feed.customer.zone
    start = start_of_day(schedule, feed.customer.today(), zone)
    due = deadline(schedule, start, zone)
    if schedule.every:
        return (
            f"{feed.name} runs every {schedule.every}, and is due {(due - start).total_seconds() / 3600:g} hours later."
        )
    times = [moment.astimezone(zone) for moment in (start, due)]
    next_day = " the next day" * (times[0].date() != times[1].date())
    return f"{feed.name} starts at {times[0]:%H:%M}, and is due by {times[1]:%H:%M}{next_day} ({zone.key})."


def _test_runs(feed: Feed) -> QuerySet[Run]:
    return feed.runs.filter(version=feed.latest, is_test=True, status=RunStatus.DELIVERED).order_by("pk")


def _tested(feed: Feed, run: Run | None) -> Item:
    if run:
        return Item(
            f"Test run of {feed.name}",
            True,
            f"Run {run.pk} delivered {run.records:,} records on {feed.latest}.",
        )
    return Item(f"Test run of {feed.name}", False, f"No test run of {feed} has delivered on {feed.latest}. Run one.")


@transaction.atomic
def record_confirmation(actor: Actor, connection: Connection, confirmed_by: str) -> None:
    _lock(actor, connection)
    if not 0 < len(confirmed_by.strip()) <= 200:
        raise Refused("Say who at the partner confirmed the test files, in up to 200 characters.")
    connection.confirmed_by, connection.confirmed_at = confirmed_by.strip(), timezone.now()
    connection.save(update_fields=["confirmed_by", "confirmed_at"])
    change = ("confirmed_by", None, connection.confirmed_by)
    audit(actor, "recorded the partner's confirmation", connection, connection.customer, [change])


@transaction.atomic
def go_live(actor: Actor, connection: Connection, confirmed_by: str | None = None) -> None:
    _lock(actor, connection)
    if connection.has_gone_live:
        raise Refused(f"{connection} has gone live already, and is {connection.stage}.")
    if confirmed_by is not None:
        record_confirmation(actor, connection, confirmed_by)
    if missing := [item.detail for item in checklist(connection) if not item.is_met]:
        raise Refused("\n- ".join([f"{connection} cannot go live yet:", *missing]))
    connection.went_live_at = timezone.now()
    _move(actor, connection, Stage.LIVE, "went live with")
    for feed in connection.current_feeds():
        start_schedule(feed)


@transaction.atomic
def pause(actor: Actor, connection: Connection) -> None:
    _lock(actor, connection)
    if connection.stage != Stage.LIVE:
        raise Refused("Only a live connection can be paused.")
    _move(actor, connection, Stage.PAUSED, "paused")


@transaction.atomic
def resume(actor: Actor, connection: Connection) -> None:
    """The schedule then catches up on the days of the pause."""
    _lock(actor, connection)
    if connection.stage != Stage.PAUSED:
        raise Refused("Only a paused connection can be resumed.")
    _move(actor, connection, Stage.LIVE, "resumed")


def _lock(actor: Actor, connection: Connection) -> None:
    """So that no change of settings slips in behind the gate."""
    actor.require(Right.CONFIGURE, connection.customer)
    Customer.lock(connection.customer_id)
    connection.refresh_from_db()
    connection.refuse_if_retired()


def _move(actor: Actor, connection: Connection, stage: Stage, verb: str) -> None:
    change = ("stage", connection.stage, stage)
    connection.stage = stage
    connection.save()
    audit(actor, f"{verb} the connection", connection, connection.customer, [change])
