"""Looking into a source from a page. A bounded child reads it."""

import json
from datetime import UTC, datetime
from pathlib import Path

from django.utils import timezone

from feeds.actions import samples
from feeds.actions.actor import Actor, Right
from feeds.actions.bounded import Overrun, call_bounded
from feeds.actions.erasure.asking import erased_people
from feeds.actions.storage import host_for
from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.definition.checks import UNMAPPED
from feeds.definition.drafting.preview import Preview
from feeds.definition.drafting.sketch import DocumentSketch
from feeds.definition.frozen import sources_behind
from feeds.definition.settings import Document
from feeds.engine.window import Window
from feeds.models import Connection, Customer, Source
from feeds.models.credentials import digest_of
from feeds.partners.route import Occasion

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
    from feeds.definition.drafting.previewing import make_preview
    from feeds.engine.plan import Plan
    from feeds.engine.rows import column_key

    customer, settings = connection.customer, connection.settings
    try:
        mapping = Document.parse(document.declared())
        if not mapping.fields:
            raise Refused(UNMAPPED, "Map a field to see a preview.")
        columns = columns_of(actor, customer, document.source)
        names = list(columns)
        # A key that is an expression only splits what the columns gather, so it needs no sample of its own.
        keys = [
            name for key in mapping.keys if (name := key.plain_column) and column_key(name) in map(column_key, names)
        ]
        sample = _read(actor, customer, document.source, "sample", names, keys)
    except Refused as error:
        return Preview(errors={"": str(error)})
    plan = Plan(
        mapping,
        settings.profile.contract(document.schema_for(settings.profile), mapping.fields, columns),
        customer.zone,
        {"day": ALL_TIME, "changes": Window(ALL_TIME.start)}.get(window),
        settings.profile.time_style_by(settings.route),
        stamps_of(connection, document.type),
        erased_people(customer),
    )
    try:
        made = call_bounded("The preview", SECONDS_TO_PREVIEW, make_preview, plan, sample)
    except Overrun as error:
        return Preview(errors={"": f"{error.message} Simplify the expression that you changed last."})
    except Refused as error:
        return Preview(errors={"": str(error)})
    made.is_whole &= bool(keys) or not mapping.keys or made.is_everything
    return made


def stamps_of(connection: Connection, record_type: str) -> Json:
    """The fields that a run would fill in by itself now."""
    return connection.profile.stamps(record_type, Occasion("", connection.customer.today(), timezone.now()))


def _read(actor: Actor, customer: Customer, name: str, what: str, *arguments: object) -> Path:
    """The file that a method of `Reading` wrote for these very settings."""
    actor.require(Right.CONFIGURE, customer)
    stored = {source.name: source for source in Source.objects.filter(customer=customer, retired_at=None)}
    used = sources_behind(name, {key: source.settings for key, source in stored.items()})
    facts = {
        "name": name,
        "zone": customer.timezone,
        "with": arguments,
        "of": {key: stored[key].declared for key in used},
    }
    path = samples.folder_of(customer) / f"{what}-{digest_of(facts)}"
    if not samples.is_fresh(path):
        from feeds.definition.drafting.reading import Reading

        samples.forget_old()  # the chore may run on another machine
        sources = {key: stored[key].settings_with_secrets() for key in used}
        with host_for(customer) as host:
            reading = Reading(name, sources, host, customer.zone, host.scratch / what)
            call_bounded(f"Reading {name}", SECONDS_TO_READ[what], getattr(reading, what), *arguments)
            path.parent.mkdir(parents=True, exist_ok=True)
            reading.target.replace(path)
    return path
