"""Mapping helpers as people fill them in: a name, a value and an option, all as text."""

import re
from typing import Any, Self

from pydantic import BaseModel

from feeds.engine.helpers import BARE, OPTIONS, Helper

OPTION_OF = {helper: option for option, helper in OPTIONS.items()}
# A tab is what comes of pasting two columns from a spreadsheet.
PAIR_SEPARATORS = ("\t", " = ", "=")


class HelperDraft(BaseModel):
    name: str = ""
    value: str = ""
    option: str = ""
    original: Any = None  # as a saved feed has it, which may say more than these boxes can

    @classmethod
    def read(cls, declared: object) -> Self:
        helper = Helper.model_validate(declared)
        value = getattr(helper, helper.name)
        if helper.lookup:
            value = "\n".join(f"{before} = {after or ''}" for before, after in helper.lookup.items())
        option = getattr(helper, OPTION_OF[helper.name]) if helper.name in OPTION_OF else None
        shown = "" if helper.name in BARE else ", ".join(value) if helper.join else str(value)
        return cls(name=helper.name, value=shown, option="" if option is None else str(option), original=declared)

    def written(self) -> object:
        """None while it is unfinished."""
        if self.original or self.name in BARE:
            return self.original or self.name
        value = _pairs(self.value) if self.name == "lookup" else self.value
        option = {OPTION_OF[self.name]: self.option} if self.name in OPTION_OF and self.option else {}
        if self.name == "join":
            option = {"separator": self.option}
        return {self.name: value, **option} if value else None


def _pairs(text: str) -> dict[str, str | None]:
    pairs = {}
    for line in re.split(r"\r?\n", text):
        if separator := next((one for one in PAIR_SEPARATORS if one in line), None):
            before, _, after = line.partition(separator)
            pairs[before.strip()] = after.strip() or None
    return pairs
