"""A source that joins and reshapes other sources."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from pydantic import Field

from feeds.base.errors import at
from feeds.base.units import Duration
from feeds.sources.base import Session, Source

if TYPE_CHECKING:
    from feeds.engine.rows import Request
    from feeds.sources.query.reader import QueryReader
    from feeds.sources.typed import Raw


class Query(Source):
    title = "Join of other sources"
    sql: str = Field(
        min_length=1,
        description="One SELECT in DuckDB's SQL, in which each of the customer's other sources is a table.",
        json_schema_extra={"multiline": True},
    )
    lookups: list[str] = Field(
        [], description="Joined sources in which a row may have only one match. A second one rejects its record."
    )
    many_to_many: list[str] = Field(
        [], description="Joined sources whose rows are meant to match several, and to be matched by several."
    )
    timeout: Duration = Field("30m", description="How long one read may take.")

    def open(self, session: Session) -> "QueryReader":
        from feeds.sources.query.reader import QueryReader

        return session.shared(("query", id(self)), lambda: nullcontext(QueryReader(self, session)))

    def column_names(self, session: Session) -> list[str]:
        return self.open(session).names

    def raw_rows(self, session: Session, columns: Sequence[str]) -> "Generator[Raw, None, None]":
        return self.open(session).raw_rows(columns)

    def check_arrived(self, session: Session, request: "Request") -> None:
        from feeds.sources.query.arrival import check_inputs_arrived

        check_inputs_arrived(self, session, request)

    def inputs(self, others: Iterable[str]) -> list[str]:
        from feeds.sources.query.syntax import parse_select

        with at("sql"):
            return list(parse_select(self.sql).sources)
