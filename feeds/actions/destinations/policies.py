"""The partner's access to a bucket: what it takes, applying it, and taking it back."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import unified_diff

from django.db import transaction

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.destinations.connection_tests import audience_of, try_connection
from feeds.actions.destinations.keyring import keyring_of
from feeds.actions.storage import host_for
from feeds.base.errors import FeedportError, Refused
from feeds.base.settings import Json
from feeds.definition.settings import ConnectionSettings
from feeds.destinations.base import Bucket
from feeds.destinations.policy import Instruction, Policy
from feeds.models import Connection, Credential, Grant
from feeds.models.credentials import connection_owner


@dataclass(frozen=True)
class Proposal:
    before: Json
    after: Json

    @property
    def is_needed(self) -> bool:
        return _outline(self.before) != _outline(self.after)

    @property
    def lines(self) -> list[str]:
        """The whole policy, with '+' or '-' before each line that changes."""
        before, after = (json.dumps(side, indent=2).splitlines() for side in (self.before, self.after))
        return list(unified_diff(before, after, n=len(before), lineterm=""))[3:]

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([_outline(self.before), _outline(self.after)]).encode()).hexdigest()


def _outline(value: object) -> object:
    """Stores give a policy back in another order, and with a list of one as its only item."""
    if isinstance(value, dict):
        return sorted((key, _outline(inner)) for key, inner in value.items())
    if isinstance(value, list):
        return _outline(value[0]) if len(value) == 1 else sorted(map(_outline, value), key=str)
    return value


def instructions(actor: Actor, connection: Connection) -> list[Instruction]:
    actor.require(Right.CONFIGURE, connection.customer)
    return instructions_for(connection, connection.settings_with_secrets())


def instructions_for(connection: Connection, settings: ConnectionSettings) -> list[Instruction]:
    if not settings.destination:
        return []
    return settings.destination.instructions(audience_of(connection, settings), keyring_of(connection.customer))


def propose(actor: Actor, connection: Connection) -> Proposal:
    actor.require(Right.CONFIGURE, connection.customer)
    with _proposing(connection) as (_, proposal):
        return proposal


def apply_policy(actor: Actor, connection: Connection, seen: str | None = None) -> None:
    """Then test the connection again, since the last test judged the policy as it was."""
    let_partner_in(actor, connection, seen)
    try_connection(actor, connection)


def let_partner_in(actor: Actor, connection: Connection, seen: str | None = None) -> None:
    """`seen` is the digest of the proposal that the actor agreed to."""
    actor.require(Right.CONFIGURE, connection.customer)
    with _proposing(connection) as (policy, proposal):
        if seen is not None and seen != proposal.digest:
            raise Refused(
                "The policy or the settings have changed since you saw them.", "Look at the difference again."
            )
        if proposal.is_needed:
            policy.write(proposal.after)
    with transaction.atomic():
        _remember(connection, is_withdrawn=False, problem="")
        change = ("reader", None, connection.settings.reader)
        audit(actor, "applied the partner's policy of", connection, connection.customer, [change])


@contextmanager
def _proposing(connection: Connection) -> Iterator[tuple[Policy, Proposal]]:
    settings = connection.settings_with_secrets()
    connection.refuse_if_retired()
    if not isinstance(settings.destination, Bucket) or not settings.reader:
        raise Refused("A policy needs a bucket and a reader.", "Enter the partner's ARN or service account first.")
    with host_for(connection.customer) as host, settings.destination.policy(host) as policy:
        before = policy.read()
        yield policy, Proposal(before, policy.granted(before, audience_of(connection, settings)))


def _remember(connection: Connection, **state: object) -> None:
    destination = connection.settings.destination
    assert isinstance(destination, Bucket)
    # A bucket has one policy, whatever the prefix.
    address = destination.model_copy(update={"prefix": ""}).address(connection.customer.slug)
    connection.grants.update_or_create(
        defaults={"declared": connection.declared, **state}, customer=connection.customer, address=address
    )


def withdraw(actor: Actor, grant: Grant) -> None:
    """Remove the connection's statements, and no others. What stands in the way is kept as the grant's `problem`."""
    actor.require(Right.CONFIGURE, grant.customer)
    connection = grant.connection
    try:
        revealed = Credential.reveal(grant.customer, connection_owner(connection.name), grant.declared)
        settings = ConnectionSettings.model_validate(revealed)
        assert isinstance(settings.destination, Bucket)
        with host_for(grant.customer) as host, settings.destination.policy(host) as policy:
            before = policy.read()
            after = policy.revoked(before, audience_of(connection, settings).label)
            if after != before:
                policy.write(after)
    except FeedportError as error:
        grant.problem = f"The partner may still be able to read {grant.address}. {error}"
        grant.save()
        return
    if after == before:
        grant.delete()
        return
    with transaction.atomic():
        grant.is_withdrawn, grant.problem = True, ""
        grant.save()
        audit(actor, "withdrew the partner's policy of", connection, grant.customer, [("bucket", grant.address, None)])


def withdraw_all(actor: Actor, connections: Iterable[Connection]) -> None:
    """After retiring. The present bucket is looked at in any case, since its owner may have pasted the policy."""
    for connection in connections:
        if isinstance(connection.settings.destination, Bucket) and connection.settings.reader:
            _remember(connection)
        for grant in connection.grants.filter(is_withdrawn=False):
            withdraw(actor, grant)


def renew_all(actor: Actor, connections: Iterable[Connection]) -> None:
    """After bringing back, or the files would arrive and the partner could not read them."""
    for connection in connections:
        connection.grants.update(problem="")
        for grant in connection.grants.filter(is_withdrawn=True, declared=connection.declared):
            try:
                let_partner_in(actor, connection)
            except FeedportError as error:
                grant.problem = f"The partner's access to {grant.address} could not be given back. {error}"
                grant.save()
