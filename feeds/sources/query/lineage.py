"""Which of the sources' columns a column of a query is made from."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from feeds.base.settings import Json
from feeds.engine.rows import column_key
from feeds.sources.query.syntax import Mention, Select, parts_of


class Origin(NamedTuple):
    table: Mention
    column: str  # its key


class Lineage:
    """Each answer is empty where it cannot be told."""

    def __init__(self, select: Select, names: Mapping[str, Collection[str]]) -> None:
        self._select = select
        self._keys = {source: set(map(column_key, columns)) for source, columns in names.items()}
        clauses = [clause for part in parts_of(select.node) for clause in part.get("cte_map", {}).get("map", [])]
        self._clauses = {clause["key"].lower(): clause["value"] for clause in clauses}

    def of_column(self, name: str) -> set[Origin]:
        return self._shown(self._select.node, column_key(name), set())

    def of_join(self, join: Json) -> set[Origin]:
        """What one of the outer joins matches on."""
        paths = [*_paths(join["condition"]), *([column_key(name)] for name in join["using_columns"])]
        return {origin for path in paths for origin in self._found(join, path, set())}

    def _shown(self, node: Json, key: str, inside: set[int]) -> set[Origin]:
        if id(node) in inside:  # a WITH clause that has the name of one around it
            return set()
        inside = inside | {id(node)}
        if "setop_type" in node:
            parts = [self._shown(child, key, inside) for child in node["children"]]
            return set().union(*parts) if all(parts) else set()
        for item in node.get("select_list", []):
            found = [self._found(node["from_table"], path, inside) for path in _giving(item, key)]
            if any(found):
                return set().union(*found)
        return set()

    def _found(self, place: Json, path: list[str], inside: set[int]) -> set[Origin]:
        """A name that several tables have is the first one's, as with USING."""
        if place["type"] == "JOIN":
            return self._found(place["left"], path, inside) or self._found(place["right"], path, inside)
        name, key = place.get("table_name", "").lower(), path[-1]
        if path[:-1] not in ([], [column_key(place["alias"] or name)]) or place.get("column_name_alias"):
            return set()
        if table := self._select.table(place):
            return {Origin(table, key)} if key in self._keys[table.source] else set()
        if place["type"] == "SUBQUERY":
            return self._shown(place["subquery"]["node"], key, inside)
        clause = self._clauses.get(name)
        return self._shown(clause["query_node"], key, inside) if clause and not clause["aliases"] else set()


def _giving(item: Json, key: str) -> Iterator[list[str]]:
    """The names from which an item of a SELECT would make the column `key`."""
    if item["class"] != "STAR":
        if column_key(item["alias"] or item.get("column_names", [""])[-1]) == key:
            yield from _paths(item)
    elif replacing := [one["value"] for one in item["replace_list"] if column_key(one["key"]) == key]:
        yield from _paths(replacing)
    elif key not in map(column_key, item["exclude_list"]):
        yield [*filter(None, [column_key(item["relation_name"])]), key]


def _paths(tree: object) -> list[list[str]]:
    return [list(map(column_key, part["column_names"])) for part in parts_of(tree) if "column_names" in part]
