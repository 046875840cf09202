"""Confirming the key of an SFTP server: a connection's destination, or where a source's files are."""

from feeds.actions.actor import Actor, Right
from feeds.actions.destinations.changing import change_destination
from feeds.actions.onboarding.first_steps import change_source
from feeds.actions.storage import host_for
from feeds.base.errors import Refused, Side
from feeds.destinations.sftp import Sftp
from feeds.models import Connection, Source


def offered_host_key(actor: Actor, owner: Connection | Source) -> str:
    """The fingerprint that the server shows now."""
    from feeds.destinations.sftp.login import offered_key

    actor.require(Right.CONFIGURE, owner.customer)
    with host_for(owner.customer) as host:
        return offered_key(server_of(owner), host, Side.SOURCE if isinstance(owner, Source) else Side.DESTINATION)


def confirm_host_key(actor: Actor, owner: Connection | Source, fingerprint: str) -> None:
    """Pin the fingerprint that the actor was shown, whatever the server shows by now."""
    pinned = Sftp.parse(server_of(owner).declared_with_secrets() | {"host_key": fingerprint})
    if isinstance(owner, Source):
        change_source(actor, owner, {"store": pinned})
    else:
        change_destination(actor, owner, pinned)


def server_of(owner: Connection | Source) -> Sftp:
    server = getattr(owner.settings_with_secrets(), "store" if isinstance(owner, Source) else "destination", None)
    if not isinstance(server, Sftp):
        raise Refused("Only an SFTP server has a host key.")
    return server
