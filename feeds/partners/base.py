"""What a partner's profile says."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from feeds.base.settings import Json, Registry
from feeds.engine.mapping import Node
from feeds.engine.time_style import TimeStyle
from feeds.partners.naming import Names
from feeds.partners.route import Occasion, Route
from feeds.partners.rules import FeedFacts, Rules
from feeds.partners.starter import Starter

LARGEST_BIGQUERY_ROW = 100_000_000


class Correction(StrEnum):
    """How a partner wants a delivery put right."""

    REPLACE = "replace"
    NEW_VERSION = "new_version"
    NEW_TIMESTAMP = "new_timestamp"


@dataclass(frozen=True)
class RecordType:
    title: str
    written: Path | Json  # the schema, or its file
    # Shown wherever the schema is, when it is not simply the partner's own.
    caveat: str = ""
    # It explains other records, so it goes whole even with changes, and alone it is nothing to send.
    is_companion: bool = False
    noun: str = ""  # what one record is, where there is a word for it that takes an -s

    @cached_property
    def schema(self) -> Json:
        schema: Json = json.loads(self.written.read_bytes()) if isinstance(self.written, Path) else self.written
        return schema


@dataclass(frozen=True)
class SetUp:
    first: str  # what must be done before the form
    answers: Mapping[str, str]  # by the form's own labels
    outcome: str
    example: Json  # a record to paste
    columns: Mapping[str, str]  # the type that each field then gets


@dataclass(frozen=True)
class Partner(Rules):
    title: str
    record_types: Mapping[str, RecordType]
    routes: Registry[type[Route]]  # the first is the default
    naming: str
    part_size: str | None = None
    correction: Correction = Correction.REPLACE
    time_style: TimeStyle = field(default_factory=TimeStyle)
    summary: str = ""  # one sentence, for someone who is choosing a partner
    contact: str = ""  # the address that the hand-over goes to, where the partner publishes one
    starters: Mapping[str, Starter] = field(default_factory=dict)  # the most particular first
    takes_own_types: bool = False  # whether a document may be of any type, if it brings its schema
    refund_type: str | None = None  # the record type that holds refunds
    windows: tuple[str, ...] = ("day", "all", "changes")  # those that it can take; the first is the usual one
    full_removes: bool = False  # whether the partner drops every record that an export of all rows leaves out
    largest_record: int | None = None  # in bytes
    forget_type: str | None = None  # the record type that asks the partner to forget a person

    def forget_event(self, identifier: str) -> Json:
        """A record of that type, for a person's id or e-mail address."""
        raise NotImplementedError

    def title_of(self, record_type: str) -> str:
        """A type that a document brings along has only its name."""
        return self.record_types[record_type].title if record_type in self.record_types else record_type

    def schedule(self, window: str) -> Json:
        """The `run_at`, `due_at` and `every` to propose for a new feed."""
        return {}

    def set_by(self, route: Route) -> "Partner":
        """The profile, as a connection's route settings change it."""
        return self

    def contract(self, schema: Json, fields: Mapping[str, Node], column_types: Mapping[str, str]) -> Json:
        """The schema that records are held to, where the partner's rules go beyond the document's own."""
        return schema

    def name_problem(self, record_type: str, path: str) -> str | None:
        """What is wrong with the name of a file that was made elsewhere."""
        day, started = date(2024, 6, 13), datetime(2024, 6, 14, 5, tzinfo=UTC)
        occasions = [Occasion("feed", day, started, is_delta) for is_delta in (False, True)]
        schemes = [Names(self.naming, self.name_values(record_type, occasion)) for occasion in occasions]
        if any(names.could_give(path) for names in schemes):
            return None
        return f"The partner expects a name like {schemes[0].of_part(0)}."

    def set_up(self, feed: FeedFacts) -> SetUp | None:
        """What to enter in the partner's own form, if it has one."""
        return None

    def time_style_by(self, route: Route) -> TimeStyle:
        return self.time_style

    def is_companion(self, record_type: str) -> bool:
        return record_type in self.record_types and self.record_types[record_type].is_companion

    def noun(self, record_type: str) -> str:
        known = self.record_types.get(record_type)
        return (known and known.noun) or f"{record_type.replace('_', ' ')} record"

    def count(self, number: int, record_type: str, adjective: str = "") -> str:
        """As in '5 more orders'."""
        return " ".join(filter(None, [f"{number:,}", adjective, self.noun(record_type) + "s" * (number != 1)]))

    def lane(self, record_types: Sequence[str]) -> str:
        """A connection's feeds that get the same name here take turns, and arrive in order. Empty for no such rule."""
        return ""

    def stamps(self, record_type: str, occasion: Occasion) -> Json:
        """Fields that the run fills in every record."""
        return {}

    def name_values(self, record_type: str, occasion: Occasion) -> Json:
        """What a naming scheme can use, besides the part's number."""
        when = {"date": occasion.date, "time": occasion.started, "version": occasion.suffix}
        return {"type": record_type, "feed": occasion.feed, **when}
