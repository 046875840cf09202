"""A draft's documents: adding and removing them, their schemas, and suggestions for what they lack."""

from feeds.actions.actor import Actor
from feeds.actions.configuring.schemas import admit_schema
from feeds.actions.onboarding import drafts, sampling
from feeds.base.errors import Invalid, Refused, at
from feeds.base.settings import Json
from feeds.definition.drafting.figures import open_figures
from feeds.definition.drafting.sketch import NUMBERS, DocumentSketch, Slot
from feeds.definition.drafting.suggestions import suggest_document, suggest_times
from feeds.models import Connection, Draft


def new_document(
    actor: Actor,
    connection: Connection,
    window: str,
    record_type: str,
    source: str,
    schema: Json | None,
    day_column: str | None = None,
) -> DocumentSketch:
    """With a suggested mapping."""
    _admit(schema)
    columns = sampling.columns_of(actor, connection.customer, source)
    day = Slot.of_column(day_column if window == "day" else None)
    document = DocumentSketch(type=record_type, source=source, columns=columns, own_schema=schema, day=day)
    suggest(connection, window, document)
    _add_up_what_differs(actor, connection, document)
    return document


def _add_up_what_differs(actor: Actor, connection: Connection, document: DocumentSketch) -> None:
    """An amount that differs between a record's rows is not a repeated total. Of the others, a person must say."""
    figures = open_figures(document, document.shape_for(connection.profile))
    slots = [figure.slot for figure in figures if figure.could_be_told_by_rows]
    if columns := [slot.column for slot in slots if slot.column and document.columns[slot.column].startswith(NUMBERS)]:
        differing = sampling.differing_in_records(actor, connection.customer, document, columns)
        for slot in slots:
            slot.take = "sum" if slot.column in differing else None


def add_document(actor: Actor, draft: Draft, record_type: str, source: str, schema: Json | None) -> None:
    if schema is None and record_type not in draft.connection.profile.record_types:
        raise Invalid((("schema",), "A new record type needs its schema."))
    document = new_document(actor, draft.connection, draft.sketch.window, record_type, source, schema)
    with drafts.editing(actor, draft) as sketch:
        if any(other.type == record_type for other in sketch.documents):
            raise Refused(f"This feed has {record_type} records already.")
        sketch.documents.append(document)
        drafts.prepare(draft.connection, sketch, document)


def remove_document(actor: Actor, draft: Draft, record_type: str | None) -> None:
    with drafts.editing(actor, draft) as sketch:
        if len(sketch.documents) == 1:
            raise Refused("A feed needs at least one record type.")
        sketch.documents.remove(sketch.document(record_type))


def suggest(connection: Connection, window: str, document: DocumentSketch) -> None:
    """Fill in whatever is not mapped yet."""
    if not connection.profile.is_companion(document.type):
        suggest_times(document, window)
    stamped = set(sampling.stamps_of(connection, document.type))
    suggest_document(document, document.shape_for(connection.profile), stamped)
    drafts.lay_out(connection, document)


def use_schema(actor: Actor, draft: Draft, record_type: str | None, schema: Json | None) -> str:
    """Map onto a schema that the partner sent, or with None onto the profile's own again. Gives the record type."""
    _admit(schema)
    with drafts.editing(actor, draft) as sketch:
        document = sketch.document(record_type)
        document.own_schema = schema
        document.fields = {name: slot for name, slot in document.fields.items() if slot.written(document.columns)}
        suggest(draft.connection, sketch.window, document)
    return document.type


def _admit(schema: Json | None) -> None:
    if schema is not None:
        with at("schema"):
            admit_schema(schema)
