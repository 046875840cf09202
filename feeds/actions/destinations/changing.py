"""Changing a connection's destination alone, and confirming an SFTP server's key."""

from django.db import transaction

from feeds.actions.actor import Actor, Right
from feeds.actions.configuring.configure import save_connection
from feeds.actions.storage import host_for
from feeds.base.errors import Refused
from feeds.definition.settings import ConnectionSettings
from feeds.destinations.base import Destination
from feeds.destinations.sftp import Sftp
from feeds.models import Connection, Customer


@transaction.atomic
def change_destination(actor: Actor, connection: Connection, destination: Destination) -> None:
    Customer.lock(connection.customer_id)
    connection.refresh_from_db()
    save_connection(actor, connection.customer, connection.name, with_destination(connection, destination))


def with_destination(connection: Connection, destination: Destination) -> ConnectionSettings:
    settings = connection.settings_with_secrets()
    return ConnectionSettings.parse(settings.declared_with_secrets() | {"destination": destination})


def offered_host_key(actor: Actor, connection: Connection) -> str:
    """The fingerprint that the connection's server shows now."""
    from feeds.destinations.sftp.login import offered_key

    actor.require(Right.CONFIGURE, connection.customer)
    with host_for(connection.customer) as host:
        return offered_key(_sftp_of(connection), host)


def confirm_host_key(actor: Actor, connection: Connection, fingerprint: str) -> None:
    """Pin the fingerprint that the actor was shown, whatever the server shows by now."""
    sftp = _sftp_of(connection)
    pinned = Sftp.parse(sftp.declared_with_secrets() | {"host_key": fingerprint})
    change_destination(actor, connection, pinned)


def _sftp_of(connection: Connection) -> Sftp:
    if not isinstance(destination := connection.settings_with_secrets().destination, Sftp):
        raise Refused("Only an SFTP server has a host key.")
    return destination
