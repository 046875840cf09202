"""Parses a query's SQL, refuses what could reach beyond its inputs, and says which of their columns it uses."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from feeds.base.errors import Refused, suggest
from feeds.base.settings import Json
from feeds.engine import expressions
from feeds.engine.rows import column_key
from feeds.engine.sandbox import ask

MAX_LENGTH = 100_000
TABLE_FUNCTIONS = frozenset({"unnest", "range", "generate_series", "json_each", "json_tree"})
# Beyond those of an expression: what works over several rows, and what takes lists apart.
FUNCTIONS = expressions.FUNCTIONS | frozenset(
    """
    sum min max count count_star count_if countif avg median mode first last any_value arg_min arg_max min_by max_by
    bool_and bool_or list array_agg string_agg group_concat listagg
    row_number rank dense_rank ntile lag lead first_value last_value nth_value
    unnest generate_subscripts list_append list_prepend list_zip list_has_any list_has_all list_intersect
    list_min list_max list_sum list_first list_last list_unique array_length array_slice array_extract flatten
    string_split_regex str_split_regex regexp_escape struct_pack struct_extract row
    json to_json json_object json_array json_keys json_type json_value json_exists from_json json_transform
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Mention:
    """One place where a query reads a source."""

    source: str
    alias: str


class Select:
    def __init__(self, text: str, tree: Json) -> None:
        self.text = text
        self.tree = tree
        self.node: Json = tree["statements"][0]["node"]
        self._places = list(tables_in(self.node))
        self.sources = Counter(place["table_name"].lower() for place in self._places)

    def table(self, place: Json) -> Mention | None:
        """The source at one place in a FROM clause, unless something else stands there."""
        if not any(place is known for known in self._places) or place.get("column_name_alias"):
            return None
        return Mention(place["table_name"].lower(), place.get("alias") or place["table_name"])

    def named_columns(self, source: str, within: object) -> set[str]:
        """The keys of the names in a part of the query that may be columns of a source."""
        mine, names = self._aliases(source), set[str]()
        theirs = self._aliases(None) - mine
        for part in parts_of(within):
            path = part.get("column_names", [])
            if path and not (len(path) > 1 and column_key(path[0]) in theirs):
                names.update(path)
            names.update(part.get("using_columns", []))
        return set(map(column_key, names))

    def uses_unnamed_columns(self, source: str) -> bool:
        """Whether columns that the query does not name can change its result, other than by a plain final `*`."""
        aliases = self._aliases(source)
        return (
            self._takes_every_column
            or any(place.get("column_name_alias") for place in self._places)
            or any(
                len(path := part.get("column_names", [])) == 1 and column_key(path[0]) in aliases
                for part in parts_of(self.node)
            )
        )

    @cached_property
    def _takes_every_column(self) -> bool:
        compares_rows = self.node.get("aggregate_handling") != "STANDARD_HANDLING" or any(
            modifier["type"] == "DISTINCT_MODIFIER" for modifier in self.node.get("modifiers", [])
        )
        positional = [*self.node.get("group_expressions", []), *(order["expression"] for order in self.orders)]
        final = [] if compares_rows or any(part["class"] == "CONSTANT" for part in positional) else self.plain_stars
        return any(
            (part.get("class") == "STAR" and not any(part is star for star in final))
            or part.get("class") == "POSITIONAL_REFERENCE"
            or part.get("ref_type") == "NATURAL"
            or part.get("type") == "PIVOT"
            for part in parts_of(self.node)
        )

    @property
    def plain_stars(self) -> list[Json]:
        changes = ("columns", "expr", "replace_list", "rename_list", "exclude_list", "qualified_exclude_list")
        stars = [item for item in self.node.get("select_list", []) if item["class"] == "STAR"]
        return [star for star in stars if not any(star.get(change) for change in changes)]

    @property
    def stated_names(self) -> list[str]:
        """The result's columns, if the query names each of them."""
        names = [item.get("alias") or item.get("column_names", [""])[-1] for item in self.node.get("select_list", [])]
        return names if all(names) else []

    @cached_property
    def has_unrounded_quotient(self) -> bool:
        return expressions.has_unrounded_quotient(self.node)

    @cached_property
    def comparisons(self) -> list[str]:
        """For each test of equality in the outer WHERE and list of columns, a query that selects its operands."""
        clauses = [self.node.get("where_clause"), *self.node.get("select_list", [])]
        own = [clause for clause in clauses if not any("select_list" in part for part in parts_of(clause))]
        rest: Json = {"where_clause": None, "having": None, "qualify": None, "modifiers": []}
        rest |= {"group_expressions": [], "group_sets": []}
        statement = self.tree["statements"][0]
        return [
            written_out(self.tree | {"statements": [statement | {"node": self.node | rest | {"select_list": found}}]})
            for part in parts_of(own)
            if (found := expressions.equated_operands(part))
        ]

    @property
    def orders(self) -> list[Json]:
        return [order for modifier in self.node.get("modifiers", []) for order in modifier.get("orders", [])]

    def _aliases(self, source: str | None) -> set[str]:
        places = [place for place in self._places if source in (None, place["table_name"].lower())]
        return {column_key(place.get("alias") or place["table_name"]) for place in places}


