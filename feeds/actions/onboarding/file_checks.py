"""Checking files that were made elsewhere, against a partner's record type or any schema."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from feeds.actions.bounded import call_bounded
from feeds.base.errors import Refused, suggest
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

    def check(self, path: Path, name: str | None = None, *, seconds: int | None = None) -> Checked:
        """With `seconds`, in a process of its own that is stopped after so long."""
        name = name or str(path)
        job = (path, name, self.schema, self.profile is not None)
        report = call_bounded("The check", seconds, _report, *job) if seconds else _report(*job)
        problem = self.profile and self.profile.name_problem(self.record_type, name)
        warnings = [f"The name does not fit. {problem}"] if problem else []
        return Checked(name, report, warnings if report.records else [*warnings, "The file holds no records."])


def _report(path: Path, name: str, schema: Json, flags_unknown_keys: bool) -> FileReport:
    return check_file(path, Validator(schema), name, Validator(_closed(schema)) if flags_unknown_keys else None)


def profiles() -> Iterator[tuple[str, Partner]]:
    """Every partner that has record types: those built in, then those that staff have saved."""
    yield from ((name, profile) for name, profile in PARTNERS.items() if profile.record_types)
    for saved in SavedPartner.objects.exclude(name__in=PARTNERS):
        settings = ConnectionSettings.parse(saved.declared)
        yield saved.name, replace(settings.profile, title=saved.name, naming=settings.naming or settings.profile.naming)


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
