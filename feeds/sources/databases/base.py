"""What every database source has."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, field_validator, model_validator

from feeds.base.errors import Refused
from feeds.base.host import Host
from feeds.base.settings import Secret
from feeds.base.units import Duration, Zone
from feeds.sources.base import Session, Source

if TYPE_CHECKING:
    from feeds.sources.databases.client import Client
    from feeds.sources.databases.reader import DatabaseReader
    from feeds.sources.survey import Survey
    from feeds.sources.typed import Raw


class Database(Source, ABC):
    table: str | None = Field(None, min_length=1, description="A table or view, as `name` or `schema.name`.")
    query: str | None = Field(
        None,
        min_length=1,
        description="In place of a table: one SELECT in the database's own SQL, with no day in it.",
        json_schema_extra={"multiline": True},
    )
    timezone: Zone | None = Field(
        None, description="The zone of times that are stored without one, such as UTC. By default, the customer's."
    )
    timeout: Duration = Field("30m", description="How long one read may take.")

    @field_validator("query")
    @classmethod
    def _check_query(cls, text: str | None) -> str | None:
        if text:
            from feeds.sources.databases.own_query import parse_query

            try:
                parse_query(text)
            except Refused as error:
                raise ValueError(str(error)) from None
        return text

    @model_validator(mode="after")
    def _check_one_origin(self) -> Self:
        if bool(self.table) == bool(self.query):
            raise ValueError("Give either `table` or `query`.")
        return self

    @abstractmethod
    def connect(self, host: Host) -> "Client":
        """A read-only connection, which sees one snapshot where the database offers that."""

    @property
    def login(self) -> str:
        """The same for all sources that can share a connection."""
        own = self.model_dump(exclude=set(Database.model_fields) - {"kind"})
        return repr((own, self.secrets()))

    def open(self, session: Session) -> "DatabaseReader":
        from feeds.sources.databases.reader import DatabaseReader

        return DatabaseReader(self, session)

    def column_names(self, session: Session) -> list[str]:
        return list(self.open(session).stored_types)

    def column_types(self, session: Session) -> dict[str, str]:
        return self.open(session).types

    def raw_rows(self, session: Session, columns: Sequence[str]) -> "Generator[Raw, None, None]":
        return self.open(session).raw_rows(columns)

    def survey(self, session: Session) -> "Survey":
        """What the database says of a column stands. Only its text, and the places of its decimals, are looked into."""
        reader = self.open(session)
        sure = {name: kind for name, kind in reader.stored_types.items() if kind not in ("text", "decimal")}
        found = Source.survey(self.model_copy(update={"columns": sure | self.columns}), session)
        return replace(found, types={name: reader.settled(name, kind) for name, kind in found.types.items()})


class Server(Database, ABC):
    host: str = Field(pattern=r"^[A-Za-z0-9_.:-]{1,253}$", description="The server's name or address.")
    port: int = Field(ge=1, le=65535, description="The server's port.")
    database: str = Field(pattern=r"^[^\x00]+$", description="The database's name.")
    user: str = Field(pattern=r"^[^\x00]+$", description="Best a user who may only read.")
    password: Secret | None = Field(None, description="That user's password.")
    tls: Literal["auto", "verify", "off"] = Field(
        "auto",
        description="`auto` insists on encryption, except within a private network. `verify` also checks the "
        "server's certificate and name.",
    )
    ca_certificate: str | None = Field(
        None,
        description="For `verify`: the PEM certificate of the server's authority, if it is not a public one.",
        title="CA certificate",
        json_schema_extra={"multiline": True},
    )
