"""What the name of a field or a column means, such as that `InvoiceNo` and `order_id` are the same thing."""

import re
from functools import lru_cache

SAME_WORDS = {
    "id": "no nr num number ref reference identifier code cd key",
    "order": "orders invoice invoices transaction transactions purchase purchases sale sales receipt",
    "return": "returns refund refunds",
    "product": "products item items article lineitem stock variant",
    "line": "lines row",
    "customer": "customers client user buyer persona member shopper",
    "quantity": "qty units",
    "amount": "amt",
    "time": "date datetime timestamp at on day tm ts",
    "created": "creation placed ordered",
    "updated": "update modified changed",
    "email": "mail",
    "color": "colour",
}
CANONICAL = {word: same for same, words in SAME_WORDS.items() for word in words.split()}
NOISE = {"doc", "internal", "the", "of", "e", "crncy", "utc"}

# For each meaning, its names in canonical words. Among columns, an earlier name is the better match.
MEANINGS = {
    "order": "order id, return id, order",
    "time": "order time, created time, order created, created, action time, event time, time, paid time",
    "changed": "updated time, last updated, updated, last updated time",
    "lines": "product, line, line product, order line, order product",
    "sku": "sku, product sku, sku id, product id",
    "name": "product name, product title, name, title, product description, description",
    "quantity": "quantity, product quantity, quantity created, order quantity",
    "price": "unit price, unit order price, product price, price",
    "revenue": "line total, line amount, line revenue, revenue, product revenue, price paid, total order price",
    "total": "order total, grand total, total, total amount, order amount, total price, amount",
    "customer": "customer id, customer",
    "email": "email, customer email, email address",
    "currency": "currency, currency id, order currency",
    "brand": "brand, product brand, brand name, vendor, manufacturer",
    "category": "category, product category, category name, product type",
    "status": "order status, status, financial status",
    "url": "url, page url, page path, page, path, page location",
    "views": "views, page views, pageviews, screen page views",
    "term": "term, search term, query, search query, keyword",
    "searches": "searches, search count, total searches",
}
NAMES = {meaning: names.split(", ") for meaning, names in MEANINGS.items()}
MEANING_OF = {name: meaning for meaning, names in NAMES.items() for name in names}


@lru_cache(maxsize=20_000)
def plain(name: str) -> str:
    """A name in canonical words: `InvoiceNo` gives `order id`."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name).casefold()
    words = [CANONICAL.get(word, word) for word in re.findall(r"[^\W_]+", spaced) if word not in NOISE]
    return " ".join(dict.fromkeys(words))


def meaning_of(name: str) -> str | None:
    return MEANING_OF.get(plain(name))
