"""The first steps of onboarding: a connection, a source from an upload, and a draft from a source."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils.text import slugify

from feeds.actions.actor import Actor
from feeds.actions.configuring import configure
from feeds.actions.configuring.schemas import admit_schema
from feeds.actions.onboarding import drafts, samples, sampling
from feeds.actions.onboarding.uploads import upload
from feeds.base.errors import Refused, at
from feeds.base.settings import Json, Settings
from feeds.definition.drafting.outline import missing_fields
from feeds.definition.drafting.sketch import DocumentSketch, Sketch, Slot
from feeds.definition.drafting.suggestions import columns_used, suggest_document, suggest_times
from feeds.definition.settings import ConnectionSettings, CustomerSettings
from feeds.engine.shape import Shape
from feeds.models import Connection, Customer, Draft, Source
from feeds.sources import SOURCES

STARTER, TYPE = "starter:", "type:"


@dataclass(frozen=True)
class Offer:
    """Something that a source could be sent as."""

    key: str
    title: str
    description: str
    is_good: bool  # whether the columns suit it
    asks: dict[str, bool] = field(default_factory=dict)  # columns to point out, each with whether it is needed


def name_from(text: str, fallback: str) -> str:
    return slugify(text)[:50].strip("-_") or fallback


@transaction.atomic
def add_customer(actor: Actor, name: str, timezone: str) -> Customer:
    if Customer.objects.filter(name__iexact=name).exists():
        raise Refused(f"There is a customer called {name} already.", "Choose it from the list.")
    slug = drafts.free_name(name_from(name, "customer"), set(Customer.objects.values_list("slug", flat=True)))
    return configure.save_customer(
        actor, CustomerSettings.parse({"customer": slug, "name": name, "timezone": timezone})
    )


def add_connection(actor: Actor, customer: Customer, name: str, declared: Json) -> Connection:
    taken = set(Connection.objects.filter(customer=customer).values_list("name", flat=True))
    return configure.save_connection(actor, customer, drafts.free_name(name, taken), ConnectionSettings.parse(declared))


def free_source_name(customer: Customer, text: str) -> str:
    """Such as `orders` for `orders_2024-06-13.csv`."""
    words = re.sub(r"[\d_]+", " ", text.partition(".")[0])
    taken = set(Source.objects.filter(customer=customer).values_list("name", flat=True))
    return drafts.free_name(name_from(words, "uploads"), taken)


def upload_files(actor: Actor, customer: Customer, folder: str, files: "Sequence[UploadedFile[bytes]]") -> list[str]:
    """Their names in the inbox. Signs that a source's path would read as a pattern are replaced."""
    names = [str(PurePosixPath(folder, re.sub(r"[*?{}]", "_", file.name or "").lstrip(".~$ "))) for file in files]
    for name, file in zip(names, files, strict=True):
        upload(actor, customer, name, file)
    samples.forget(customer)
    return names


def upload_folder(source: Source) -> str | None:
    """Where in the inbox a source looks for its files, if that is one folder."""
    settings = source.settings
    is_remote = any(isinstance(value, Settings) for _, value in settings)
    folder = "".join(str(source.declared.get("path", "")).removeprefix("./").rpartition("/")[:2])
    return None if is_remote or "path" not in source.declared or re.search(r"[*?{]", folder) else folder


def change_source(actor: Actor, source: Source, changes: Json) -> Source:
    current = source.settings_with_secrets()
    settings = type(current).parse(current.declared_with_secrets() | changes)
    return configure.save_source(actor, source.customer, source.name, settings)


def with_types(declared: Mapping[str, str], types: Mapping[str, str]) -> dict[str, str]:
    """Column types with some replaced. Names match whatever their case."""
    by_key = {name.strip().casefold(): name for name in declared}
    return dict(declared) | {by_key.get(name.strip().casefold(), name): kind for name, kind in types.items()}


def offers(connection: Connection, columns: dict[str, str]) -> list[Offer]:
    """What the columns suit, with starters first and then the best. The rest follow in the partner's own order."""
    profile = connection.profile
    ranked = []
    for key, starter in profile.starters.items():
        needed = starter.missing(columns)
        if starter.asks or not needed:
            asks = {name: name in needed for name in starter.unrecognised(columns)}
            ranked.append((-math.inf, Offer(STARTER + key, starter.title, starter.description, not needed, asks)))
    for name, record_type in profile.record_types.items():
        if record_type.is_companion:
            continue
        document, shape = DocumentSketch(type=name, source="", columns=columns), Shape(record_type.schema)
        stamped = set(sampling.stamps_of(connection, name))
        suggest_document(document, shape, stamped)
        used, missing = len(columns_used(document)), len(missing_fields(document, shape, columns, stamped))
        left = f" {missing} required field{'s are' if missing > 1 else ' is'} left to choose." if missing else ""
        offer = Offer(
            TYPE + name, record_type.title, f"Uses {used} of the {len(columns)} columns.{left}", used > 2 * missing + 1
        )
        ranked.append((missing - used + (name == profile.refund_type) / 2, offer))
    good = [offer for _, offer in sorted(ranked, key=lambda pair: pair[0]) if offer.is_good]
    return good + [offer for _, offer in ranked if not offer.is_good]


