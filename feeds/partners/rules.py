"""What a partner, or one of its routes, adds to Feedport's own checks, checklist and hand-over."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from feeds.base.settings import Json
from feeds.destinations.base import Destination
from feeds.engine.mapping import Mapping
from feeds.partners.naming import Names


@dataclass(frozen=True)
class DocumentFacts:
    type: str
    mapping: Mapping
    schema: Json
    names: Names  # of an example delivery


@dataclass(frozen=True)
class FeedFacts:
    """A feed's settings, as far as a partner's rules speak of them."""

    name: str
    timezone: str
    window: str
    on_empty: str
    documents: Sequence[DocumentFacts]
    destination: Destination | None


@dataclass(frozen=True)
class Trial:
    """What testing has shown about a feed's latest version."""

    feed: FeedFacts
    journal: Json | None  # the route's recorded steps in the last delivered test run, if there is one
    is_collected: bool = False  # whether a partner that pulls has fetched a test run
    fetch_problem: str = ""  # why what it last asked for can never be served as the feed is set


@dataclass(frozen=True)
class Item:
    """One line of the go-live checklist. `detail` is the evidence, or what is missing."""

    title: str
    is_met: bool
    detail: str


class Rules:
    """Partners and routes override what they need. Feedport asks the partner, then the route."""

    def check(self, feed: FeedFacts) -> None:
        """Raise `Refused` or `Invalid` for a feed that cannot be saved."""

    def notices(self, feed: FeedFacts) -> Iterable[str]:
        """What deserves a look, though the feed can be saved."""
        return ()

    def checklist(self, trials: Sequence[Trial]) -> Iterable[Item]:
        """Conditions for going live that Feedport can check."""
        return ()

    def questions(self, feeds: Sequence[FeedFacts]) -> Iterable[str]:
        """What only the partner can confirm, to be asked before its confirmation is recorded."""
        return ()

    def hand_over(self, feeds: Sequence[FeedFacts]) -> Iterable[str]:
        """Paragraphs of plain text for the partner's contact."""
        return ()
