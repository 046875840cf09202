"""Feeds as they are edited in the browser: kept after every change, and saved as a feed once they are whole."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date

from django.db import transaction

from feeds.actions.actor import Actor, Right
from feeds.actions.configuring import configure
from feeds.actions.deliveries import runs
from feeds.actions.onboarding import sampling
from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.definition.drafting.figures import open_figures
from feeds.definition.drafting.outline import missing_fields, show_expected
from feeds.definition.drafting.refunds import Refunds
from feeds.definition.drafting.sketch import DocumentSketch, Sketch
from feeds.definition.settings import FeedSettings
from feeds.models import Connection, Draft, Feed, Source


def begin(actor: Actor, connection: Connection, name: str, sketch: Sketch) -> Draft:
    """A draft of a new feed. If the name is taken, it gets a number."""
    actor.require(Right.CONFIGURE, connection.customer)
    for document in sketch.documents:
        prepare(connection, sketch, document)
    with transaction.atomic():
        Connection.objects.select_for_update(no_key=True).get(pk=connection.pk)
        taken = {name for kind in (connection.feeds, connection.drafts) for name in kind.values_list("name", flat=True)}
        draft = Draft(customer=connection.customer, connection=connection, name=free_name(name, taken))
        draft.edited_by = actor.name
        draft.keep(sketch)
    return draft


def free_name(name: str, taken: set[str]) -> str:
    numbered = (f"{name[:58]}-{number}" for number in range(2, len(taken) + 3))
    return next(choice for choice in (name, *numbered) if choice not in taken)


def prepare(connection: Connection, sketch: Sketch, document: DocumentSketch) -> None:
    """Lay out a document that is new to its feed."""
    lay_out(connection, document)
    document.awaits_refunds = Refunds(sketch, document, connection.profile).is_asked


def lay_out(connection: Connection, document: DocumentSketch) -> None:
    stamped = set(sampling.stamps_of(connection, document.type))
    show_expected(document, document.shape_for(connection.profile), stamped)


def open_feed(actor: Actor, feed: Feed) -> Draft:
    """The feed's unsaved changes, or else a draft that is the same as the feed."""
    actor.require(Right.CONFIGURE, feed.customer)
    feed.refuse_if_retired()
    place: Json = {"customer": feed.customer, "connection": feed.connection, "name": feed.name}
    if edited := Draft.objects.filter(**place).exclude(edited_by="").first():
        return edited
    sketch = Sketch.of(feed.declared, lambda source: known_columns(actor, feed.connection, source))
    for document in sketch.documents:
        lay_out(feed.connection, document)
    fresh = {"sketched": sketch.stored(), "base": feed.declared}
    return Draft.objects.update_or_create(**place, defaults=fresh)[0]


def known_columns(actor: Actor, connection: Connection, name: str) -> dict[str, str]:
    """A mapping can be edited while its source cannot be read. The preview then says why."""
    with suppress(Refused):
        return sampling.columns_of(actor, connection.customer, name)
    source = Source.objects.filter(customer=connection.customer, name=name).first()
    return dict(source.declared.get("columns", {})) if source else {}


def refresh_columns(actor: Actor, draft: Draft, document: DocumentSketch) -> None:
    with suppress(Refused):
        if (columns := sampling.columns_of(actor, draft.customer, document.source)) != document.columns:
            with editing(actor, draft, is_edit=False) as sketch:
                sketch.document(document.type).columns = columns


@contextmanager
def editing(actor: Actor, draft: Draft, *, is_edit: bool = True) -> Iterator[Sketch]:
    """Changes to the sketch are kept when the block ends. Edits take turns, so that none is lost."""
    actor.require(Right.CONFIGURE, draft.customer)
    with transaction.atomic():
        _lock(draft)
        sketch = draft.sketch
        yield sketch
        if sketch.stored() != draft.sketched:
            draft.edited_by = actor.name if is_edit else draft.edited_by
            draft.keep(sketch)


def discard(actor: Actor, draft: Draft) -> None:
    actor.require(Right.CONFIGURE, draft.customer)
    draft.delete()


def feed_of(draft: Draft) -> Feed | None:
    return draft.connection.feeds.filter(name=draft.name).first()


def is_overtaken(draft: Draft, feed: Feed | None) -> bool:
    """Whether someone has saved another mapping for the feed since this draft began."""
    return feed is not None and json.dumps(feed.declared["documents"]) != json.dumps(
        (draft.base or {}).get("documents")
    )


def save(actor: Actor, draft: Draft, *, overwrite: bool = False) -> Feed:
    """Make the draft its feed's settings, and start a dry run of them."""
    day = _day_with_rows(actor, draft)
    with transaction.atomic():
        _lock(draft)
        sketch, earlier = draft.sketch, feed_of(draft)
        if is_overtaken(draft, earlier) and not overwrite:
            raise Refused("Someone else has saved this feed's mapping since you began.", "Look again before you save.")
        gaps = [
            f"To save {draft.connection.profile.title_of(document.type)}, {gap}"
            for document in sketch.documents
            for gap in _gaps(draft.connection, sketch, document)
        ]
        if gaps:
            raise Refused("\n".join(gaps))
        declared = _merged(draft.base or {}, sketch.declared(), earlier.declared if earlier else {})
        feed = configure.save_feed(actor, draft.connection, draft.name, FeedSettings.parse(declared))
        draft.delete()
        if day and not earlier:  # a live connection has queued yesterday, which may have no rows to prove anything
            feed.runs.update(date=day)
        if not feed.runs.filter(version=feed.latest).exists():
            tried = feed.runs.order_by("pk").values_list("date", flat=True).last()
            runs.dry_run(actor, feed, (tried or day) if feed.window == "day" else None)
    return feed


def _gaps(connection: Connection, sketch: Sketch, document: DocumentSketch) -> Iterator[str]:
    profile = connection.profile
    stamped = set(sampling.stamps_of(connection, document.type))
    shape = document.shape_for(profile)
    if missing := missing_fields(document, shape, document.columns, stamped):
        yield f"fill in what the partner requires: {', '.join(missing)}."
    elif not document.sends_something:
        yield "map at least one field."
    for figure in open_figures(document, shape):
        yield f"say whether {figure.path} is added up, or repeated on each row."
    if sketch.window == "day" and not document.day.written(document.columns):
        yield "choose the column that says which day a row belongs to."
    if (refunds := Refunds(sketch, document, profile)).is_asked and not refunds.answer:
        yield "say how refunds appear."


def _merged(base: Json, ours: Json, theirs: Json) -> Json:
    """Settings that the draft did not touch, such as the schedule, stay as the feed has them now."""
    merged = {key: (theirs if ours.get(key) == base.get(key) else ours).get(key) for key in theirs | ours}
    return {key: value for key, value in merged.items() if value is not None} | {"documents": ours["documents"]}


def _day_with_rows(actor: Actor, draft: Draft) -> date | None:
    sketch, today = draft.sketch, draft.customer.today()
    if sketch.window != "day":
        return None
    days = sampling.preview(actor, draft.connection, sketch.window, sketch.documents[0]).days
    return max((day for day in days if runs.EARLIEST_DAY <= day < today), default=None)


def _lock(draft: Draft) -> None:
    try:
        draft.refresh_from_db(from_queryset=Draft.objects.select_for_update())
    except Draft.DoesNotExist:
        raise Refused("This draft has been saved or discarded meanwhile.") from None
