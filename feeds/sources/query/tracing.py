"""Follows rows through a query.

Where a query is a join, perhaps filtered or grouped, each row of its result can say which rows of the inputs it
came from. That gives the result a steady order, keeps an unreadable value with its own record, and lets a window
be passed on to the input that holds the time.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass

import duckdb

from feeds.base.settings import Json
from feeds.engine.rows import column_key
from feeds.sources.query.joins import quoted
from feeds.sources.query.lineage import Lineage
from feeds.sources.query.syntax import Mention, Select, is_cross_join, parts_of, syntax_tree, written_out

FILTERING_JOINS = ("SEMI", "ANTI")


def place_column(position: int) -> str:
    return f"feedport_place_{position}"


def fault_column(position: int) -> str:
    return f"feedport_fault_{position}"


def fault_table(source: str) -> str:
    """Holds each faulty row's rowid, whether the query's WHERE cannot judge it, and whether its fault spreads."""
    return quoted(f"faults of {source}")


@dataclass(frozen=True)
class Joined:
    table: Mention
    optional: bool  # on the side of an outer join that may be empty


class Trace:
    def __init__(self, select: Select, names: Mapping[str, Sequence[str]]) -> None:
        self._select = select
        self._names = {source: {column_key(name): name.strip() for name in names[source]} for source in names}
        self._keys = {source: set(columns) for source, columns in self._names.items()}
        node = select.node
        modifiers = {modifier["type"] for modifier in node.get("modifiers", [])}
        is_traceable = node["type"] == "SELECT_NODE" and "DISTINCT_MODIFIER" not in modifiers
        joined = list(self._joined(node["from_table"], False)) if is_traceable else []
        self.tables = [part for part in joined if "rowid" not in self._keys[part.table.source]]
        self.is_grouped = bool(node.get("group_sets")) or node.get("aggregate_handling") == "FORCE_AGGREGATES"
        self._partitions = [part["partitions"] for part in parts_of(node) if part.get("class") == "WINDOW"]
        # With these, there is no telling which results a row can change.
        self._spreads = (
            bool(modifiers - {"ORDER_MODIFIER"} or node.get("having") or node.get("qualify"))
            or any(part.get("ref_type") in ("POSITIONAL", "ASOF", "NEAREST") for part in parts_of(node))
            or (self.has_windows and not self._has_plain_partitions())
        )

    @property
    def has_windows(self) -> bool:
        return bool(self._partitions)

    def _has_plain_partitions(self) -> bool:
        """Whether each window function keeps to the rows that have the same values in some of the inputs' columns."""
        node = self._select.node
        if self.is_grouped or sum("select_list" in part for part in parts_of(node)) > 1:
            return False
        aliases = {column_key(item.get("alias", "")) for item in node.get("select_list", [])}
        return all(self._partitions) and all(
            key["class"] == "COLUMN_REF" and column_key(key["column_names"][0]) not in aliases
            for keys in self._partitions
            for key in keys
        )

    def _joined(self, place: Json, optional: bool) -> Iterator[Joined]:
        if table := self._select.table(place):
            yield Joined(table, optional)
        elif place["type"] == "JOIN" and (kind := place["join_type"]) in ("INNER", "LEFT", "RIGHT", "FULL"):
            yield from self._joined(place["left"], optional or kind in ("RIGHT", "FULL"))
            yield from self._joined(place["right"], optional or kind in ("LEFT", "FULL"))
        elif place["type"] == "JOIN" and place["join_type"] in FILTERING_JOINS:
            yield from self._joined(place["left"], optional)

    def check(self, connection: duckdb.DuckDBPyConnection) -> None:
        """Give up where rows have no place for their origin, as a total over all of them has not."""
        try:
            connection.sql(self.sql(set()))
        except duckdb.BinderException:
            self.tables = []

    def checkable_joins(self) -> dict[int, str]:
        """The source at each position whose matches can be counted. A CROSS JOIN is written to multiply."""
        joins = self._joins()
        if len(self.tables) != len(joins) + 1:
            return {}
        crossed = [self._select.table(join["right"]) for join in joins if is_cross_join(join)]
        tables = [part.table for part in self.tables]
        return {
            at: one.source for at, one in enumerate(tables) if at and one not in crossed and self.follows(one.source)
        }

    def _joins(self) -> list[Json]:
        parts = parts_of(self._select.node.get("from_table"))
        return [part for part in parts if part.get("type") == "JOIN" and part["join_type"] not in FILTERING_JOINS]

    def tables_behind(self, columns: Iterable[str]) -> set[int]:
        """The positions of the tables that give these columns, and of those they are joined through. Or none."""
        lineage, tables = Lineage(self._select, self._names), [part.table for part in self.tables]
        constants = {column_key(one["alias"]) for one in self._select.node["select_list"] if one["class"] == "CONSTANT"}
        origins = [lineage.of_column(name) for name in columns if column_key(name) not in constants]
        adds_up = any(part.get("function_name") == "sum" for part in parts_of(self._select.node))
        if not all(origins) or (self.is_grouped and not adds_up):
            return set()
        found = {origin.table for some in origins for origin in some}
        for join in self._joins():  # the last comes first
            if (right := self._select.table(join["right"])) and is_cross_join(join):
                found.add(right)
            elif not right:  # joins in brackets
                return set()
            elif right in found:  # after a comma, any earlier table may be the link
                found.update([origin.table for origin in lineage.of_join(join)] or tables[: tables.index(right)])
        return {at for at, table in enumerate(tables) if table in found}

    def pairs_sql(self, position: int, others: Iterable[int]) -> str:
        """Each match, once, between a row of one table (`place`) and the rows of some others (`earlier`)."""
        *earlier, own = (f"{quoted(self.tables[at].table.alias)}.rowid" for at in [*others, position])
        added = (
            f"hash({', '.join(earlier)}) as feedport_earlier, coalesce({', '.join(earlier)}) + {own} as feedport_both"
        )
        tree = syntax_tree(f"select {added}, {own} as feedport_own")
        node, query = tree["statements"][0]["node"], self._select.node
        node |= {clause: query[clause] for clause in ("cte_map", "from_table", "where_clause")}
        # The WHERE may use the names that the query gives to its columns.
        paths = [part["column_names"] for part in parts_of(query["where_clause"]) if "column_names" in part]
        if used := {column_key(path[-1]) for path in paths}.difference(*self._keys.values()):
            named = [item for item in query["select_list"] if item["alias"]]
            node["select_list"] += [item for item in named if not self.is_grouped or column_key(item["alias"]) in used]
        pairs = "select distinct feedport_earlier as earlier, feedport_own as place"
        return f"{pairs} from ({written_out(tree)}) where feedport_both is not null"

    def follows(self, source: str) -> bool:
        """Whether each row of a source bears only on the result rows that name it, and on their partitions."""
        traced = sum(part.table.source == source for part in self.tables)
        return not self._spreads and traced == self._select.sources[source]

    def passed_on(self, name: str, table: Mention) -> str | None:
        """The table's column that the result shows, unchanged, under a name."""
        key, alias, own = column_key(name), column_key(table.alias), self._names[table.source]
        for item in self._select.node["select_list"]:
            path = [column_key(step) for step in item.get("column_names", [])]
            if column_key(item.get("alias") or "".join(path[-1:])) == key:
                return own.get(path[-1]) if path and path[:-1] in ([], [alias]) else None
        stars = [column_key(star.get("relation_name", "")) for star in self._select.plain_stars]
        return own.get(key) if {"", alias} & set(stars) else None

    def narrowable(self, columns: Sequence[str]) -> tuple[Mention, list[str]] | None:
        """The input that gives all of these columns and may be narrowed by them, with its names for them."""
        for part in self.tables:
            source = part.table.source
            found = [key for name in columns if (key := self.passed_on(name, part.table))]
            alone = self.follows(source) and not self.has_windows and self._select.sources[source] == 1
            # Leaving rows out would change the rowid of others.
            alone &= "rowid" not in self._select.named_columns(source, self._select.node)
            if len(found) == len(columns) and alone and not part.optional and not self.is_grouped:
                return part.table, found
        return None

    def filtered_by(self, source: str) -> set[str]:
        return self._select.named_columns(source, self._select.node.get("where_clause"))

    def partitioned_by(self, source: str) -> set[str]:
        return self._select.named_columns(source, self._partitions)

    def matched_by(self, source: str) -> set[str]:
        """The columns that decide how many rows of the result a row gives."""
        node = self._select.node
        if self._select.uses_unnamed_columns(source):
            return self._keys[source]
        filters_on = self.filtered_by(source)
        deciding = [
            item
            for item in node["select_list"]
            if column_key(item.get("alias", "")) in filters_on
            or any(part.get("function_name") == "unnest" for part in parts_of(item))
        ]
        return self._select.named_columns(source, [node["from_table"], deciding])

    def only_shown(self, source: str) -> set[str]:
        """The columns with which the query does nothing but show them under their own names."""
        node = self._select.node
        if self._select.uses_unnamed_columns(source) or self.is_grouped:
            return set()
        worked = [item for item in node["select_list"] if item["class"] != "COLUMN_REF" or item.get("alias")]
        return self._keys[source] - self._select.named_columns(source, node | {"select_list": worked})

    def sql(self, faulty: set[str]) -> str:
        """The query, with a place column for each table, and a fault column for each that is `faulty`."""
        if not self.tables:
            return written_out(self._select.tree)
        added, unjudged = [], []
        for position, part in enumerate(self.tables):
            row, faults = f"{quoted(part.table.alias)}.rowid", fault_table(part.table.source)
            added.append(f"{self._one(row)} as {place_column(position)}")
            if part.table.source in faulty:
                added.append(f"{self._faulty_row(row, faults)} as {fault_column(position)}")
                unjudged.append(f"{row} in (select place from {faults} where unjudged)")
        places = ", ".join(map(place_column, range(len(self.tables))))
        condition = " or ".join(["false", *unjudged])
        extra = syntax_tree(f"select {', '.join(added)} where {condition} order by {places}")["statements"][0]["node"]
        tree = deepcopy(self._select.tree)
        node = tree["statements"][0]["node"]
        node["select_list"] += extra["select_list"]
        if node.get("where_clause") and unjudged:
            extra["where_clause"]["children"][0] = node["where_clause"]
            node["where_clause"] = extra["where_clause"]
        for modifier in node["modifiers"]:
            if any(order["expression"]["class"] != "STAR" for order in modifier.get("orders", [])):
                modifier["orders"] += extra["modifiers"][0]["orders"]
        if self._select.orders:
            return written_out(tree)
        # The rows made by splitting one cell share their places, so the order of their making comes last.
        return (
            f"select * exclude (feedport_turn) from (select *, row_number() over () as feedport_turn "
            f"from ({written_out(tree)})) order by {places}, feedport_turn"
        )

    def _faulty_row(self, row: str, faults: str) -> str:
        """The row itself if it is faulty, or one in its partition that its values may have been worked out from."""
        own = f"case when {row} in (select place from {faults}) then {row} end"
        if not self.has_windows or self._spreads:
            return self._one(own)
        spreading = f"case when {row} in (select place from {faults} where spreads) then {row} end"
        listed = {", ".join(".".join(map(quoted, key["column_names"])) for key in keys) for keys in self._partitions}
        near = [f"min({spreading}) over (partition by {keys})" for keys in sorted(listed)]
        return f"coalesce({', '.join([spreading, *near, own])})"

    def _one(self, value: str) -> str:
        return f"min({value})" if self.is_grouped else value
