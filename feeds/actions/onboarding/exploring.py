"""Browsing a database, and joining sources with no SQL."""

from typing import TYPE_CHECKING

from feeds.actions.actor import Actor, Right
from feeds.actions.bounded import call_bounded
from feeds.actions.configuring import configure
from feeds.actions.onboarding import drafts
from feeds.actions.onboarding.first_steps import name_from
from feeds.actions.storage import host_for
from feeds.base.errors import Refused
from feeds.base.settings import with_secrets
from feeds.definition.frozen import sources_behind
from feeds.models import Customer, Source
from feeds.sources.databases.base import Database
from feeds.sources.query import Query
from feeds.sources.query.joins import Chain, Effect

if TYPE_CHECKING:
    from feeds.sources.exploring import Catalogue

SECONDS_TO_BROWSE = 45
SECONDS_TO_COUNT = 180
OWN_TO_A_TABLE = {"query", "columns", "table"}


def browse(actor: Actor, customer: Customer, settings: Database, table: str | None) -> "Catalogue":
    from feeds.sources.exploring import catalogue

    actor.require(Right.CONFIGURE, customer)
    with host_for(customer) as host:
        return call_bounded("Listing the tables", SECONDS_TO_BROWSE, catalogue, settings, host, table)


def add_table(actor: Actor, source: Source, table: str) -> Source:
    """A new source for another table of the same database, so that nobody types its password again."""
    actor.require(Right.CONFIGURE, source.customer)
    settings = source.settings_with_secrets()
    if not isinstance(settings, Database):
        raise Refused(f"{source.name} is not a database.")
    kept = {key: value for key, value in settings.declared().items() if key not in OWN_TO_A_TABLE}
    copy = type(settings).parse(with_secrets(kept, settings.secrets()) | {"table": table})
    taken = set(Source.objects.filter(customer=source.customer).values_list("name", flat=True))
    name = drafts.free_name(name_from(table.rpartition(".")[2], "table"), taken)
    return configure.save_source(actor, source.customer, name, copy)


def count_join(actor: Actor, customer: Customer, chain: Chain) -> list[Effect]:
    from feeds.sources.exploring import join_effects

    actor.require(Right.CONFIGURE, customer)
    stored = {source.name: source for source in Source.current(customer)}
    masked = {name: source.settings for name, source in stored.items()}
    used = {name for joined in chain.sources for name in sources_behind(joined, masked)}
    sources = {name: stored[name].settings_with_secrets() for name in used}
    with host_for(customer) as host:
        return call_bounded("Counting the rows", SECONDS_TO_COUNT, join_effects, chain, sources, host, customer.zone)


def save_join(actor: Actor, customer: Customer, name: str, chain: Chain) -> Source:
    settings = {"kind": "query", "sql": chain.sql, "lookups": [join.source for join in chain.joins if join.is_lookup]}
    return configure.save_source(actor, customer, name, Query.parse(settings))
