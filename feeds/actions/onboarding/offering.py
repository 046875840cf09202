"""What a source could be sent as, and the draft that choosing one begins."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from django.db import transaction

from feeds.actions.actor import Actor
from feeds.actions.configuring import configure
from feeds.actions.onboarding import drafts, sampling
from feeds.actions.onboarding.documents import new_document
from feeds.actions.onboarding.first_steps import change_source, feeds_reading, name_from, with_types
from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.definition.drafting.outline import missing_fields
from feeds.definition.drafting.sketch import DocumentSketch, Sketch
from feeds.definition.drafting.suggestions import columns_used, suggest_document
from feeds.engine.shape import Shape
from feeds.models import Connection, Draft, Source
from feeds.sources import SOURCES
from feeds.sources.shop import Shop

STARTER, TYPE = "starter:", "type:"


@dataclass(frozen=True)
class Offer:
    """Something that a source could be sent as."""

    key: str
    title: str
    description: str
    is_good: bool  # whether the columns suit it
    asks: dict[str, bool] = field(default_factory=dict)  # columns to point out, each with whether it is needed
    needs_shop: bool = False


def offers(connection: Connection, columns: dict[str, str]) -> list[Offer]:
    """What the columns suit, with starters first and then the best. The rest follow in the partner's own order."""
    profile = connection.profile
    ranked = []
    for key, starter in profile.starters.items():
        needed = starter.missing(columns)
        if starter.asks or not needed:
            asks = {name: name in needed for name in starter.unrecognised(columns)}
            offer = Offer(STARTER + key, starter.title, starter.description, not needed, asks, starter.needs_shop)
            ranked.append((-math.inf, offer))
    for name, record_type in profile.record_types.items():
        if record_type.is_companion:
            continue
        document, shape = DocumentSketch(type=name, source="", columns=columns), Shape(record_type.schema)
        stamped = set(sampling.stamps_of(connection, name))
        suggest_document(document, shape, stamped)
        used, missing = len(columns_used(document)), len(missing_fields(document, shape, columns, stamped))
        left = f" {missing} required field{'s are' if missing > 1 else ' is'} left to choose." if missing else ""
        fit = f"Uses {used} of the {len(columns)} columns.{left}" if used else "No column's name fits. Map it by hand."
        offer = Offer(TYPE + name, record_type.title, fit, used > 2 * missing + 1)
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
    shop: Shop | None = None,
) -> Draft:
    """A draft of what an offer's key names. Without a day column, the feed sends all rows."""
    profile = connection.profile
    if offer.startswith(STARTER) and (starter := profile.starters.get(offer.removeprefix(STARTER))):
        columns = sampling.columns_of(actor, source.customer, source.name)
        start = starter.start(source.name, list(columns), chosen_columns, shop)
        _add_sources(actor, source, start.columns, start.sources)
        name, sketch = starter.feed, Sketch.of(start.feed, lambda one: drafts.known_columns(actor, connection, one))
    elif offer.startswith(TYPE) and ((name := offer.removeprefix(TYPE)) in profile.record_types or schema is not None):
        sketch = Sketch(settings={"window": "day" if day_column and "day" in profile.windows else "all"})
        sketch.documents.append(new_document(actor, connection, sketch.window, name, source.name, schema, day_column))
        name = name_from(profile.title_of(name), name)
    else:
        raise Refused("Choose what to send.")
    sketch.settings = profile.schedule(sketch.window) | sketch.settings
    return drafts.begin(actor, connection, name, sketch)


@transaction.atomic
def _add_sources(actor: Actor, source: Source, types: Mapping[str, str], helpers: Mapping[str, Json]) -> None:
    change_source(actor, source, {"columns": with_types(source.declared.get("columns", {}), types)})
    for name, declared in helpers.items():
        # One that is there may have been edited, or serve another feed.
        settings, earlier = SOURCES.build(declared), Source.current(source.customer).filter(name=name).first()
        if not earlier or (isinstance(settings, Shop) and not feeds_reading(earlier)):
            configure.save_source(actor, source.customer, name, settings)
        elif isinstance(settings, Shop) and settings != earlier.settings:
            raise Refused(
                f"Another feed reads {source.name} with other shop details.",
                f"Give the same, or change them in {name}.",
            )
