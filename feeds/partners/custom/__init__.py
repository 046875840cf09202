"""Any other partner. Its schemas, names and correction rule are the connection's own settings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from feeds.base.settings import Registry
from feeds.partners.base import Correction, Partner
from feeds.partners.custom.route import CustomRoute
from feeds.partners.route import Route
from feeds.partners.rules import FeedFacts

VERSIONED_NAMING = "{type}/{date:%Y-%m-%d}/{version}/part_{part:02d}.jsonl.gz"


class Custom(Partner):
    def set_by(self, route: Route) -> Partner:
        assert isinstance(route, CustomRoute)
        correction = Correction(route.correction)
        naming = VERSIONED_NAMING if correction == Correction.NEW_VERSION else self.naming
        return replace(self, correction=correction, naming=naming, part_size=route.part_size)

    def questions(self, feeds: Sequence[FeedFacts]) -> Iterator[str]:
        yield "Could you read the test files, and are their names and fields as you expect?"
        yield "Do you follow the correction rule in the hand-over, so that a corrected day is not counted twice?"

    def hand_over(self, feeds: Sequence[FeedFacts]) -> Iterator[str]:
        yield "Files are JSON Lines in UTF-8. Times are in UTC, and empty optional values are left out."
        for feed in feeds:
            for document in feed.documents:
                yield f"{document.type} records arrive in files named like {document.names.of_part(0)}."


PARTNER = Custom(
    title="Custom partner",
    summary="Anyone else who takes JSON Lines files: your own schema, file names and correction rule.",
    record_types={},
    takes_own_types=True,
    routes=Registry("route", files="feeds.partners.custom.route:CustomRoute"),
    naming="{type}/{date:%Y-%m-%d}/part_{part:02d}.jsonl.gz",
)
