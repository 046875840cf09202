"""A user's query in their own database's SQL. It is only ever run as a subquery, in a read-only transaction."""

from dataclasses import dataclass
from functools import lru_cache

from sqlparse import lexer, tokens

from feeds.base.errors import Refused

MAX_LENGTH = 100_000
ENDS_OF_ORDER = ("limit", "offset", "fetch", "for")


@dataclass(frozen=True)
class Order:
    column: str
    direction: str = ""


@dataclass(frozen=True)
class OwnQuery:
    text: str
    # A subquery's order is lost, so the outer statement repeats it.
    order: tuple[Order, ...]


@lru_cache(maxsize=256)
def parse_query(text: str) -> OwnQuery:
    if len(text) > MAX_LENGTH or "\x00" in text:
        raise Refused(f"A query is text of up to {MAX_LENGTH:,} characters.")
    pieces = list(lexer.tokenize(text))  # type: ignore[no-untyped-call]
    while pieces and (pieces[-1][1] == ";" or _is_blank(pieces[-1][0])):
        pieces.pop()
    words = [" ".join(word.split()) if kind in tokens.Keyword else word for kind, word in pieces if not _is_blank(kind)]
    if ";" in words or next((word.lower() for word in words if word != "("), "") not in ("select", "with"):
        raise Refused("A query is one SELECT statement.")
    depth, order = 0, list[str]()
    for position, word in enumerate(words):
        depth += (word == "(") - (word == ")")
        if depth < 0:
            break
        if not depth and word.lower() == "order by":
            order = words[position + 1 :]
    if depth:
        raise Refused("The query's brackets do not match.")
    return OwnQuery("".join(word for _, word in pieces), _order(order))


def _is_blank(kind: object) -> bool:
    return kind in tokens.Whitespace or kind in tokens.Comment


def _order(words: list[str]) -> tuple[Order, ...]:
    terms: list[list[str]] = [[]]
    for word in words:
        if word.lower() in ENDS_OF_ORDER:
            break
        if word == ",":
            terms.append([])
        else:
            terms[-1].append(word)
    return tuple(map(_term, terms)) if words else ()


def _term(words: list[str]) -> Order:
    direction = words.pop().lower() if words and words[-1].lower().startswith(("asc", "desc", "nulls ")) else ""
    if direction.partition(" ")[0] not in ("", "asc", "desc", "nulls"):
        words, direction = [*words, direction], ""
    if len(words) % 2 == 0 or set(words[1::2]) - {"."}:
        raise Refused(
            "The query's ORDER BY may name only columns.", "Select the expression as a column, and name that."
        )
    return Order(words[-1].strip('"`[]'), direction)
