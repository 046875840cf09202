"""Convert Group's eRetail Audit Marketplace (eRAM), which reads daily folders from a bucket."""

from pathlib import Path

from feeds.base.settings import Registry
from feeds.partners.base import Partner, RecordType

HERE = Path(__file__).parent
FROM_EXAMPLE = (
    "These fields come from the example in eRAM's guide, and which are required is Feedport's choice. "
    "If eRAM sent you a schema, use that."
)
OUR_STARTER = (
    "This schema is Feedport's own starter, not eRAM's: its guide lists no fields for this type. "
    "Ask eRAM for theirs and use that."
)

PARTNER = Partner(
    title="eRetail Audit Marketplace (eRAM)",
    record_types={
        "sales": RecordType("Sales", HERE / "sales.json", FROM_EXAMPLE, noun="order"),
        "pageviews": RecordType("Page views", HERE / "pageviews.json", OUR_STARTER),
        "search_terms": RecordType("Search terms", HERE / "search_terms.json", OUR_STARTER),
    },
    routes=Registry("route", files="feeds.partners.files_route:FilesRoute"),
    naming="eram/{type}/{date:%Y%m%d}/part_{part:02d}.json.gz",
    part_size="100MB",
)
