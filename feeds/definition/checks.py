"""What can be found wrong with a feed before any row is read."""

import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from feeds.base.errors import Invalid, Refused, at, suggest
from feeds.base.settings import Json
from feeds.definition.frozen import Frozen
from feeds.definition.schema_text import refuse_large_schema
from feeds.definition.settings import Document
from feeds.engine.expressions import parse_expression
from feeds.engine.mapping import Grouped, Node, Term, field_path
from feeds.engine.shape import Shape
from feeds.engine.validation import Validator
from feeds.partners.base import Correction
from feeds.partners.naming import overlap
from feeds.partners.route import Occasion
from feeds.partners.rules import DocumentFacts, FeedFacts

UNMAPPED = "With no mapping, JSON records go as they are, and a table's columns go to the fields of their names."


def check_feed(frozen: Frozen, name: str) -> None:
    if frozen.content.window not in (windows := frozen.connection.profile.windows):
        choices = " or ".join(f"`{window}`" for window in windows)
        raise Invalid((("window",), f"This partner takes no `{frozen.content.window}` feed. Choose {choices}."))
    if frozen.connection.route.needs_destination and not frozen.connection.destination:
        raise Refused("The connection has no destination.", "Give it one before it has feeds.")
    for position, document in enumerate(frozen.content.documents):
        with at("documents", position):
            _check_document(document, frozen)
    with at("naming"):
        _check_naming(frozen, name)
    facts = facts_of(frozen, name)
    frozen.connection.profile.check(facts)
    frozen.connection.route.check(facts)


def facts_of(frozen: Frozen, name: str) -> FeedFacts:
    """What a partner's and a route's rules are told about a feed."""
    content, occasion = frozen.content, example_occasion(frozen, name)
    documents = [
        DocumentFacts(document.type, document, frozen.schema_of(document), frozen.names(document, occasion))
        for document in content.documents
    ]
    return FeedFacts(name, frozen.timezone, content.window, content.on_empty, documents, frozen.connection.destination)


def _check_document(document: Document, frozen: Frozen) -> None:
    profile = frozen.connection.profile
    types = profile.record_types
    if document.type not in types and not profile.takes_own_types:
        raise Invalid((("type",), f"The partner has no record type '{document.type}'. {suggest(document.type, types)}"))
    with at("schema"):
        if document.own_schema is not None:
            check_schema(document.own_schema)
        elif document.type not in types:
            raise Refused(f"This partner has no schema for '{document.type}'.", "Give the JSON Schema of its records.")
    for setting, window in (("day", "day"), ("changed", "changes")):
        term = getattr(document, setting)
        with at(setting):
            if frozen.content.window == window and not term and not profile.is_companion(document.type):
                raise Refused(f"A `{window}` feed needs `{setting}`.", "Name the column that holds each row's time.")
            if term:
                _check_expressions(term)
    _check_expressions(document)
    frozen.schema_of(document)


def _check_expressions(part: Term | Grouped) -> None:
    for setting in ("sql", "where"):
        if text := getattr(part, setting, None):
            with at(setting):
                parse_expression(text)
    for key in getattr(part, "keys", []):
        with at("each"):
            _check_expressions(key)
    for name, child in (getattr(part, "fields", None) or {}).items():
        with at("fields", name):
            _check_expressions(child)
    for position, child in enumerate(getattr(part, "items", None) or []):
        with at("items", position):
            _check_expressions(child)


def check_schema(schema: Json) -> None:
    import jsonschema  # slow to load, and runs never need it

    refuse_large_schema(len(json.dumps(schema)))
    Validator(schema)
    try:
        jsonschema.validators.validator_for(schema).check_schema(schema)
    except jsonschema.SchemaError as error:
        raise Invalid((tuple(error.absolute_path), f"This is not valid JSON Schema: {error.message}.")) from None
    except RecursionError:
        raise Refused("The schema is nested too deeply.", "Move its inner parts to `$defs`.") from None


