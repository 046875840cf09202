"""Customers, sources, connections and feeds."""

from typing import TypeVar

from django.db.models import QuerySet
from django.http import HttpResponse
from ninja import Body, Router, Schema

from feeds.actions.actor import Right
from feeds.actions.audit import MASK
from feeds.actions.configuring import configure, renaming, retire
from feeds.actions.configuring.applying import Applied, apply_and_report
from feeds.actions.configuring.dump import dump_definition
from feeds.api import shapes
from feeds.api.declarations import gives, takes, unmasked
from feeds.api.guards import (
    CONNECTION,
    CUSTOMER,
    FEED,
    SOURCE,
    Request,
    connection_at,
    customer_at,
    feed_at,
    given,
    needs,
    paged,
    source_at,
)
from feeds.base.settings import Json, Name, Settings
from feeds.definition.settings import CustomerSettings, Definition, FeedSettings
from feeds.models import Connection, Customer, Feed, Source, Stage, Version

router = Router(tags=["Settings"])
R = TypeVar("R", bound=retire.Subject)


@router.post("/apply", response=shapes.Applied, openapi_extra=takes("Definition"))
@needs(Right.CONFIGURE)
def apply(request: Request, body: Body[Json], dry_run: bool = False) -> Applied:
    """Create or replace all that a definition names, or nothing. `dry_run` only tells what would change."""
    return apply_and_report(request.actor, _definition(body), dry_run=dry_run)


def _definition(body: Json) -> Definition:
    """With the stored secrets in place of masked ones."""
    masked = Definition.parse(body)
    for part, model in (("sources", Source), ("connections", Connection)):
        for name, settings in getattr(masked, part).items():
            row = model.objects.filter(customer__slug=masked.customer, name=name).first()
            stored = row.settings_with_secrets() if row and MASK in settings.secrets().values() else None
            body[part][name] = unmasked(body[part][name], settings, stored, (part, name))
    return Definition.parse(body)


@router.get("/customers", response=list[shapes.Customer])
@needs(Right.SEE_STATUS)
@paged
def list_customers(request: Request) -> QuerySet[Customer]:
    return Customer.objects.all()


@router.get(CUSTOMER, response=shapes.Customer)
@needs(Right.SEE_STATUS)
def get_customer(request: Request, customer: str) -> Customer:
    return customer_at(customer)


class CustomerFacts(Schema):
    name: str | None = None
    timezone: str | None = None


@router.put(CUSTOMER, response=shapes.Customer)
@needs(Right.CONFIGURE)
def save_customer(request: Request, customer: str, body: CustomerFacts) -> Customer:
    return configure.save_customer(request.actor, CustomerSettings.parse({"customer": customer, **body.dict()}))


@router.get(CUSTOMER + "/definition", openapi_extra=gives("application/yaml"))
@needs(Right.CONFIGURE)
def dump(request: Request, customer: str) -> HttpResponse:
    """The definition file, as `feedport dump` writes it."""
    return HttpResponse(dump_definition(request.actor, customer_at(customer)), "application/yaml")


@router.get(CUSTOMER + "/sources", response=list[shapes.Configured])
@needs(Right.CONFIGURE)
@paged
def list_sources(request: Request, customer: str) -> QuerySet[Source]:
    return Source.objects.filter(customer=customer_at(customer))


@router.get(SOURCE, response=shapes.Configured)
@needs(Right.CONFIGURE)
def get_source(request: Request, customer: str, source: str) -> Source:
    return source_at(customer, source)


@router.put(SOURCE, response=shapes.Configured, openapi_extra=takes("Source"))
@needs(Right.CONFIGURE)
def save_source(request: Request, customer: str, source: str, body: Body[Json]) -> Source:
    owner = customer_at(customer)
    settings = _definition({"customer": customer, "sources": {source: body}}).sources[source]
    return configure.save_source(request.actor, owner, source, settings)


@router.get(CUSTOMER + "/connections", response=list[shapes.Connection])
@needs(Right.SEE_STATUS)
@paged
def list_connections(request: Request, customer: str) -> QuerySet[Connection]:
    return Connection.objects.filter(customer=customer_at(customer))


