"""Checking files that were made elsewhere, against a partner's record type or any schema."""

import json
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from django.conf import settings

from feeds.actions.bounded import call_bounded
from feeds.base import watchdog
from feeds.base.errors import Refused, suggest
from feeds.base.forks import forked_pool
from feeds.base.settings import Json
from feeds.definition.settings import ConnectionSettings
from feeds.engine.file_check import FileReport, check_file
from feeds.engine.validation import Validator
from feeds.models import SavedPartner
from feeds.partners import PARTNERS
from feeds.partners.base import Partner

SECONDS_TO_CHECK = 120  # for a page or the API, where someone waits


@dataclass(frozen=True)
class Checked:
    name: str
    report: FileReport
    warnings: list[str]  # about the file as a whole, such as its name


@dataclass(frozen=True)
class Standard:
    """What a file is held to."""

    schema: Json
    profile: Partner | None = None
    record_type: str = ""

    def check(self, path: Path, name: str, *, seconds: int) -> Checked:
        """For a page or the API: in a process of its own that is stopped after so long."""
        return self._judged(
            name, call_bounded("The check", seconds, _report, path, name, self.schema, self._closed_schema)
        )

    def check_each(self, paths: Sequence[Path]) -> Iterator[Checked | Refused]:
        """For the command: several at a time, each within the limits of a run."""
        with forked_pool(len(paths)) as pool:
            jobs = [pool.submit(_watched_report, path, self.schema, self._closed_schema) for path in paths]
            for path, job in zip(paths, jobs, strict=True):
                try:
                    yield self._judged(str(path), job.result())
                except Refused as refusal:
                    yield refusal
                except BrokenExecutor:
                    yield Refused(f"{path} was not checked to its end.")

    @cached_property
    def _closed_schema(self) -> Json | None:
        """For a partner, the schema that also refuses unknown keys. A record that passes it must pass the other."""
        text = json.dumps(self.schema)
        # Under these, to close a definition can let more records pass.
        may_loosen = re.search(r'"(not|oneOf|if|maxContains)":', text) and re.search(r'"\$\w*[rR]ef":', text)
        return _closed(self.schema) if self.profile and not may_loosen else None

    def _judged(self, name: str, report: FileReport) -> Checked:
        problem = self.profile and self.profile.name_problem(self.record_type, name)
        warnings = [f"The name does not fit. {problem}"] if problem else []
        return Checked(name, report, warnings if report.records else [*warnings, "The file holds no records."])


def _report(path: Path, name: str, schema: Json, closed: Json | None) -> FileReport:
    return check_file(path, Validator(schema), name, None if closed is None else Validator(closed))


def _watched_report(path: Path, schema: Json, closed: Json | None) -> FileReport:
    with watchdog.watching(settings.RUN_MEMORY_MB, settings.RUN_SECONDS):
        return _report(path, str(path), schema, closed)


def profiles() -> Iterator[tuple[str, Partner]]:
    """Every partner that has record types: those built in, then those that staff have saved."""
    yield from ((name, profile) for name, profile in PARTNERS.items() if profile.record_types)
    for saved in SavedPartner.objects.exclude(name__in=PARTNERS):
        stored = ConnectionSettings.parse(saved.declared)
        yield saved.name, replace(stored.profile, title=saved.name, naming=stored.naming or stored.profile.naming)


def standard_of(given: str) -> Standard:
    """From `PARTNER/TYPE`. Only a partner that is not built in needs the database."""
    partner, _, name = given.partition("/")
    known = PARTNERS if partner in PARTNERS else dict(profiles())
    if partner not in known:
        raise Refused(f"There is no partner '{partner}'.", suggest(partner, known))
    types = known[partner].record_types
    if not types:
        raise Refused(f"{partner} has no record types of its own.", "Give a schema, or name a saved partner.")
    if name not in types:
        raise Refused(f"{partner} has no record type '{name}'.", suggest(name, types))
    return Standard(types[name].schema, known[partner], name)


def _closed(schema: Json) -> Json:
    """The schema, refusing keys that it does not name. Most partners let them pass, so a misspelt one is lost."""
    closed = dict(schema)
    for keyword in ("properties", "definitions", "$defs"):
        if keyword in schema:
            closed[keyword] = {
                name: _closed(part) if isinstance(part, dict) else part for name, part in schema[keyword].items()
            }
    if isinstance(schema.get("items"), dict):
        closed["items"] = _closed(schema["items"])
    return {"additionalProperties": False} | closed if "properties" in schema else closed
