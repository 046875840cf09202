"""A customer's settings as a definition file."""

from feeds.actions.actor import Actor, Right
from feeds.base.settings import Json, Settings, with_secrets
from feeds.definition.file import escape_variables, secret_variable, to_yaml
from feeds.models import Connection, Customer, Source


def dump_definition(actor: Actor, customer: Customer) -> str:
    actor.require(Right.CONFIGURE, customer)
    sources = Source.current(customer)
    connections = Connection.objects.filter(customer=customer, retired_at=None)
    return to_yaml(
        escape_variables({"customer": customer.slug, "name": customer.name, "timezone": customer.timezone})
        | {
            "sources": {one.name: _naming_secrets(one.settings, customer.slug, "source", one.name) for one in sources},
            "connections": {one.name: _connection(one) for one in connections},
        }
    )


def _connection(connection: Connection) -> Json:
    feeds = {feed.name: escape_variables(feed.declared) for feed in connection.current_feeds()}
    return _naming_secrets(connection.settings, connection.customer.slug, connection.name) | {"feeds": feeds}


def _naming_secrets(settings: Settings, *owner: str) -> Json:
    variables = {path: secret_variable(*owner, path.removeprefix("destination.")) for path in settings.secrets()}
    return with_secrets(escape_variables(settings.declared()), variables)
