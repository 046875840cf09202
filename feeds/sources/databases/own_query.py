"""A user's query in their own database's SQL. It is only ever run as a subquery, in a read-only transaction."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, groupby, pairwise, takewhile

from sqlparse import lexer, tokens

from feeds.base.errors import Refused

MAX_LENGTH = 100_000
ENDS_OF_ORDER = ("limit", "offset", "fetch", "for")
DIRECTION = re.compile(r"(asc|desc)?\s*(nulls\s+(first|last))?", re.IGNORECASE)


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
    places = [place for place, (kind, _) in enumerate(pieces) if not _is_blank(kind)]
    words = [pieces[place][1] for place in places]
    folded = [" ".join(word.lower().split()) for word in words]
    if ";" in words or next((word for word in folded if word != "("), "") not in ("select", "with"):
        raise Refused("A query is one SELECT statement.")
    depths = list(accumulate((word == "(") - (word == ")") for word in words))
    if depths[-1] or min(depths) < 0:
        raise Refused("The query's brackets do not match.")
    outer = {word: at for at, word in enumerate(folded) if not depths[at]}
    if "order by" not in outer:
        return OwnQuery("".join(word for _, word in pieces), ())
    start = outer["order by"]
    end = min((outer[word] for word in ENDS_OF_ORDER if outer.get(word, 0) > start), default=len(words))
    terms = [list(term) for is_comma, term in groupby(words[start + 1 : end], ",".__eq__) if not is_comma]
    # Left in, it would have the database sort every day's rows. But with these it decides which rows there are.
    picks_rows = end < len(words) or "top" in outer or any("distinct on" in " ".join(pair) for pair in pairwise(folded))
    text = "".join(word for _, word in pieces[: None if picks_rows else places[start]])
    selected = words[outer.get("select", 0) : outer.get("from", start) + 1]
    return OwnQuery(text, tuple(_order(term, selected) for term in terms))


def _is_blank(kind: object) -> bool:
    return kind in tokens.Whitespace or kind in tokens.Comment


def _order(term: list[str], selected: list[str]) -> Order:
    direction = term.pop().lower() if len(term) > 1 and DIRECTION.fullmatch(term[-1]) else ""
    is_name = len(term) % 2 and set(term[1::2]) <= {"."}
    name = term[-1] if len(term) == 1 else _name_of(term, selected) or (is_name and "*" in selected and term[-1])
    if not name:
        raise Refused("The query is ordered by something that it does not select.", "Make it a column, and name that.")
    return Order(name.strip('"`[]'), direction)


def _name_of(term: list[str], selected: list[str]) -> str | None:
    """The name under which a select list shows `l.id`, which another table's `id` must not be taken for."""
    folded, wanted = [word.lower() for word in selected], [word.lower() for word in term]
    for at in range(1, len(folded) - len(wanted)):
        if folded[at - 1] in ("select", "distinct", ",") and folded[at : at + len(wanted)] == wanted:
            rest = list(takewhile(lambda word: word.lower() not in (",", "from"), selected[at + len(wanted) :]))
            if [word.lower() for word in rest[:-1]] in ([], ["as"]):
                return rest[-1] if rest else term[-1]
    return None
