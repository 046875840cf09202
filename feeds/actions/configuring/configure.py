"""Saving customers, sources, connections and feeds. What is retired is refused: only `retire.py` brings it back."""

import json

from django.db import transaction
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit, changed_settings, differences
from feeds.actions.configuring.saved_partners import with_saved
from feeds.actions.configuring.schemas import admit_schema
from feeds.actions.configuring.versions import revise, revise_all
from feeds.actions.destinations.keyring import claim_for
from feeds.base.errors import Invalid, Refused, at
from feeds.definition.settings import ConnectionSettings, CustomerSettings, Definition, FeedSettings
from feeds.models import Connection, Credential, Customer, Feed, Source
from feeds.models.credentials import connection_owner, source_owner
from feeds.partners import PARTNERS
from feeds.sources import base as sources


@transaction.atomic
def apply_definition(actor: Actor, definition: Definition) -> list[Feed]:
    """Create or replace all that the definition names, or nothing. Returns its feeds."""
    customer = _store_customer(actor, definition)
    for name, source in definition.sources.items():
        with at("sources", name):
            _store_source(actor, customer, name, source)
    feeds = []
    for name, given in definition.connections.items():
        with at("connections", name):
            connection = _store_connection(actor, customer, name, with_saved(given))
            for feed_name, settings in given.feeds.items():
                with at("feeds", feed_name):
                    feeds.append(_store_feed(actor, connection, feed_name, settings))
    revise_all(actor, customer)
    for feed in feeds:
        feed.refresh_from_db()
    return feeds


@transaction.atomic
def save_customer(actor: Actor, settings: CustomerSettings) -> Customer:
    customer = _store_customer(actor, settings)
    revise_all(actor, customer)
    return customer


@transaction.atomic
def save_source(actor: Actor, customer: Customer, name: str, settings: sources.Source) -> Source:
    source = _store_source(actor, customer, name, settings)
    revise_all(actor, customer)
    return source


@transaction.atomic
def save_connection(actor: Actor, customer: Customer, name: str, settings: ConnectionSettings) -> Connection:
    connection = _store_connection(actor, customer, name, settings)
    revise_all(actor, customer)
    return connection


@transaction.atomic
def save_feed(actor: Actor, connection: Connection, name: str, settings: FeedSettings) -> Feed:
    feed = _store_feed(actor, connection, name, settings)
    revise(actor, [feed])
    return feed


def _store_customer(actor: Actor, settings: CustomerSettings) -> Customer:
    actor.require(Right.CONFIGURE)
    customer = Customer.objects.select_for_update(no_key=True).filter(slug=settings.customer).first()
    if not customer and not settings.timezone:
        raise Invalid((("timezone",), "A new customer needs a time zone, such as Europe/London."))
    before = {"name": customer.name, "timezone": customer.timezone} if customer else {}
    after = {"name": settings.customer} | before | settings.model_dump(include={"name", "timezone"}, exclude_none=True)
    if not customer or after != before:
        customer, created = Customer.objects.update_or_create(slug=settings.customer, defaults=after)
        audit(actor, f"{_verb(created)} the customer", customer.slug, customer, list(differences(before, after)))
        _look_again(customer=customer)
    return customer


def _store_source(actor: Actor, customer: Customer, name: str, settings: sources.Source) -> Source:
    actor.require(Right.CONFIGURE, customer)
    settings.inputs(())  # refuses a query that is wrong, even if no feed reads it yet
    earlier = Source.objects.filter(customer=customer, name=name).first()
    (earlier or customer).refuse_if_retired()
    changes = changed_settings(earlier.settings_with_secrets() if earlier else None, settings)
    stored = {"declared": settings.declared()}
    source, created = Source.objects.update_or_create(customer=customer, name=name, defaults=stored)
    Credential.keep(customer, source_owner(name), settings)
    claim_for(customer, settings)
    if changes:
        audit(actor, f"{_verb(created)} the source", f"{customer.slug}/{name}", customer, changes)
    return source


def _store_connection(actor: Actor, customer: Customer, name: str, settings: ConnectionSettings) -> Connection:
    actor.require(Right.CONFIGURE, customer)
    earlier = Connection.objects.filter(customer=customer, name=name).first()
    (earlier or customer).refuse_if_retired()
    if earlier and earlier.partner != settings.partner and earlier.feeds.exclude(deliveries=None).exists():
        raise Invalid((("partner",), "A connection that has deliveries keeps its partner. Make a new one."))
    for record_type, schema in settings.schemas.items():
        with at("schemas", record_type):
            if not PARTNERS[settings.partner].takes_own_types:
                raise Refused("This partner has a fixed set of record types.", "Give a document a `schema` instead.")
            admit_schema(schema)
    changes = changed_settings(earlier.settings_with_secrets() if earlier else None, settings)
    stored = {"declared": settings.declared(), "partner": settings.partner}
    connection, created = Connection.objects.update_or_create(customer=customer, name=name, defaults=stored)
    connection.feeds.update(is_pulled=settings.route.is_pulled)
    Credential.keep(customer, connection_owner(name), settings)
    claim_for(customer, settings)
    if changes:
        audit(actor, f"{_verb(created)} the connection", connection, customer, changes)
    return connection


def _store_feed(actor: Actor, connection: Connection, name: str, settings: FeedSettings) -> Feed:
    actor.require(Right.CONFIGURE, connection.customer)
    earlier = connection.feeds.filter(name=name).first()
    (earlier or connection).refuse_if_retired()
    if earlier:
        refuse_other_window(earlier, settings.window)
    for position, document in enumerate(settings.documents):
        if document.own_schema is not None:
            with at("documents", position, "schema"):
                admit_schema(document.own_schema)
    before = earlier.declared if earlier else {}
    is_pulled = connection.settings.route.is_pulled
    if is_pulled and settings.every:
        raise Invalid((("every",), "The partner fetches this once a day. Remove `every`."))
    if settings.answer_days_back and not (is_pulled and settings.window == "day"):
        raise Invalid((("answer_days_back",), "This is only for a `day` feed that the partner fetches. Remove it."))
    stored = {"declared": settings.declared(), "is_pulled": is_pulled}
    feed, created = Feed.objects.update_or_create(
        customer=connection.customer, connection=connection, name=name, defaults=stored
    )
    if json.dumps(before) != json.dumps(feed.declared):
        audit(actor, f"{_verb(created)} the feed", feed, feed.customer, list(differences(before, feed.declared)))
        _look_again(pk=feed.pk)
    return feed


def refuse_other_window(feed: Feed, window: str) -> None:
    if feed.window != window and feed.deliveries.exists():
        raise Invalid((("window",), "A feed that has deliveries keeps its window. Make a new one."))


def _look_again(**which: object) -> None:
    """Have the next tick work out these feeds' schedules afresh."""
    now = timezone.now()
    Feed.objects.filter(**which, next_start__gt=now).update(next_start=now)


def _verb(created: bool) -> str:
    return "created" if created else "changed"