@lru_cache(maxsize=256)
def parse_select(text: str) -> Select:
    if len(text) > MAX_LENGTH:
        raise Refused(f"The query is over {MAX_LENGTH:,} characters long.", "Split it into several sources.")
    expressions.check_nesting(text)
    try:
        tree = syntax_tree(text)
        for part in parts_of(tree):
            _check(part)
        return Select(text, tree)
    except RecursionError:
        raise Refused("The query is nested too deeply.", "Split it into several sources.") from None


def syntax_tree(text: str) -> Json:
    tree: Json = json.loads(ask("json_serialize_sql", text))
    if tree["error"] and tree["error_type"] == "parser":
        raise Refused(
            f"The query cannot be read: {tree['error_message'].splitlines()[0]}.",
            "Put text in 'single quotes', and a name that has spaces or '-' in \"double quotes\".",
        )
    if tree["error"] or len(tree["statements"]) != 1:
        raise Refused("A query is one SELECT statement.")
    return tree


def written_out(tree: Json) -> str:
    return ask("json_deserialize_sql", json.dumps(tree))


def parts_of(tree: object) -> Iterator[Json]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from parts_of(branch)


def is_cross_join(join: Json) -> bool:
    """Written as one. After a comma, the WHERE may be what joins."""
    return join["ref_type"] == "CROSS" and not join["is_implicit"]


def tables_in(tree: object, defined: frozenset[str] = frozenset()) -> Iterator[Json]:
    """Each table that is not one of the query's own WITH clauses."""
    if isinstance(tree, list):
        for branch in tree:
            yield from tables_in(branch, defined)
    elif isinstance(tree, dict):
        for clause in tree.get("cte_map", {}).get("map", []):
            yield from tables_in(clause["value"], defined)
            defined |= {clause["key"].lower()}
        if tree.get("type") == "BASE_TABLE" and tree["table_name"].lower() not in defined:
            yield tree
        for name, branch in tree.items():
            recurs = name == "right" and tree.get("type") == "RECURSIVE_CTE_NODE"
            if name != "cte_map":
                yield from tables_in(branch, defined | {tree["cte_name"].lower()} if recurs else defined)


def _check(part: Json) -> None:
    kind = part.get("type")
    if kind == "SHOW_REF" or part.get("class") == "PARAMETER":
        raise Refused("A query is one SELECT statement, with no parameters.")
    if part.get("sample"):
        raise Refused("A query cannot take a sample.", "It must give the same rows each time.")
    if kind == "BASE_TABLE" and len(path := part["qualified_name"]["path"]) > 1:
        raise Refused(f"There is no source '{'.'.join(path)}'.", "Name one of the customer's sources.")
    if kind == "TABLE_FUNCTION" and (name := part["function"].get("function_name", "")).lower() not in TABLE_FUNCTIONS:
        raise Refused(f"A query cannot read from {name}().", "It reads only the customer's other sources.")
    name = part.get("function_name", "").lower()
    if name and name not in FUNCTIONS | TABLE_FUNCTIONS | expressions.OPERATORS:
        raise Refused(f"The function {name}() is not available.", suggest(name, sorted(FUNCTIONS)))
    if name in ("lpad", "rpad"):
        expressions.check_padding(part)
