"""A draft's documents: adding and removing them, their schemas, and suggestions for what they lack."""

from feeds.actions.actor import Actor
from feeds.actions.configuring.schemas import admit_schema
from feeds.actions.onboarding import drafts, sampling
from feeds.base.errors import Refused, at
from feeds.base.settings import Json
from feeds.definition.drafting.sketch import DocumentSketch, Sketch
from feeds.definition.drafting.suggestions import suggest_document, suggest_times
from feeds.engine.shape import Shape
from feeds.models import Connection, Draft


def new_document(
    actor: Actor, connection: Connection, record_type: str, source: str, schema: Json | None
) -> DocumentSketch:
    _admit(schema)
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


def remove_document(actor: Actor, draft: Draft, record_type: str | None) -> None:
    with drafts.editing(actor, draft) as sketch:
        if len(sketch.documents) == 1:
            raise Refused("A feed needs at least one record type.")
        sketch.documents.remove(sketch.document(record_type))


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


def use_schema(actor: Actor, draft: Draft, record_type: str | None, schema: Json | None) -> str:
    """Map onto a schema that the partner sent, or with None onto the profile's own again. Gives the record type."""
    _admit(schema)
    with drafts.editing(actor, draft) as sketch:
        document = sketch.document(record_type)
        document.own_schema = schema
        document.fields = {name: slot for name, slot in document.fields.items() if slot.written(document.columns)}
        suggest(draft.connection, sketch, document)
    return document.type


def _admit(schema: Json | None) -> None:
    if schema is not None:
        with at("schema"):
            admit_schema(schema)
