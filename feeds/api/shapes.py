"""What replies hold."""

import datetime as dt
from collections import Counter
from typing import Any

from ninja import Field, Schema

from feeds import models
from feeds.actions.actor import Right, Role
from feeds.base.settings import Json
from feeds.models import AlertKind, DeliveryStatus, Purpose, RunStatus, Stage


class Me(Schema):
    name: str
    role: Role
    customer: str | None


class Customer(Schema):
    customer: str = Field(alias="slug")
    name: str
    timezone: str
    retired_at: dt.datetime | None


class Configured(Schema):
    name: str
    retired_at: dt.datetime | None
    settings: Json | None = Field(description="As they can be sent back, with secrets masked. Only staff see them.")

    @staticmethod
    def resolve_settings(row: models.Feed, context: Json) -> Json | None:
        return row.declared if context["request"].actor.may(Right.CONFIGURE) else None


class Connection(Configured):
    partner: str
    stage: Stage
    went_live_at: dt.datetime | None


class Feed(Configured):
    customer: str = Field(alias="customer.slug")
    connection: str = Field(alias="connection.name")
    stage: Stage = Field(alias="connection.stage")
    window: str
    version: int | None = Field(None, alias="version.number", description="The one in use.")
    latest_version: int | None = Field(None, alias="latest.number")
    next_start: dt.datetime | None


class Version(Schema):
    number: int
    created_at: dt.datetime
    created_by: str
    settings: Json = Field(alias="declared")


class OfFeed(Schema):
    customer: str = Field(alias="feed.customer.slug")
    connection: str = Field(alias="feed.connection.name")
    feed: str = Field(alias="feed.name")


class Owed(OfFeed):
    date: dt.date
    moment: dt.datetime | None
    due_at: dt.datetime | None


class Delivery(Owed):
    id: int
    status: DeliveryStatus
    delivered_at: dt.datetime | None
    is_late: bool = Field(description="It missed its deadline, whether or not it has been delivered since.")
    is_overdue: bool = Field(description="It is past its deadline and still owed.")
    records: int | None = Field(None, alias="delivered_run.records")
    is_test: bool = Field(False, alias="latest_run.is_test")
    change: str = Field(description="How the source now differs from what was delivered.")
    oddity: str
    latest_run_id: int | None
    delivered_run_id: int | None


class Rate(Schema):
    due: int
    on_time: int


class Run(OfFeed):
    id: int
    delivery_id: int | None
    date: dt.date
    version: int = Field(alias="version.number")
    purpose: Purpose
    is_test: bool
    status: RunStatus
    is_unfinished: bool = Field(description="Ask again until this is false.")
    step: str
    attempts: int
    records: int
    rejected_records: int
    side: str = Field(description="Whose side an error is on.")
    message: str
    fix: str
    asked_by: str
    created_at: dt.datetime
    finished_at: dt.datetime | None


class File(Schema):
    id: int
    name: str
    records: int
    size: int
    sha256: str
    verified: str
    is_archived: bool

    @staticmethod
    def resolve_is_archived(file: models.File) -> bool:
        return bool(file.archive_path)


class Result(Schema):
    id: int
    type: str
    counts: dict[str, int]
    findings: list[Json] = Field(alias="found")
    comparison: Json | None = Field(description="In a preview of a re-export: what the partner would see change.")
    files: list[File]


class Event(Schema):
    at: dt.datetime
    text: str


class RunInFull(Run):
    results: list[Result]
    timeline: list[Event] = Field(alias="events")


class Backfill(OfFeed):
    id: int
    first: dt.date
    last: dt.date
    which: models.Backfill.Which
    runs_by_status: dict[str, int]

    @staticmethod
    def resolve_runs_by_status(backfill: models.Backfill) -> Counter[str]:
        return Counter(backfill.runs.values_list("status", flat=True))


class Item(Schema):
    title: str
    is_met: bool
    detail: str


class Change(Schema):
    place: str
    before: Any
    after: Any


class Changed(Schema):
    action: str
    subject: str
    changes: list[Change]

    @staticmethod
    def resolve_changes(entry: models.AuditEntry) -> list[Json]:
        return [{"place": place, "before": before, "after": after} for place, before, after in entry.changes]


class AuditEntry(Changed):
    id: int
    at: dt.datetime
    actor: str
    customer: str | None = Field(None, alias="customer.slug")


class FeedOutcome(Schema):
    feed: str
    version: int
    is_new_version: bool
    waits_for_dry_run: bool
    notices: list[str]


class Applied(Schema):
    changes: list[Changed]
    feeds: list[FeedOutcome]


class Alert(Schema):
    id: int
    kind: AlertKind
    customer: str | None = Field(None, alias="customer.slug")
    delivery_id: int | None
    cause: str
    raised_at: dt.datetime
    is_open: bool
