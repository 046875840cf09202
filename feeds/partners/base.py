"""What a partner's profile says."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from feeds.base.settings import Json, Registry
from feeds.engine.time_style import TimeStyle
from feeds.partners.route import Occasion, Route
from feeds.partners.rules import Rules
from feeds.partners.starter import Starter


class Correction(StrEnum):
    """How a partner wants a delivery put right."""

    REPLACE = "replace"
    NEW_VERSION = "new_version"
    NEW_TIMESTAMP = "new_timestamp"


@dataclass(frozen=True)
class RecordType:
    title: str
    schema_file: Path
    # Shown wherever the schema is, when it is not simply the partner's own.
    caveat: str = ""
    # It explains other records, so it goes whole even with changes, and alone it is nothing to send.
    is_companion: bool = False
    noun: str = ""  # what one record is, where there is a word for it that takes an -s

    @cached_property
    def schema(self) -> Json:
        schema: Json = json.loads(self.schema_file.read_bytes())
        return schema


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
    full_removes: bool = False  # whether the partner drops every record that an export of all rows leaves out

    def starters_for(self, columns: Iterable[str]) -> dict[str, Starter]:
        names = list(columns)
        return {key: starter for key, starter in self.starters.items() if starter.fits(names)}

    def schedule(self, window: str) -> Json:
        """The `run_at`, `due_at` and `every` to propose for a new feed."""
        return {}

    def correction_by(self, route: Route) -> Correction:
        return self.correction

    def time_style_by(self, route: Route) -> TimeStyle:
        return self.time_style

    def is_companion(self, record_type: str) -> bool:
        return record_type in self.record_types and self.record_types[record_type].is_companion

    def count(self, number: int, record_type: str, adjective: str = "") -> str:
        """As in '5 more orders'."""
        known = self.record_types.get(record_type)
        noun = (known and known.noun) or f"{record_type} record"
        return " ".join(filter(None, [f"{number:,}", adjective, noun + "s" * (number != 1)]))

    def lane(self, record_types: Sequence[str]) -> str:
        """A connection's feeds that get the same name here take turns, and arrive in order. Empty for no such rule."""
        return ""

    def stamps(self, record_type: str, occasion: Occasion) -> Json:
        """Fields that the run fills in every record."""
        return {}

    def name_values(self, record_type: str, occasion: Occasion) -> Json:
        """What a naming scheme can use, besides the part's number."""
        return {"type": record_type, "feed": occasion.feed, "date": occasion.date, "time": occasion.started}
