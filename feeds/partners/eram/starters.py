from functools import partial

from feeds.partners.shop_orders import OrderLines, order_starters, without_absent
from feeds.partners.starter import Columns, Start, Starter

WHEN = ("date", "day", "timestamp", "time", "viewed_at", "searched_at")
PAGE = ("url", "page", "page_path", "page path", "page_url", "path")
TERM = ("term", "search_term", "search term", "query", "search_query")
VIEWS = ("views", "pageviews", "page_views", "page views")
SEARCHES = ("searches", "search_count", "count")


def _sales(lines: OrderLines) -> Start:
    product = {"name": lines.name, "sku": lines.sku, "quantity": lines.quantity, "revenue": lines.line_total}
    products = {"each": "row", "fields": without_absent(product | {"brand": lines.brand})}
    return lines.start("sales", {"order_id": lines.order, "created_at": lines.first_placed, "products": products})


def _daily_totals(
    record_type: str, subjects: tuple[str, ...], counts: tuple[str, ...], source: str, columns: Columns
) -> Start:
    """The first of each tuple is the record's field."""
    when, subject, count = columns.find(*WHEN), columns.find(*subjects), columns.find(*counts)
    assert when and subject
    total = {"column": count, "take": "sum"} if count else {"column": subject, "take": "count"}
    fields = {"date": {"column": when, "take": "min"}, subjects[0]: subject, counts[0]: total}
    document = {"type": record_type, "source": source, "day": when, "each": subject, "fields": fields}
    types = {when: "datetime", subject: "text"} | ({count: "integer"} if count else {})
    return Start({"documents": [document]}, columns=types)


STARTERS = order_starters("sales", _sales) | {
    "pageviews": Starter(
        "Page views",
        "One record for each page and day. It adds up a column of views, or else counts the rows.",
        "pageviews",
        [WHEN, PAGE],
        partial(_daily_totals, "pageviews", PAGE, VIEWS),
    ),
    "search-terms": Starter(
        "Search terms",
        "One record for each term and day. It adds up a column of searches, or else counts the rows.",
        "search-terms",
        [WHEN, TERM],
        partial(_daily_totals, "search_terms", TERM, SEARCHES),
    ),
}
