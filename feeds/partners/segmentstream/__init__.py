"""SegmentStream, which fetches a URL every day and writes the records to the customer's BigQuery."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from feeds.base.settings import Json, Registry
from feeds.engine import mapping
from feeds.partners.base import LARGEST_BIGQUERY_ROW, Partner, RecordType, SetUp
from feeds.partners.rules import FeedFacts
from feeds.partners.segmentstream import table
from feeds.partners.segmentstream.declared import with_mapped_fields
from feeds.partners.shop_orders import OrderLines, order_starters
from feeds.partners.starter import Start

SUGGESTED = "These are the fields that SegmentStream suggests. You can map more, and which are required is our choice."


def _orders(lines: OrderLines) -> Start:
    total = lines.line_total | {"take": "sum"}
    fields = {"orderId": lines.order, "createdAt": lines.first_placed, "currency": lines.currency, "total": total}
    return lines.start("orders", fields | {"status": lines.status})


class SegmentStream(Partner):
    def contract(self, schema: Json, fields: Mapping[str, mapping.Node], column_types: Mapping[str, str]) -> Json:
        return table.held_to_bigquery(with_mapped_fields(schema, fields, column_types))

    def name_problem(self, record_type: str, path: str) -> None:
        return None

    def notices(self, feed: FeedFacts) -> Iterator[str]:
        for document in feed.documents:
            if any(column.is_repeated for column in table.columns(document.schema)):
                yield f"{document.type}: SegmentStream does not say how it reads lists. Check the table in BigQuery."

    def set_up(self, feed: FeedFacts) -> SetUp:
        schema, by_day = feed.documents[0].schema, feed.window == "day"
        name = re.sub(r"\W", "_", feed.name)
        return SetUp(
            first="Connect Google BigQuery in SegmentStream first. Then add a JSON Feed under Data import > Automatic.",
            answers={
                "Destination table name": name,
                "Partition table by date": "Tick it" if by_day else "Leave it unticked",
            },
            outcome=f"Each day gets a table {name}_YYYYMMDD." if by_day else f"The table {name} is replaced each day.",
            example=table.example(schema),
            columns={column.path: column.title for column in table.columns(schema)},
        )

    def questions(self, feeds: Sequence[FeedFacts]) -> Iterator[str]:
        yield "Was the successful fetch SegmentStream's own, and has the table appeared in BigQuery?"
        yield "Do the table's columns have the types listed beside the example record?"

    def hand_over(self, feeds: Sequence[FeedFacts]) -> Iterator[str]:
        yield "Google BigQuery must be connected in SegmentStream before the JSON Feed is added."
        yield "Each feed is NDJSON at a URL of its own, behind Basic authentication. The password is sent separately."


PARTNER = SegmentStream(
    title="SegmentStream",
    summary="Orders or any other records, which it fetches from Feedport each day and writes to BigQuery.",
    record_types={"orders": RecordType("Orders", Path(__file__).parent / "orders.json", SUGGESTED)},
    takes_own_types=True,
    largest_record=LARGEST_BIGQUERY_ROW,
    routes=Registry("route", pull="feeds.partners.pull_route:PullRoute"),
    naming="{feed}-{date:%Y%m%d}.ndjson.gz",
    starters=order_starters("orders", _orders, "Each order is sent once, on the day that it was placed."),
)
