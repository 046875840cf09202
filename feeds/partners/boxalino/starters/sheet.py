"""Boxalino's four product docs from one sheet.

A platform's own query gives its rows the common columns. `parts.sql` takes their lists apart, and the
mappings in `documents.py` put the records together.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from feeds.partners.boxalino.starters.documents import companions, products
from feeds.partners.starter import SHOP, Columns, Start, helper_name
from feeds.sources.query.joins import quoted

HERE = Path(__file__).parent
SQL_TYPES = {
    "text": "text",
    "decimal": "decimal(18, 6)",
    "integer": "bigint",
    "date": "date",
    "datetime": "timestamptz",
}


@dataclass(frozen=True)
class Sheet:
    """A kind of product sheet."""

    query: str  # the file beside this one
    names: Mapping[str, Sequence[str]]  # for each column that the query reads, what sheets call it
    types: Mapping[str, str]  # of those that are not text
    option_pattern: str = ""  # a column that names an option, such as "Option1 Name". Group 1 is its number
    option_values: Sequence[str] = ()  # the column that then holds the option's value, with {} for the number
    option_columns: Sequence[str] = ()  # columns that are an option themselves

    def start(self, source: str, columns: Columns) -> Start:
        shop, items, parts, values = (helper_name(source, job) for job in (SHOP, "items", "parts", "values"))
        sheet, types = self._renamed(source, columns)
        queries = {
            items: _query(self.query, sheet=sheet),
            parts: _query("parts.sql", items=quoted(items), shop=quoted(shop)),
            values: _query("values.sql", parts=quoted(parts)),
        }
        has_changes = bool(columns.find(*self.names.get("changed", ())))
        documents = [products(parts, has_changes=has_changes), *companions(values)]
        sources = {name: {"kind": "query", "sql": sql} for name, sql in queries.items()}
        return Start({"window": "all", "documents": documents}, sources, types)

    def _renamed(self, source: str, columns: Columns) -> tuple[str, dict[str, str]]:
        """A query for the sheet under our names, with null for what it lacks, and the types of the columns used."""
        types: dict[str, str] = {}

        def read(column: str | None, column_type: str = "text") -> str:
            if not column:
                return f"null::{SQL_TYPES[column_type]}"
            types[column] = column_type
            return f"nullif(trim({quoted(column.strip())}), '')" if column_type == "text" else quoted(column.strip())

        selected = ["row_number() over () as line"]
        for ours, theirs in self.names.items():
            selected.append(f"{read(columns.find(*theirs), self.types.get(ours, 'text'))} as {ours}")
        options = [(read(name), read(value)) for name, value in self._numbered_options(columns)]
        options += [(f"'{name.title()}'", read(columns.find(name))) for name in self.option_columns if name in columns]
        listed = ",\n      ".join(f"{{name: {name}, value: {value}}}" for name, value in options)
        selected.append(f"[{listed}]::struct(name text, value text)[] as options")
        return "\n  select\n    " + ",\n    ".join(selected) + f"\n  from {quoted(source)}\n", types

    def _numbered_options(self, columns: Columns) -> list[tuple[str, str | None]]:
        matches = [re.fullmatch(self.option_pattern, name.strip(), re.IGNORECASE) for name in columns.names]
        numbered = sorted(
            (int(match[1]), name) for match, name in zip(matches, columns.names, strict=True) if match and match[0]
        )
        return [(name, columns.find(*(one.format(number) for one in self.option_values))) for number, name in numbered]


def _query(file: str, **parts: str) -> str:
    return Template((HERE / file).read_text(encoding="utf-8")).substitute(parts)
