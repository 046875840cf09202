"""The settings of customers, connections, feeds and documents."""

from dataclasses import replace
from datetime import timedelta
from typing import Literal, Self

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from feeds.base.settings import Json, Name, Settings
from feeds.base.units import Clock, Duration, Share, Size, Zone, to_duration
from feeds.destinations import AnyDestination
from feeds.engine.mapping import Mapping
from feeds.partners import PARTNERS
from feeds.partners.base import Partner, RecordType
from feeds.partners.route import Route
from feeds.sources import AnySource

NAMING_HELP = "By default, as the partner asks. Files are gzipped if this ends in `.gz`, and split if it has `{part}`."
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


class Origin(Settings):
    type: Name = Field(description="One of the partner's record types.")
    source: Name = Field(description="The source of the rows.")


class Document(Mapping, Origin):
    own_schema: Json | None = Field(None, alias="schema", description="A JSON Schema to use instead of ours.")

    def schema_for(self, partner: Partner) -> Json:
        return partner.record_types[self.type].schema if self.own_schema is None else self.own_schema


class Schedule(Settings):
    """When a feed runs, and how it is watched. Changing it makes no new version."""

    run_at: Clock = Field("05:00", title="Start", description="When the day's run starts, in the customer's time zone.")
    due_at: Clock | None = Field(
        None, title="Deadline", description="When it counts as late. By default, three hours after the start."
    )
    every: Duration | None = Field(None, description="Run this often, such as `15m`. Not for a feed of one day's rows.")
    weekdays: list[Weekday] = Field(
        [], description="Run only on these days. The days between go out at the next run. By default, every day."
    )
    delay_days: int = Field(
        0,
        ge=0,
        le=90,
        title="Delay in days",
        description="How long a feed of one day's rows waits after that day has ended.",
    )
    look_back_days: int = Field(
        35,
        ge=0,
        le=366,
        title="Days to look back",
        description="For how many days after delivery a day is checked for late rows. 0 is never.",
    )
    on_change: Literal["flag", "correct"] = Field(
        "flag", title="A day that has changed", description="What to do when a delivered day has changed in the source."
    )
    on_odd_volume: Literal["flag", "hold", "ignore"] = Field(
        "flag",
        title="An odd volume",
        description="What to do when a day has far more or fewer records than that weekday usually has.",
    )

    @field_validator("every")
    @classmethod
    def _check_every(cls, every: str | None) -> str | None:
        if every and not timedelta(minutes=1) <= to_duration(every) <= timedelta(days=1):
            raise ValueError("Choose a time between 1m and 24h.")
        return every


class Content(Settings):
    """What a feed sends."""

    window: Literal["day", "all", "changes"] = Field(
        "day",
        title="What each run sends",
        description="One day's rows, all rows, or the changes since the last live success.",
    )
    overlap: Duration = Field("5m", description="How far before the last success a feed of changes starts.")
    naming: str | None = Field(None, title="File names", description=NAMING_HELP)
    part_size: Size | None = Field(
        None, title="Largest file", description="Such as `100MB`, before compression. More is split into parts."
    )
    allow_rejects: Share = Field(
        "0%", description="The share of records that may be bad and left out. Any more fail the run."
    )
    on_empty: Literal["hold", "send", "skip"] = Field(
        "hold", title="An empty day", description="What to do when a run finds no records."
    )
    documents: list[Document] = Field(min_length=1, description="The record types that are sent together.")


class Serving(Settings):
    """How a feed answers a partner that fetches it. Changing it makes no new version."""

    answer_days_back: int = Field(
        0,
        ge=0,
        le=92,
        title="Days to answer back",
        description="For a partner that fetches: answer each date with the day this many days before.",
    )


class FeedSettings(Content, Schedule, Serving):
    @model_validator(mode="after")
    def _check_window(self) -> Self:
        if self.every and self.window == "day":
            raise ValueError("A `day` feed runs once a day. Remove `every`, or set `window: changes`.")
        if self.delay_days and self.window != "day":
            raise ValueError("Only a `day` feed can wait for its day. Remove `delay_days`.")
        return self


class ConnectionSettings(Settings):
    partner: str = Field(description="The partner's profile.")
    reader: str | None = Field(
        None, title="The partner's reader", description="The ARN or service account that the partner reads with."
    )
    route: SerializeAsAny[Route] = Field(None, validate_default=True, description="How the partner gets its files.")
    destination: AnyDestination | None = Field(None, description="Where the files go.")
    naming: str | None = Field(None, title="File names", description=NAMING_HELP)
    schemas: dict[Name, Json] = Field({}, description="Record types of your own, each with its JSON Schema.")

    @field_validator("partner")
    @classmethod
    def _check_partner(cls, name: str) -> str:
        PARTNERS.choose(name)
        return name

    @field_validator("route", mode="plain")
    @classmethod
    def _build_route(cls, given: object, info: ValidationInfo) -> Route | None:
        if "partner" not in info.data:  # that error is reported already
            return None
        routes = PARTNERS[info.data["partner"]].routes
        given = given or next(iter(routes))
        return routes.build({"kind": given} if isinstance(given, str) else given)

    @property
    def profile(self) -> Partner:
        """The partner's profile, with this connection's own rules and record types."""
        partner = PARTNERS[self.partner].set_by(self.route)
        own = {name: RecordType(name, schema) for name, schema in self.schemas.items()}
        return replace(partner, record_types={**partner.record_types, **own}) if own else partner


class CustomerSettings(Settings):
    customer: Name = Field(description="The customer's short name, used in paths and commands.")
    name: str | None = Field(None, min_length=1, max_length=200, description="The name that people see.")
    timezone: Zone | None = Field(None, description="The zone that days are counted in, such as Europe/London.")


class ConnectionDefinition(ConnectionSettings):
    saved: Name | None = Field(None, description="A saved custom partner, whose settings fill in those not given.")
    feeds: dict[Name, FeedSettings] = Field({}, description="The connection's feeds, by name.")


class Definition(CustomerSettings):
    sources: dict[Name, AnySource] = Field({}, description="The customer's sources, by name.")
    connections: dict[Name, ConnectionDefinition] = Field({}, description="The customer's connections, by name.")
