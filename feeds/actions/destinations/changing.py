"""Changing a connection's destination alone."""

from django.db import transaction

from feeds.actions.actor import Actor
from feeds.actions.configuring.configure import save_connection
from feeds.definition.settings import ConnectionSettings
from feeds.destinations.base import Destination
from feeds.models import Connection, Customer


@transaction.atomic
def change_destination(actor: Actor, connection: Connection, destination: Destination) -> None:
    Customer.lock(connection.customer_id)
    connection.refresh_from_db()
    save_connection(actor, connection.customer, connection.name, with_destination(connection, destination))


def with_destination(connection: Connection, destination: Destination) -> ConnectionSettings:
    settings = connection.settings_with_secrets()
    return ConnectionSettings.parse(settings.declared_with_secrets() | {"destination": destination})