def start_feed(
    actor: Actor,
    connection: Connection,
    source: Source,
    offer: str,
    day_column: str | None,
    schema: Json | None = None,
    chosen_columns: Mapping[str, str] | None = None,
) -> Draft:
    """A draft of what an offer's key names. Without a day column, the feed sends all rows."""
    profile = connection.profile
    if offer.startswith(STARTER) and (starter := profile.starters.get(offer.removeprefix(STARTER))):
        start = starter.start(
            source.name, list(sampling.columns_of(actor, source.customer, source.name)), chosen_columns
        )
        _add_sources(actor, source, start.columns, start.sources)
        name, sketch = starter.feed, Sketch.of(start.feed, lambda one: drafts.known_columns(actor, connection, one))
    elif offer.startswith(TYPE) and ((name := offer.removeprefix(TYPE)) in profile.record_types or schema is not None):
        sketch = Sketch(settings={"window": "day" if day_column and "day" in profile.windows else "all"})
        document = new_document(actor, connection, name, source.name, schema)
        document.day = Slot.of_column(day_column if sketch.window == "day" else None)
        sketch.documents.append(document)
        suggest(connection, sketch, document)
        name = name_from(profile.record_types[name].title, name) if name in profile.record_types else name
    else:
        raise Refused("Choose what to send.")
    sketch.settings = profile.schedule(sketch.window) | sketch.settings
    return drafts.begin(actor, connection, name, sketch)


def new_document(
    actor: Actor, connection: Connection, record_type: str, source: str, schema: Json | None
) -> DocumentSketch:
    if schema is not None:
        with at("schema"):
            admit_schema(schema)
    columns = sampling.columns_of(actor, connection.customer, source)
    return DocumentSketch(type=record_type, source=source, columns=columns, own_schema=schema)


def add_document(actor: Actor, draft: Draft, record_type: str, source: str, schema: Json | None) -> None:
    document = new_document(actor, draft.connection, record_type, source, schema)
    with drafts.editing(actor, draft) as sketch:
        if any(other.type == record_type for other in sketch.documents):
            raise Refused(f"This feed has {record_type} records already.")
        sketch.documents.append(document)
        suggest(draft.connection, sketch, document)
        drafts.prepare(draft.connection, sketch, document)


def change_settings(actor: Actor, draft: Draft, settings: Json) -> None:
    """Replace all but the documents, which get the column that a new window needs."""
    with drafts.editing(actor, draft) as sketch:
        sketch.settings = settings
        for document in sketch.documents:
            document.wants_corrections = False  # the settings say it now, or overrule it
            if not draft.connection.profile.is_companion(document.type):
                suggest_times(document, sketch.window)


def suggest(connection: Connection, sketch: Sketch, document: DocumentSketch) -> None:
    """Fill in whatever is not mapped yet."""
    if not connection.profile.is_companion(document.type):
        suggest_times(document, sketch.window)
    stamped = set(sampling.stamps_of(connection, document.type))
    suggest_document(document, Shape(document.schema_for(connection.profile)), stamped)
    drafts.lay_out(connection, document)


def use_schema(connection: Connection, sketch: Sketch, document: DocumentSketch, schema: Json | None) -> None:
    """Map onto a schema that the partner sent, or with None onto the profile's own again."""
    if schema is not None:
        with at("schema"):
            admit_schema(schema)
    document.own_schema = schema
    document.fields = {name: slot for name, slot in document.fields.items() if slot.written(document.columns)}
    suggest(connection, sketch, document)


@transaction.atomic
def _add_sources(actor: Actor, source: Source, types: Mapping[str, str], helpers: Mapping[str, Json]) -> None:
    change_source(actor, source, {"columns": with_types(source.declared.get("columns", {}), types)})
    for name, declared in helpers.items():
        # One that is there serves another feed, and may have been edited.
        if not Source.current(source.customer).filter(name=name).exists():
            configure.save_source(actor, source.customer, name, SOURCES.build(declared))
