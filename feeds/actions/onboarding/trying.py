"""Trying a feed before it goes live."""

from dataclasses import dataclass
from datetime import date, timedelta

from feeds.actions.actor import Actor
from feeds.actions.deliveries import runs
from feeds.base.errors import Refused
from feeds.definition.checks import notices
from feeds.models import Feed, Run, RunStatus


@dataclass(frozen=True)
class Trying:
    """What has been tried with a feed's latest version."""

    feed: Feed
    run: Run | None
    day: date
    is_valid: bool
    is_tested: bool
    notices: list[str]


def trying_of(feed: Feed) -> Trying:
    assert feed.latest
    tried = feed.runs.filter(version=feed.latest).order_by("pk")
    last = feed.runs.order_by("pk").last()
    return Trying(
        feed,
        tried.last(),
        last.date if last else feed.customer.today() - timedelta(days=1),
        is_valid=tried.filter(status__in=(RunStatus.VALID, RunStatus.DELIVERED)).exists(),
        is_tested=tried.filter(status=RunStatus.DELIVERED, is_test=True).exists(),
        notices=list(notices(feed.latest.frozen)),
    )


def test_run(actor: Actor, feed: Feed, day: date | None) -> Run:
    if feed.connection.has_gone_live:
        raise Refused("The connection has gone live, so this would be no test.", "Export from the feed's page.")
    return runs.export(actor, feed, day)