def example_occasion(frozen: Frozen, feed: str, day: date = date(2024, 6, 13)) -> Occasion:
    started = datetime(day.year, day.month, day.day, 5, tzinfo=UTC) + timedelta(days=1)
    return Occasion(feed, day, started, is_delta=frozen.content.window == "changes")


def _check_naming(frozen: Frozen, feed: str) -> None:
    occasion, documents = example_occasion(frozen, feed), frozen.content.documents
    for document in documents:
        frozen.names(document, occasion).check()

    def name_when(**changes: date) -> str:
        return frozen.names(documents[0], replace(occasion, **changes)).of_part(0)  # type: ignore[arg-type]

    other_days = [date(2024, 6, 14), date(2024, 7, 13), date(2025, 6, 13)]
    if frozen.content.window == "day" and name_when() in [name_when(date=day) for day in other_days]:
        raise Refused("Different days would get the same name.", "Add {date:%Y%m%d}.")
    if frozen.content.window == "changes" and name_when() == name_when(started=occasion.started + timedelta(seconds=1)):
        raise Refused("Each run's changes would overwrite those before.", "Add {time:%Y%m%d%H%M%S}.")
    if frozen.content.part_size and not frozen.names(documents[0], occasion).has_parts:
        raise Refused("`part_size` is set, but the names have no part number.", "Add {part:02d}.")
    has_version = "version" in frozen.names(documents[0], occasion).fields
    if frozen.correction == Correction.NEW_VERSION and not has_version:
        raise Refused("A correction is a new version here, but would overwrite the old one.", "Add {version}.")
    if frozen.correction != Correction.NEW_VERSION and has_version:
        raise Refused("Corrections are not new versions here.", "Remove {version}, or change the correction rule.")
    outlines = [frozen.names(document, occasion).outline() for document in documents]
    if any(overlap(outline, other) for end, outline in enumerate(outlines) for other in outlines[:end]):
        raise Refused("Two documents would get the same name.", "Add {type}, and use each type once.")


def claimed_paths(frozen: Frozen, customer: str, feed: str) -> list[str]:
    """Outlines of all the paths that a feed will ever write."""
    address, occasion = frozen.address(customer), example_occasion(frozen, feed)
    own = [frozen.names(document, occasion) for document in frozen.content.documents]
    beside = [other for names in own for other in frozen.connection.route.other_names(names)]
    return [address + names.outline() for names in (*own, *beside) if address]


def notices(frozen: Frozen) -> Iterator[str]:
    """What deserves a look, though the feed can be saved."""
    profile = frozen.connection.profile
    for document in frozen.content.documents:
        title = profile.title_of(document.type)
        if document.own_schema is None and (caveat := profile.record_types[document.type].caveat):
            yield f"{title}: {caveat}"
        stamped = set(profile.stamps(document.type, example_occasion(frozen, "")))
        shape = Shape(frozen.schema_of(document))
        found = _compare(document.fields, shape, "", stamped) if document.fields else [UNMAPPED]
        yield from (f"{title}: {text}" for text in found)
    facts = facts_of(frozen, "feed")
    yield from profile.notices(facts)
    yield from frozen.connection.route.notices(facts)


def _compare(fields: dict[str, Node], shape: Shape, path: str, stamped: set[str]) -> Iterator[str]:
    for name in sorted(shape.required - set(fields) - stamped):
        yield f"{field_path(path, name)} is required, but is not mapped."
    for name, node in fields.items():
        if shape.names and name not in shape.names:
            yield f"{field_path(path, name)} is not a field that the partner knows. {suggest(name, shape.names)}"
        yield from _compare_node(node, shape.field(name), field_path(path, name))


def _compare_node(node: Node, shape: Shape, path: str) -> Iterator[str]:
    shape, path = shape.item if node.each else shape, node.inner_path(path)
    if node.fields:
        yield from _compare(node.fields, shape, path, set())
    for item in node.items or []:
        yield from _compare_node(item, shape.item, f"{path}[]")
