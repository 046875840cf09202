"""The route of a partner that fetches its files. They stay in the archive, and Feedport serves them from there."""

from collections.abc import Iterator, Sequence

from feeds.base.errors import Invalid
from feeds.partners.route import Journal, Route, Shipment
from feeds.partners.rules import FeedFacts, Item, Trial


class PullRoute(Route):
    title = "The partner fetches a URL"
    needs_destination = False
    is_pulled = True

    def deliver(self, shipment: Shipment, journal: Journal) -> None:
        for file in shipment.files:
            file.open().close()

    def check(self, feed: FeedFacts) -> None:
        if feed.destination:
            raise Invalid(((), "The partner fetches these files itself. Remove the connection's `destination`."))
        if feed.window == "changes":
            raise Invalid((("window",), "A partner that fetches asks for a day or for everything: `day` or `all`."))
        if len(feed.documents) > 1:
            raise Invalid((("documents",), "One URL serves one document. Make a feed for each."))
        # With both sizes known, either form can be served with its length.
        if feed.documents[0].names.has_parts or not feed.documents[0].names.is_gzipped:
            raise Invalid((("naming",), "The file is kept whole and gzipped. Remove `naming`."))

    def checklist(self, trials: Sequence[Trial]) -> Iterator[Item]:
        for trial in trials:
            title = f"A fetch of {trial.feed.name}"
            if trial.fetch_problem:
                yield Item(title, False, trial.fetch_problem)
            elif trial.is_collected:
                yield Item(title, True, "Its URL has served a whole test file.")
            else:
                yield Item(title, False, f"Nobody has fetched {trial.feed.name} yet. Give the partner its URL.")
