"""Parsing of `sql` and `where`: each is one scalar expression over one row, from a list of functions."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from feeds.base.errors import Refused, suggest
from feeds.base.settings import Json
from feeds.engine.rows import column_key

MAX_LENGTH = 20_000
MAX_PADDING = 1000
MAX_NESTING = 200
FACTOR_PLACES = 13

# Left out on purpose: whatever reads settings, the clock or chance, and whatever builds a value of any size.
# Also epoch_ms, whose result has no zone, and would be taken for the customer's time.
FUNCTIONS = frozenset(
    """
    abs ceil ceiling floor round round_even trunc sign greatest least mod pow power sqrt exp ln log log10
    nullif ifnull if coalesce
    trim ltrim rtrim lower upper lcase ucase length len strlen left right substr substring replace translate
    reverse concat concat_ws contains starts_with ends_with prefix suffix instr strpos position split_part
    lpad rpad strip_accents nfc_normalize ascii chr unicode url_encode url_decode md5 sha1 sha256
    like_escape not_like_escape ilike_escape not_ilike_escape
    regexp_matches regexp_full_match regexp_extract regexp_extract_all regexp_replace regexp_split_to_array
    split string_split str_split string_to_array array_to_string list_value list_contains list_extract
    list_transform list_filter list_distinct list_sort list_slice list_position list_concat list_reverse
    json_extract json_extract_string json_array_length json_valid
    year month day hour minute second week quarter dayofweek isodow dayname monthname last_day
    date_part datepart date_trunc datetrunc date_diff datediff date_add date_sub strftime strptime try_strptime
    make_date make_timestamp make_timestamptz epoch to_timestamp timezone date
    to_years to_months to_weeks to_days to_hours to_minutes to_seconds
    """.split()  # noqa: SIM905
)
OPERATORS = frozenset("+ - * / // % ** ^ || ~~ !~~ ~~* !~~* ~~~ ^@ -> ->> & |".split())  # noqa: SIM905
FORBIDDEN = {
    "SUBQUERY": "a subquery",
    "STAR": "'*'",
    "WINDOW": "a window function",
    "PARAMETER": "a parameter",
    "POSITIONAL_REFERENCE": "a column by its position",
}
EQUALITIES = tuple(f"COMPARE_{name}" for name in "EQUAL NOTEQUAL IN NOT_IN DISTINCT_FROM NOT_DISTINCT_FROM".split())  # noqa: SIM905
AGGREGATES = ("sum", "min", "max", "count", "count_star", "first", "last")


@dataclass(frozen=True)
class Expression:
    text: str
    columns: tuple[str, ...]
    has_unrounded_quotient: bool
    enclosed: str  # the SQL to run
    equated: tuple[tuple[str, ...], ...]  # for each test of equality, the SQL of its operands


def _enclose(text: str) -> str:
    return f"({text}\n)"  # the line break ends a trailing comment


@lru_cache(maxsize=4096)
def parse_expression(text: str) -> Expression:
    if len(text) > MAX_LENGTH:
        raise Refused(f"The expression is over {MAX_LENGTH:,} characters long.", "Shorten it.")
    check_nesting(text)
    try:
        tree = _syntax_tree(text)
        parts = list(_walk(tree))
    except RecursionError:
        raise Refused("The expression is nested too deeply.", "Simplify it.") from None
    for part in parts:
        _check(part)
    variables = {name for part in parts if part["class"] == "LAMBDA" for name in _names(part["lhs"])}
    columns = {column_key(name): name for name in _names(tree) if name not in variables}
    is_quotient = has_unrounded_quotient(tree)
    equated = tuple(tuple(_written_out(operands)) for part in parts if (operands := equated_operands(part)))
    enclosed = _written_out([tree])[0] if _make_room_for_products(parts) else text
    return Expression(text, tuple(columns.values()), is_quotient, _enclose(enclosed), equated)


def equated_operands(part: Json) -> list[Json]:
    """The operands, if one of them may be text that DuckDB would round to compare it with a number."""
    operands: list[Json] = []
    if part.get("type") in EQUALITIES:
        operands = part.get("children") or [part["left"], part["right"]]
    elif part.get("function_name", "").lower() == "nullif":
        operands = [argument["expression"] for argument in part["arguments"]]
    # One literal of each kind speaks for all. A quoted one takes the type of what it is compared with.
    kinds = {operand.get("literal", {}).get("kind", place): operand for place, operand in enumerate(operands)}
    kinds.pop("STRING", None)
    return list(kinds.values()) if len(kinds) > 1 else []


def _make_room_for_products(parts: list[Json]) -> bool:
    """A quotient has 15 places, and a product those of both its factors, so two quotients would overflow."""
    factors = [
        argument
        for part in parts
        if part.get("function_name") == "*" and all(has_unrounded_quotient(argument) for argument in part["arguments"])
        for argument in part["arguments"]
    ]
    for factor in factors:
        rounded = _syntax_tree(f"round(0, {FACTOR_PLACES})")
        rounded["arguments"][0]["expression"], factor["expression"] = factor["expression"], rounded
    return bool(factors)


def _written_out(trees: list[Json]) -> list[str]:
    from feeds.engine.sandbox import ask

    statement, texts = json.loads(ask("json_serialize_sql", "select 1")), []
    for tree in trees:
        statement["statements"][0]["node"]["select_list"] = [tree]
        texts.append(ask("json_deserialize_sql", json.dumps(statement)).removeprefix("SELECT "))
    return texts


def check_nesting(text: str) -> None:
    """Refuses what the parser would fill the memory with. It copies the x of `CASE x WHEN` for each WHEN."""
    import duckdb

    encoded, depth = text.encode(errors="replace"), 0
    is_in_subject = False
    for start, kind in duckdb.tokenize(encoded.decode()):
        word = encoded[start : start + 4].lower()
        if kind == duckdb.token_type.operator:
            depth += word.startswith((b"(", b"[")) - word.startswith((b")", b"]"))
        elif kind == duckdb.token_type.keyword and word == b"case":
            if is_in_subject:
                raise Refused("A CASE cannot compare another CASE.", "Write the outer one as CASE WHEN x = ...")
            is_in_subject = True
        elif kind == duckdb.token_type.keyword and word == b"when":
            is_in_subject = False
        if depth > MAX_NESTING:
            raise Refused(f"Brackets are nested too deeply: over {MAX_NESTING} are open at once.", "Simplify it.")


def has_unrounded_quotient(tree: Json) -> bool:
    return any(part.get("function_name") == "/" for part in _walk(tree, skip="round"))


def _syntax_tree(text: str) -> Json:
    from feeds.engine.sandbox import ask  # DuckDB is slow to load, and many mappings have no SQL

    given, bare = (json.loads(ask("json_serialize_sql", f"select {sql}")) for sql in (_enclose(text), "1"))
    if given["error"]:
        raise Refused(
            f"The expression cannot be read: {given['error_message'].splitlines()[0]}.",
            "Put text in 'single quotes', and a column name that has spaces in \"double quotes\".",
        )
    statement, expected = given["statements"][0]["node"], bare["statements"][0]["node"]
    selected: list[Json] = statement.get("select_list", [])
    if len(given["statements"]) + len(selected) != 2 or statement != expected | {"select_list": selected}:
        raise Refused("This is more than one expression.", "Check its brackets.")
    return selected[0]


def _walk(tree: object, skip: str | None = None) -> Iterator[Json]:
    if isinstance(tree, dict) and not (skip and tree.get("function_name", "").startswith(skip)):
        if "class" in tree:
            yield tree
        yield from _walk(list(tree.values()), skip)
    elif isinstance(tree, list):
        for branch in tree:
            yield from _walk(branch, skip)


def _names(tree: Json) -> list[str]:
    return [part["column_names"][0] for part in _walk(tree) if part["class"] == "COLUMN_REF"]


def _check(part: Json) -> None:
    if part["class"] in FORBIDDEN:
        raise Refused(f"An expression cannot hold {FORBIDDEN[part['class']]}.", "It sees one row at a time.")
    if len(names := part.get("column_names", [])) > 1:
        raise Refused(f"{'.'.join(names)} is not a column.", f'Write it in double quotes: "{".".join(names)}".')
    name = part.get("function_name", "").lower()
    if name in AGGREGATES:
        raise Refused("An expression sees one row at a time.", f"Use `take: {name.partition('_')[0]}` beside it.")
    if name and name not in FUNCTIONS | OPERATORS:
        raise Refused(f"The function {name}() is not available.", suggest(name, sorted(FUNCTIONS)))
    if name in ("lpad", "rpad"):
        check_padding(part)


def check_padding(call: Json) -> None:
    widths = [argument["expression"].get("literal", {}).get("text", "") for argument in call["arguments"][1:2]]
    if not all(width.isdecimal() and int(width) <= MAX_PADDING for width in widths):
        raise Refused(f"The width in {call['function_name']}() must be a number up to {MAX_PADDING}.")
