"""Feedport's own cloud accounts. An admin sets one up to host buckets, or for customers to trust."""

from abc import ABC, abstractmethod
from typing import ClassVar, TypeVar

from pydantic import Field

from feeds.base.errors import Failure, Side
from feeds.base.host import Host, Keyring
from feeds.base.settings import Registry, Settings
from feeds.destinations.base import Bucket

A = TypeVar("A", bound="Account")


class Account(Settings, ABC):
    title: ClassVar[str]
    kind: str
    use_host_identity: bool = Field(
        False, description="Sign in as the machine that Feedport runs on, instead of with a key."
    )
    principal: str | None = None
    hosts_buckets: bool = Field(True, description="Let staff create buckets for connections in this account.")
    bucket_prefix: str = Field(
        "feedport", pattern=r"^[a-z][a-z0-9-]{0,19}$", description="How the names of hosted buckets start."
    )
    retention_days: int = Field(90, ge=14, le=3650, description="How many days a new hosted bucket keeps each file.")

    @abstractmethod
    def hosted(self, name: str, bucket: str) -> Bucket:
        """The destination for a bucket of this account's, which is called `name`."""

    @abstractmethod
    def create_bucket(self, destination: Bucket, host: Host) -> None:
        """Make it private, with the retention rule. If that fails, leave no bucket."""


ACCOUNTS: Registry[type[Account]] = Registry(
    "kind of cloud account",
    aws="feeds.destinations.s3.account:AwsAccount",
    google="feeds.destinations.gcs.account:GoogleAccount",
)


def bucket_claim(account: str, bucket: str) -> str:
    return f"bucket/{account}/{bucket}"


def hosting_account(kind: type[A], keyring: Keyring, name: str, bucket: str, side: Side) -> A:
    """The account, for a bucket that it hosts for this very customer."""
    account = ACCOUNTS.build(keyring.accounts[name]()) if name in keyring.accounts else None
    if not isinstance(account, kind) or not keyring.claims.get(bucket_claim(name, bucket)):
        message = f"The account '{name}' hosts no bucket {bucket} for this customer."
        raise Failure(
            side, message, "Create one on the connection's destination page, or give the bucket's own credentials."
        )
    return account


def trusted_account(kind: type[A], keyring: Keyring, name: str | None, side: Side) -> A:
    """The named account, or else the oldest, among those that an admin offers for customers to trust."""
    for found, reveal in keyring.accounts.items():
        if name in (None, found) and isinstance(account := ACCOUNTS.build(reveal()), kind) and account.principal:
            return account
    named = f" called '{name}'" if name else ""
    message = f"Feedport has no {kind.title} account{named} for customers to trust."
    raise Failure(side, message, "An admin can add one, with its principal, under Cloud accounts. Or give a key.")


def require_endpoint(given: str | None, accounts_own: str | None, side: Side) -> None:
    """What is signed with an account's credentials goes nowhere else than the admin said."""
    if given != accounts_own:
        fix = f"Set the endpoint to {accounts_own}." if accounts_own else "Leave the endpoint empty."
        raise Failure(side, "Feedport's own account cannot be used at this endpoint.", fix)
