"""Reads the controls that `tree.py` draws back into a mapping."""

import json
from typing import Any

from django.core.exceptions import BadRequest
from django.http import QueryDict

from feeds.base.errors import Refused
from feeds.definition.drafting.conditions import TESTS, Condition
from feeds.definition.drafting.helpers import HelperDraft
from feeds.definition.drafting.sketch import Slot, empty_slot
from feeds.engine.helpers import HELPERS
from feeds.sources.query.joins import quoted
from feeds.views.onboarding.tree import Branch
from feeds.views.onboarding.widgets import CHOICE, COLUMN, FIGURE_TAKES, REPEATED, as_typed


def find_branch(record: Branch, at: str) -> Branch:
    found = next((branch for branch in record.walk() if branch.at == at), None)
    if not found:
        raise Refused("That field has been removed meanwhile.")
    return found


def read_field(branch: Branch, data: QueryDict) -> None:
    slot = branch.slot
    slot.where = read_conditions(data, branch)
    if data.get("repeat", branch.repeat) != branch.repeat:
        _change_repeat(branch, data.get("repeat"))  # the other controls were about the form that it had before
        return
    if branch.repeat == "keys":
        slot.each = read_keys(data, slot.keys)
    if "then_name" in data:
        slot.then = _read_helpers(data, slot.then)
    shown = branch.take
    if "pick" in data:
        read_pick(slot, data.get("pick", ""), data.get("text", ""))
    if (take := data.get("take", shown)) != shown and take in FIGURE_TAKES:
        slot.is_repeated = take == REPEATED
        slot.take = None if slot.is_repeated else take or None  # type: ignore[assignment]
    if "add_item" in data and slot.origin == "items":
        slot.items.append(slot.items[-1].model_copy(deep=True) if slot.items else empty_slot(branch.inner.item))


def _change_repeat(branch: Branch, repeat: str | None) -> None:
    slot, was = branch.slot, branch.repeat
    if repeat == "items":
        first = (
            slot.model_copy(update={"each": None, "where": [], "items": []})
            if was != "one"
            else empty_slot(branch.shape.item)
        )
        slot.origin, slot.each, slot.items = "items", None, slot.items or [first]
        return
    slot.each = "row" if repeat == "row" else [] if repeat == "keys" else None
    if was == "items" or (branch.shape.types and "one" in (was, repeat)):
        slot.origin, slot.text = "" if repeat == "one" else empty_slot(branch.shape.item).origin, ""


def read_pick(slot: Slot, pick: str, text: str) -> Slot:
    origin: Any = pick
    if pick.startswith(COLUMN):
        slot.take_from("column", pick.removeprefix(COLUMN))
    elif pick.startswith(CHOICE):
        slot.take_from("value", _constant(pick.removeprefix(CHOICE)))
    elif pick not in ("", "value", "sql", "fields", "items"):
        raise BadRequest
    elif pick != slot.origin:
        slot.take_from(origin, quoted(slot.column) if pick == "sql" and slot.column else "")
    elif _typed(text) != as_typed(slot.text):  # a number that nobody touched stays a number
        slot.text = _typed(text)
    return slot


def read_keys(data: QueryDict, before: list[Slot]) -> list[Slot]:
    given = zip(data.getlist("key_pick"), data.getlist("key_text"), [*before, Slot()], strict=False)
    return [read_pick(key, pick, text) for pick, text, key in given if pick]


def read_conditions(data: QueryDict, branch: Branch) -> list[Condition]:
    given = zip(data.getlist("if_pick"), data.getlist("if_test"), data.getlist("if_text"), strict=False)
    conditions = []
    for (pick, test, text), old in zip(given, [*branch.slot.where, Condition()], strict=False):
        if pick == "sql":
            conditions.append(
                Condition(sql=_typed(text) if old.sql is not None else old.written(branch.document.columns) or "")
            )
        elif pick.startswith(COLUMN) and test in TESTS:
            new = Condition(column=pick.removeprefix(COLUMN), test=test, value=text if old.sql is None else "")
            conditions.append(old if new == old.model_copy(update={"original": None}) else new)
    return conditions


def _read_helpers(data: QueryDict, before: list[HelperDraft]) -> list[HelperDraft]:
    given = (data.getlist(f"then_{part}") for part in ("name", "value", "option"))
    helpers = []
    for name, value, option, old in zip(*given, [*before, HelperDraft()], strict=False):
        new = (
            HelperDraft(name=name, value=_typed(value), option=option)
            if name == old.name
            else HelperDraft(name=name, option=" " * (name == "join"))
        )
        if name in HELPERS:
            helpers.append(old if new == old.model_copy(update={"original": None}) else new)
    return helpers


def _typed(text: str) -> str:
    return text.replace("\r\n", "\n")


def _constant(text: str) -> str | int | float:
    try:
        value = json.loads(text)
    except ValueError:
        raise BadRequest from None
    if not isinstance(value, str | int | float):
        raise BadRequest
    return value
