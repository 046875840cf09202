"""Which day answers the date that a partner asks for."""

from dataclasses import dataclass
from datetime import date, datetime

from feeds.actions.actor import Actor
from feeds.actions.configuring.configure import save_feed
from feeds.base.errors import Refused
from feeds.base.units import to_clock
from feeds.definition.settings import FeedSettings
from feeds.engine.window import local_moment
from feeds.models import Feed


@dataclass(frozen=True)
class TooEarly:
    """The partner asks for a day before it can be complete. It may never ask for that day again."""

    feed: Feed
    asked: date
    days_back: int  # what `answer_days_back` must be
    is_before_the_run: bool = False  # the day has ended, but its rows have until `run_at` to arrive

    @property
    def remedy(self) -> str:
        return f"Answer each date with the day {'before' if self.days_back == 1 else f'{self.days_back} days before'}"

    @property
    def explanation(self) -> str:
        remedy = f"{self.remedy} (`answer_days_back: {self.days_back}`)."
        if not self.is_before_the_run:
            return f"{self.feed.name} was asked for {self.asked} before that day was complete. {remedy}"
        return (
            f"{self.feed.name} was asked for {self.asked} before {self.feed.schedule.run_at}, until when rows may "
            f"still arrive. {remedy} Or, if they are all there by the time of the fetch, set `run_at` before it."
        )


def days_back(feed: Feed) -> int:
    return int(feed.declared.get("answer_days_back", 0))


def too_early(feed: Feed, asked: date, at: datetime) -> TooEarly | None:
    """A day is complete when the schedule would make it, and no sooner because somebody asks."""
    zone = feed.customer.zone
    today = at.astimezone(zone).date()
    by_date = (asked - today).days + 1 + feed.schedule.delay_days
    needed = by_date + (at < local_moment(today, to_clock(feed.schedule.run_at), zone))
    return TooEarly(feed, asked, needed, by_date <= days_back(feed)) if needed > days_back(feed) else None


def asks_too_early(feed: Feed) -> TooEarly | None:
    """Judged by the last date that was really asked for, and the feed as it is now set."""
    for fetch in feed.fetches.exclude(asked_date=None)[:10]:
        today = fetch.at.astimezone(feed.customer.zone).date()
        # A partner's clock can be one day ahead of the customer's. More is somebody's slip.
        if fetch.asked_date and (fetch.asked_date - today).days <= 1:
            return too_early(feed, fetch.asked_date, fetch.at)
    return None


def answer_as_asked(actor: Actor, feed: Feed) -> None:
    """Set the feed so that dates like the last one asked for get a complete day."""
    if not (early := asks_too_early(feed)):
        raise Refused("The last date that was asked for can be answered already.")
    settings = FeedSettings.parse(feed.declared | {"answer_days_back": early.days_back})
    save_feed(actor, feed.connection, feed.name, settings)
