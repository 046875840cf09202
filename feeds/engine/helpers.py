"""The helpers under a mapping's `then`, as they are written. `helper_work.py` carries them out."""

from typing import Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer, model_validator

from feeds.base.errors import suggest
from feeds.base.settings import Settings
from feeds.engine.column_types import MAX_PLACES

MAX_HELPERS = 20
MAX_LOOKUP_ENTRIES = 50_000
# Each helper's title, in the order in which an editor offers them.
HELPERS = {
    "trim": "Trim spaces",
    "lower": "Lower case",
    "upper": "Upper case",
    "default": "Default when empty",
    "lookup": "Look-up table",
    "split": "Split",
    "join": "Join text",
    "round": "Round",
    "email_sha256": "SHA-256 of an e-mail address",
}
BARE = ("trim", "lower", "upper", "email_sha256")
OPTIONS = {"unlisted": "lookup", "part": "split", "separator": "join"}


class Helper(Settings):
    """One helper. One that takes no value is written as its bare name."""

    trim: Literal[True] | None = Field(None, description="Remove spaces at both ends.")
    lower: Literal[True] | None = Field(None, description="Write in lower case.")
    upper: Literal[True] | None = Field(None, description="Write in upper case.")
    default: str | None = Field(None, min_length=1, description="The value to use where there is none.")
    lookup: dict[str, str | None] | None = Field(
        None, min_length=1, max_length=MAX_LOOKUP_ENTRIES, description="Values, each with what to send in its place."
    )
    unlisted: Literal["keep", "empty", "reject"] = Field("keep", description="For a value that `lookup` does not list.")
    split: str | None = Field(None, min_length=1, description="Split at this text into a list of trimmed parts.")
    part: int | None = Field(None, ge=-1000, le=1000, description="Keep one part: 1 is the first, and -1 the last.")
    join: list[str] | None = Field(
        None, min_length=1, description="Columns to add to the text. Empty ones are skipped."
    )
    separator: str = Field(" ", description="What `join` puts between them.")
    round: int | None = Field(None, ge=0, le=MAX_PLACES, description="Decimal places. A half rounds away from zero.")
    email_sha256: Literal[True] | None = Field(None, description="Trim, write in lower case, and give the hex SHA-256.")

    @model_validator(mode="before")
    @classmethod
    def _expand_name(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        if given not in HELPERS:
            raise ValueError(f"'{given}' is not a helper. {suggest(given, HELPERS)}")
        if given not in BARE:
            raise ValueError(f"`{given}` needs a value, as {{{given}: …}}. {cls.model_fields[given].description}")
        return {given: True}

    @field_validator("default", "lookup", mode="before")
    @classmethod
    def _spell_flags(cls, given: object) -> object:
        if isinstance(given, dict):
            return {cls._spell_flags(key): cls._spell_flags(value) for key, value in given.items()}
        return str(given).lower() if isinstance(given, bool) else given

    @field_validator("join", mode="before")
    @classmethod
    def _expand_one_column(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check_one_helper(self) -> Self:
        if sum(getattr(self, name) is not None for name in HELPERS) != 1:
            raise ValueError(f"Each helper is exactly one of: {', '.join(HELPERS)}.")
        for option, helper in OPTIONS.items():
            if getattr(self, option) != type(self).model_fields[option].default and self.name != helper:
                raise ValueError(f"`{option}` goes with `{helper}`.")
        if self.part == 0:
            raise ValueError("Parts count from 1.")
        return self

    @model_serializer(mode="wrap")
    def _shorten_name(self, dump: SerializerFunctionWrapHandler) -> object:
        return self.name if self.name in BARE else dump(self)

    @property
    def name(self) -> str:
        return next(name for name in HELPERS if getattr(self, name) is not None)

    @property
    def makes_list(self) -> bool:
        return self.split is not None and self.part is None
