"""Filters as people build them: a column, a test and a value. Each is written out as part of a `where`."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from feeds.sources.query.joins import quoted

ColumnTypes = Mapping[str, str]  # each name's type


class Comparison(NamedTuple):
    label: str
    pattern: str


# "Is not" and its like keep the rows where the column is empty, as people expect and SQL does not.
TESTS = {
    "is": Comparison("is", "{column} = {value}"),
    "is_not": Comparison("is not", "{column} is distinct from {value}"),
    "over": Comparison("is more than", "{column} > {value}"),
    "at_least": Comparison("is at least", "{column} >= {value}"),
    "under": Comparison("is less than", "{column} < {value}"),
    "at_most": Comparison("is at most", "{column} <= {value}"),
    "not_negative": Comparison("is not negative", "coalesce({column} >= 0, true)"),
    "filled": Comparison("is not empty", "{column} is not null"),
    "empty": Comparison("is empty", "{column} is null"),
    "one_of": Comparison("is one of", "{column} in ({values})"),
    "none_of": Comparison("is none of", "coalesce({column} not in ({values}), true)"),
    "contains": Comparison("contains", "contains({column}::text, {text})"),
    "lacks": Comparison("does not contain", "not coalesce(contains({column}::text, {text}), false)"),
    "starts": Comparison("starts with", "starts_with({column}::text, {text})"),
    "starts_not": Comparison("does not start with", "not coalesce(starts_with({column}::text, {text}), false)"),
}
NUMBER = r"-?\d+(?:\.\d+)?"
TEXT = r"'(?:[^']|'')*'"
LITERAL = rf"(?:{NUMBER}|{TEXT})"
PLACEHOLDERS = {
    "column": r'(?P<column>\w+|"(?:[^"]|"")+")',
    "value": rf"(?P<value>{LITERAL})",
    "values": rf"(?P<value>{LITERAL}(?:, {LITERAL})*)",
    "text": rf"(?P<value>{TEXT})",
}


class Condition(BaseModel):
    """A test of a column, or else an expression in `sql`."""

    column: str = ""
    test: str = "is"
    value: str = ""
    sql: str | None = None
    original: str | None = None  # as a saved feed spells it, so that opening and saving changes nothing

    @property
    def needs_value(self) -> bool:
        return bool(re.search(r"\{(values?|text)\}", TESTS[self.test].pattern))

    @property
    def in_words(self) -> str:
        return self.sql or f"{self.column} {TESTS[self.test].label} {self.value * self.needs_value}".strip()

    def written(self, columns: ColumnTypes) -> str | None:
        """None while it is unfinished."""
        if self.sql is not None:
            return self.sql.strip() or None
        if self.original:
            return self.original
        if not self.column or (self.needs_value and not self.value):
            return None
        is_number = columns.get(self.column, "text").startswith(("integer", "decimal"))

        def literal(text: str) -> str:
            return text if is_number and re.fullmatch(NUMBER, text) else quote_text(text)

        return TESTS[self.test].pattern.format(
            column=quoted(self.column),
            value=literal(self.value),
            values=", ".join(literal(value.strip()) for value in self.value.split(",")),
            text=quote_text(self.value),
        )


def quote_text(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def write_filter(conditions: Sequence[Condition], columns: ColumnTypes) -> str | None:
    parts = [(text, condition.sql) for condition in conditions if (text := condition.written(columns))]
    # The line break ends a trailing comment.
    return " and ".join(f"({text}\n)" if is_sql and len(parts) > 1 else text for text, is_sql in parts) or None


def read_filter(where: str | None, columns: ColumnTypes) -> list[Condition]:
    """Conditions that mean the same. What the builder could not have made stays one expression."""
    if not where:
        return []
    found = [_read_condition(part, columns) for part in where.split(" and ")]
    conditions = [condition for condition in found if condition]
    return conditions if len(conditions) == len(found) else [Condition(sql=where)]


def _read_condition(text: str, columns: ColumnTypes) -> Condition | None:
    if (inner := re.fullmatch(r"\(([^\n]*)\n\)", text)) and not re.search(r"--|/\*", text):
        return Condition(sql=inner[1])
    for name, test in TESTS.items():
        pattern = re.sub(r"\\\{(\w+)\\\}", lambda place: PLACEHOLDERS[place[1]], re.escape(test.pattern))
        if match := re.fullmatch(pattern, text):
            column = _unquote(match["column"], '"')
            value = ", ".join(_unquote(one, "'") for one in re.findall(LITERAL, match.groupdict().get("value", "")))
            condition = Condition(column=column, test=name, value=value)
            spelt = text[: match.start("column")] + quoted(column) + text[match.end("column") :]
            if column in columns and condition.written(columns) == spelt:
                return condition.model_copy(update={"original": text})
    return None


def _unquote(text: str, mark: str) -> str:
    return text[1:-1].replace(mark * 2, mark) if text.startswith(mark) else text