@router.get(CONNECTION, response=shapes.Connection)
@needs(Right.SEE_STATUS)
def get_connection(request: Request, customer: str, connection: str) -> Connection:
    return connection_at(customer, connection)


@router.put(CONNECTION, response=shapes.Connection, openapi_extra=takes("ConnectionDefinition"))
@needs(Right.CONFIGURE)
def save_connection(request: Request, customer: str, connection: str, body: Body[Json]) -> Connection:
    """Feeds that the body does not name stay as they are."""
    named = {"customer": customer_at(customer).slug, "connections": {connection: body}}
    configure.apply_definition(request.actor, _definition(named))
    return connection_at(customer, connection)


@router.get("/feeds", response=list[shapes.Feed])
@needs(Right.SEE_STATUS)
@paged
def list_feeds(
    request: Request, customer: str | None = None, connection: str | None = None, stage: Stage | None = None
) -> QuerySet[Feed]:
    which = given(customer__slug=customer, connection__name=connection, connection__stage=stage)
    return Feed.objects.filter(**which).select_related("customer", "connection", "version", "latest")


@router.get(FEED, response=shapes.Feed)
@needs(Right.SEE_STATUS)
def get_feed(request: Request, customer: str, connection: str, feed: str) -> Feed:
    return feed_at(customer, connection, feed)


@router.put(FEED, response=shapes.Feed, openapi_extra=takes("FeedSettings"))
@needs(Right.CONFIGURE)
def save_feed(request: Request, customer: str, connection: str, feed: str, body: Body[Json]) -> Feed:
    """On a live connection, the new version takes over once a dry run of it passes. That run is queued."""
    owner = connection_at(customer, connection)
    [settings] = OneFeed.parse({"feeds": {feed: body}}).feeds.values()
    configure.save_feed(request.actor, owner, feed, settings)
    return feed_at(customer, connection, feed)


class OneFeed(Settings):
    feeds: dict[Name, FeedSettings]


@router.get(FEED + "/versions", response=list[shapes.Version])
@needs(Right.CONFIGURE)
@paged
def list_versions(request: Request, customer: str, connection: str, feed: str) -> QuerySet[Version]:
    return feed_at(customer, connection, feed).versions.all()


class NewName(Schema):
    name: str


@router.post(SOURCE + "/rename", response=shapes.Configured)
@needs(Right.CONFIGURE)
def rename_source(request: Request, customer: str, source: str, body: NewName) -> Source:
    """Its feeds follow. Answers 409 if a query reads it by its name."""
    renaming.rename_source(request.actor, found := source_at(customer, source), body.name)
    return found


@router.post(FEED + "/rename", response=shapes.Feed)
@needs(Right.CONFIGURE)
def rename_feed(request: Request, customer: str, connection: str, feed: str, body: NewName) -> Feed:
    """Answers 409 if the partner can have seen the name, in a file or an address."""
    renaming.rename_feed(request.actor, found := feed_at(customer, connection, feed), body.name)
    return found


class Retirement(Schema):
    retired: bool


@router.put(CUSTOMER + "/retirement", response=shapes.Customer)
@needs(Right.CONFIGURE)
def retire_customer(request: Request, customer: str, body: Retirement) -> Customer:
    """Stop it and keep its history, or bring it back. The same goes for sources, connections and feeds."""
    return _set_retired(request, customer_at(customer), body)


@router.put(SOURCE + "/retirement", response=shapes.Configured)
@needs(Right.CONFIGURE)
def retire_source(request: Request, customer: str, source: str, body: Retirement) -> Source:
    return _set_retired(request, source_at(customer, source), body)


@router.put(CONNECTION + "/retirement", response=shapes.Connection)
@needs(Right.CONFIGURE)
def retire_connection(request: Request, customer: str, connection: str, body: Retirement) -> Connection:
    return _set_retired(request, connection_at(customer, connection), body)


@router.put(FEED + "/retirement", response=shapes.Feed)
@needs(Right.CONFIGURE)
def retire_feed(request: Request, customer: str, connection: str, feed: str, body: Retirement) -> Feed:
    return _set_retired(request, feed_at(customer, connection, feed), body)


def _set_retired(request: Request, subject: R, body: Retirement) -> R:
    (retire.retire if body.retired else retire.bring_back)(request.actor, subject)
    return subject
