"""Feedport's own cloud accounts, and the buckets that they host for connections."""

import re
import secrets

from django.db import transaction

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit, changed_settings
from feeds.actions.configuring.names import check_new_name
from feeds.actions.destinations.changing import change_destination
from feeds.actions.destinations.connection_tests import try_connection
from feeds.actions.destinations.policies import instructions_for, let_partner_in
from feeds.actions.storage import host_for
from feeds.base.errors import FeedportError, Invalid, Refused
from feeds.destinations.accounts import ACCOUNTS, Account, bucket_claim
from feeds.destinations.base import Bucket
from feeds.models import Claim, CloudAccount, Connection
from feeds.models.fields import encrypt


@transaction.atomic
def save_account(actor: Actor, name: str, settings: Account, *, is_new: bool) -> CloudAccount:
    actor.require(Right.ADMINISTER)
    check_new_name(name)
    earlier = CloudAccount.objects.filter(name=name).first()
    if earlier and is_new:
        raise Invalid((("name",), "There is an account of this name already."))
    changes = changed_settings(ACCOUNTS.build(earlier.revealed()) if earlier else None, settings)
    stored = {"declared": settings.declared(), "encrypted": encrypt(settings.secrets())}
    account, _ = CloudAccount.objects.update_or_create(name=name, defaults=stored)
    audit(actor, f"{'changed' if earlier else 'created'} the cloud account", account, None, changes)
    return account


@transaction.atomic
def remove_account(actor: Actor, account: CloudAccount) -> None:
    actor.require(Right.ADMINISTER)
    for connection in Connection.current().select_related("customer"):
        if (connection.declared.get("destination") or {}).get("account") == account.name:
            raise Refused(f"{connection} uses this account.", "Move or retire it first.")
    audit(actor, "removed the cloud account", account, None)
    account.delete()


def hosting_accounts() -> list[CloudAccount]:
    return [account for account in CloudAccount.objects.all() if account.settings.hosts_buckets]


def is_hosted(connection: Connection) -> bool:
    destination = connection.declared.get("destination") or {}
    resource = bucket_claim(destination.get("account", ""), destination.get("bucket", ""))
    return "account" in destination and Claim.objects.filter(resource=resource).exists()


def host_bucket(actor: Actor, connection: Connection, account: CloudAccount) -> Bucket:
    """Make a private bucket with its retention rule, make it the destination, let the reader in, and test it."""
    actor.require(Right.CONFIGURE, connection.customer)
    hosting, settings = account.settings, connection.settings_with_secrets()
    if not hosting.hosts_buckets:
        raise Refused(f"The account {account} hosts no buckets.", "An admin can allow it.")
    if is_hosted(connection):
        raise Refused(f"{connection} has a hosted bucket already.")
    words = re.sub(r"[^a-z0-9]+", "-", f"{hosting.bucket_prefix}-{connection}")[:54].rstrip("-")
    bucket = hosting.hosted(account.name, f"{words}-{secrets.token_hex(4)}")
    # Whatever would be refused afterwards is refused now, so that no bucket is left over.
    instructions_for(connection, settings.model_copy(update={"destination": bucket}))
    with transaction.atomic():
        change_destination(actor, connection, bucket)
        transaction.set_rollback(True)
    claim = Claim.objects.create(customer=connection.customer, resource=bucket_claim(account.name, bucket.bucket))
    try:
        with host_for(connection.customer) as host:
            hosting.create_bucket(bucket, host)
    except FeedportError:
        claim.delete()
        raise
    audit(actor, "created a hosted bucket for", connection, connection.customer, [("bucket", None, bucket.bucket)])
    change_destination(actor, connection, bucket)
    connection.refresh_from_db()
    if settings.reader:
        try:
            let_partner_in(actor, connection)
        except FeedportError as error:
            message = f"The bucket {bucket.bucket} was made, but the partner cannot read it yet. {error.message}"
            raise Refused(message, f"{error.fix} Then apply the policy.") from None
    try_connection(actor, connection)
    return bucket
