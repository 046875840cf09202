"""Looking into a source from a page. A bounded child reads it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.bounded import Overrun, call_bounded
from feeds.actions.erasure.asking import erased_people
from feeds.actions.onboarding import samples
from feeds.actions.storage import host_for
from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.definition.drafting.preview import Preview
from feeds.definition.drafting.sketch import DocumentSketch
from feeds.definition.frozen import sources_behind
from feeds.definition.settings import Document
from feeds.engine.window import Window
from feeds.models import Connection, Customer, Source
from feeds.models.credentials import digest_of
from feeds.partners.route import Occasion

if TYPE_CHECKING:  # these load Arrow and DuckDB, which most pages can do without
    from feeds.definition.drafting.reading import Reading
    from feeds.engine.plan import Plan

SECONDS_TO_READ = {"columns": 30, "sample": 60, "survey": 180}
SECONDS_TO_PREVIEW = 5
# So that the preview reads each row's time as a run would, and leaves no row out for it.
ALL_TIME = Window(datetime(1, 1, 2, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC))


def survey_of(actor: Actor, source: Source) -> Json:
    """The fields of a `Survey`."""
    found: Json = json.loads(_read(actor, source.customer, source.name, "survey").read_bytes())
    return found


def columns_of(actor: Actor, customer: Customer, name: str) -> dict[str, str]:
    found: dict[str, str] = json.loads(_read(actor, customer, name, "columns").read_bytes())
    return found


def preview(actor: Actor, connection: Connection, window: str, document: DocumentSketch) -> Preview:
    """What a mapping makes of the source's first records."""
    try:
        columns = columns_of(actor, connection.customer, document.source)
        plan = _plan(connection, window, document, columns)
        if not document.is_unmapped:
            return _preview_mapped(actor, connection.customer, document.source, plan, list(columns))
        with _reading(connection.customer, document.source) as reading:
            return call_bounded("The preview", SECONDS_TO_READ["sample"], reading.preview_unmapped, plan)
    except Refused as error:
        return Preview(errors={"": str(error)})


def _plan(connection: Connection, window: str, document: DocumentSketch, columns: dict[str, str]) -> "Plan":
    from feeds.engine.plan import Plan

    settings, mapping = connection.settings, Document.parse(document.declared())
    profile = settings.profile
    return Plan(
        mapping,
        profile.contract(document.schema_for(profile), mapping.fields, columns),
        connection.customer.zone,
        {"day": ALL_TIME, "changes": Window(ALL_TIME.start)}.get(window),
        profile.time_style_by(settings.route),
        stamps_of(connection, document.type),
        None if document.type == profile.forget_type else erased_people(connection.customer),
    )


def _preview_mapped(actor: Actor, customer: Customer, source: str, plan: "Plan", names: list[str]) -> Preview:
    from feeds.definition.drafting.previewing import make_preview
    from feeds.engine.rows import column_key

    known = set(map(column_key, names))
    # A key that is an expression only splits what the columns gather, so it needs no sample of its own.
    keys = [name for key in plan.mapping.keys if (name := key.plain_column) and column_key(name) in known]
    try:
        sample = _read(actor, customer, source, "sample", names, keys)
    except Overrun:
        raise
    except Refused:  # older files may lack a column, which stops no run that leaves it alone
        sample = _read(actor, customer, source, "sample", plan.request.columns, keys)
    try:
        made = call_bounded("The preview", SECONDS_TO_PREVIEW, make_preview, plan, sample)
    except Overrun as error:
        raise Refused(error.message, "Simplify the expression that you changed last.") from None
    made.is_whole &= bool(keys) or not plan.mapping.keys or made.is_everything
    return made


def differing_in_records(actor: Actor, customer: Customer, document: DocumentSketch, columns: list[str]) -> list[str]:
    """Which of these columns of numbers are not repeated on a record's rows, as far as the sample shows."""
    from feeds.definition.drafting.sample import differing_columns

    keys = [key.column for key in document.keys if key.column]
    try:
        sample = _read(actor, customer, document.source, "sample", list(document.columns), keys)
        return call_bounded("The preview", SECONDS_TO_PREVIEW, differing_columns, sample, keys, columns)
    except Refused:  # the preview will say why
        return []


def stamps_of(connection: Connection, record_type: str) -> Json:
    """The fields that a run would fill in by itself now."""
    return connection.profile.stamps(record_type, Occasion("", connection.customer.today(), timezone.now()))


def _read(actor: Actor, customer: Customer, name: str, what: str, *arguments: object) -> Path:
    """The file that a method of `Reading` wrote for these very settings."""
    actor.require(Right.CONFIGURE, customer)
    settings = {source.name: source.declared for source in behind(customer, name)}
    digest = digest_of({"name": name, "zone": customer.timezone, "with": arguments, "of": settings})
    path = samples.folder_of(customer) / f"{what}-{digest}"
    if not samples.is_fresh(path):
        samples.forget_old()  # the chore may run on another machine
        with _reading(customer, name) as reading:
            call_bounded(f"Reading {name}", SECONDS_TO_READ[what], getattr(reading, what), *arguments)
            path.parent.mkdir(parents=True, exist_ok=True)
            reading.target.replace(path)
    return path


@contextmanager
def _reading(customer: Customer, name: str) -> Iterator["Reading"]:
    from feeds.definition.drafting.reading import Reading

    sources = {source.name: source.settings_with_secrets() for source in behind(customer, name)}
    with host_for(customer) as host:
        yield Reading(name, sources, host, customer.zone, host.scratch / "found")


def behind(customer: Customer, name: str) -> list[Source]:
    """A source, and all that it reads."""
    stored = {source.name: source for source in Source.current(customer)}
    return [stored[key] for key in sources_behind(name, {key: source.settings for key, source in stored.items()})]
