"""Which day answers the date that a partner asks for."""

from dataclasses import dataclass
from datetime import date

from feeds.models import Feed


@dataclass(frozen=True)
class TooEarly:
    """The partner asks for a day before it can be complete. It may never ask for that day again."""

    feed: Feed
    asked: date
    days_back: int  # what `answer_days_back` must be

    @property
    def remedy(self) -> str:
        return f"Answer each date with the day {'before' if self.days_back == 1 else f'{self.days_back} days before'}"

    @property
    def explanation(self) -> str:
        return (
            f"{self.feed.name} was asked for {self.asked} before that day was complete. "
            f"{self.remedy} (`answer_days_back: {self.days_back}`)."
        )


def days_back(feed: Feed) -> int:
    return int(feed.declared.get("answer_days_back", 0))


def too_early(feed: Feed, asked: date, today: date) -> TooEarly | None:
    needed = (asked - today).days + 1 + feed.schedule.delay_days
    return TooEarly(feed, asked, needed) if needed > days_back(feed) else None


def asks_too_early(feed: Feed) -> TooEarly | None:
    """Judged by the last date that was really asked for, and the feed as it is now set."""
    for fetch in feed.fetches.exclude(asked_date=None)[:10]:
        today = fetch.at.astimezone(feed.customer.zone).date()
        # A partner's clock can be one day ahead of the customer's. More is somebody's slip.
        if fetch.asked_date and (fetch.asked_date - today).days <= 1:
            return too_early(feed, fetch.asked_date, today)
    return None
