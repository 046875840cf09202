"""Convert Group's eRetail Audit Marketplace (eRAM), which reads daily folders from a bucket."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from feeds.base.settings import Registry
from feeds.partners.base import Partner, RecordType
from feeds.partners.eram.starters import STARTERS
from feeds.partners.rules import FeedFacts

HERE = Path(__file__).parent
FROM_EXAMPLE = (
    "These fields come from the example in eRAM's guide, and which are required is Feedport's choice. "
    "If eRAM sent you a schema, use that."
)
OUR_STARTER = (
    "This schema is Feedport's own starter, not eRAM's: its guide lists no fields for this type. "
    "Ask eRAM for theirs and use that."
)

LAYOUT = "eram/{type}/{date:%Y%m%d}/part_{part:02d}.json.gz"


class Eram(Partner):
    def notices(self, feed: FeedFacts) -> Iterator[str]:
        if feed.window != "day":
            yield "eRAM reads each folder as the events of one day, but this feed is not a `day` feed."
        if any(self.name_problem(document.type, f"eram/{document.names.of_part(0)}") for document in feed.documents):
            yield f"The names differ from eRAM's layout, {LAYOUT}. Make sure that it has agreed to them."

    def questions(self, feeds: Sequence[FeedFacts]) -> Iterator[str]:
        types = {document.type for feed in feeds for document in feed.documents}
        yield "Could you list and read the test files with the account that you gave us, and is their format right?"
        yield "By what time of day must yesterday's files be there?"
        if feeds:
            yield f"Each folder holds a day in {feeds[0].timezone}. Is that the day that you expect?"
        if "sales" in types:
            yield "Is revenue the line's total, and should it include VAT? What should refunds and cancellations do?"
        if ours := sorted(types - {"sales"}):
            yield f"Your guide lists no fields for {' or '.join(ours)}. Are those in the test files the right ones?"
        yield "When we correct a day, how do we ask you to read it again?"

    def hand_over(self, feeds: Sequence[FeedFacts]) -> Iterator[str]:
        yield "Files are JSON Lines in UTF-8, and times are in UTC. You need only the rights to list and get them."
        for feed in feeds:
            for document in feed.documents:
                name = document.names.of_part(0)
                example = feed.destination.path_of(name) if feed.destination else name
                yield f"{document.type} records arrive like {example}, by the events' day in {feed.timezone}."
        yield "A corrected day replaces its files under the same names, and any parts that are left over are removed."


PARTNER = Eram(
    title="eRetail Audit Marketplace (eRAM)",
    record_types={
        "sales": RecordType("Sales", HERE / "sales.json", FROM_EXAMPLE, noun="order"),
        "pageviews": RecordType("Page views", HERE / "pageviews.json", OUR_STARTER),
        "search_terms": RecordType("Search terms", HERE / "search_terms.json", OUR_STARTER),
    },
    routes=Registry("route", files="feeds.partners.files_route:FilesRoute"),
    naming=LAYOUT,
    summary="Daily sales, page views and search terms, which it reads from a bucket.",
    contact="partnersuccess@convertgroup.com",
    starters=STARTERS,
    part_size="100MB",
)
