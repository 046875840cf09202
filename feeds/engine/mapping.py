"""The mapping language, as it is written in a definition."""

from collections.abc import Iterator
from typing import Literal, Self

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    StrictBool,
    StrictFloat,
    StrictInt,
    field_validator,
    model_serializer,
    model_validator,
)

from feeds.base.settings import Settings
from feeds.engine.helpers import MAX_HELPERS, Helper

Take = Literal["first", "last", "min", "max", "sum", "count"]
Constant = StrictBool | StrictInt | StrictFloat | str


class Term(Settings):
    """One value for each row. A bare name is short for `{column: name}`."""

    column: str | None = Field(None, min_length=1, description="A column of the source.")
    sql: str | None = Field(None, min_length=1, description="An expression over one row.")
    then: list[Helper] = Field([], max_length=MAX_HELPERS, description="Helpers that change each row's value, in turn.")

    @field_validator("then", mode="before")
    @classmethod
    def _expand_one_helper(cls, given: object) -> object:
        return [given] if isinstance(given, str | dict) else given

    @model_validator(mode="before")
    @classmethod
    def _expand_name(cls, given: object) -> object:
        if given is None:
            raise ValueError("This is empty. Name a column, or remove the line.")
        return {"column": given} if isinstance(given, str | int) else given

    @model_serializer(mode="wrap")
    def _shorten_name(self, dump: SerializerFunctionWrapHandler) -> object:
        dumped = dump(self)
        return dumped["column"] if list(dumped) == ["column"] else dumped

    @model_validator(mode="after")
    def _check_one_origin(self) -> Self:
        origins = [key for key in ("column", "sql", "value", "fields", "items") if key in type(self).model_fields]
        if sum(getattr(self, key) is not None for key in origins) != 1:
            raise ValueError(f"Give exactly one of: {', '.join(origins)}.")
        if self.then and not (self.column or self.sql):
            raise ValueError("`then` goes with `column` or `sql`.")
        return self

    @property
    def plain_column(self) -> str | None:
        """The column, if this gives its values unchanged."""
        return None if self.then else self.column


class Moment(Term):
    """When a row happened."""

    take: Literal["min", "max"] | None = Field(
        None, description="Keep a record whole, on the day of its earliest (min) or latest (max) row."
    )


class Grouped(Settings):
    each: Literal["row"] | list[Term] | None = Field(
        None, description="`row`, or the columns or expressions that rows are grouped by."
    )
    where: str | None = Field(None, min_length=1, description="Only the rows for which this is true.")

    @field_validator("each", mode="before")
    @classmethod
    def _expand_one_key(cls, given: object) -> object:
        if given == []:
            raise ValueError("Write `row`, or name at least one column.")
        return given if given in ("row", None) or isinstance(given, list) else [given]

    @property
    def keys(self) -> list[Term]:
        return self.each if isinstance(self.each, list) else []


class Node(Grouped, Term):
    """A part of the record. With `each`, a list of such parts."""

    value: Constant | None = Field(None, description="A constant.")
    take: Take | None = Field(None, description="How several rows give one value. Without it they must agree.")
    fields: "dict[str, Node] | None" = Field(None, min_length=1, description="An object.")
    items: "list[Node] | None" = Field(None, min_length=1, description="A fixed list.")

    @model_validator(mode="after")
    def _check_take(self) -> Self:
        if self.take and not (self.column or self.sql):
            raise ValueError("`take` goes with `column` or `sql`.")
        return self

    def inner_path(self, path: str) -> str:
        return f"{path}[]" if self.each else path

    def walk(self, path: str) -> Iterator[tuple[str, "Node"]]:
        """This node and all below it, each with a path such as `products[].sku`."""
        yield path, self
        for name, child in (self.fields or {}).items():
            yield from child.walk(field_path(self.inner_path(path), name))
        for child in self.items or []:
            yield from child.walk(f"{self.inner_path(path)}[]")


class Mapping(Grouped):
    """How rows become records."""

    day: Moment | None = Field(None, description="What decides a row's day, in a `day` feed.")
    changed: Term | None = Field(None, description="When a row last changed, in a `changes` feed.")
    person: list[str] = Field(
        [], description="The columns with a person's id, for erasure. By default, those named like `customer_id`."
    )
    fields: dict[str, Node] = Field(
        {}, description="The record's fields. Without them, the source's records must have the partner's shape."
    )

    @model_validator(mode="after")
    def _check_unmapped(self) -> Self:
        if self.keys and not self.fields:
            raise ValueError("`each` makes one record of several rows, so it needs `fields`.")
        return self

    def walk(self) -> Iterator[tuple[str, Node]]:
        for name, node in self.fields.items():
            yield from node.walk(name)


def field_path(parent: str, name: str) -> str:
    return f"{parent}.{name}" if parent else name
