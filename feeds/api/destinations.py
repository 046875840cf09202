"""Feedport's access to a destination, and the partner's access to its files."""

import datetime as dt

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from feeds.actions.actor import Right
from feeds.actions.destinations import connection_tests, engineer_links, host_keys, hosting, keyring, policies
from feeds.actions.onboarding.hand_over import HandOver, hand_over
from feeds.actions.pull import keys
from feeds.api import shapes
from feeds.api.guards import CONNECTION, CUSTOMER, FEED, Request, connection_at, customer_at, feed_at, needs, paged
from feeds.base.checks import Check, Outcome
from feeds.base.settings import Json
from feeds.destinations.policy import Instruction
from feeds.models import CloudAccount, Connection, Fetch, PullKey

router = Router(tags=["Destinations"])


class CheckResult(Schema):
    title: str
    outcome: Outcome
    detail: str
    fix: str


@router.post(CONNECTION + "/test", response=list[CheckResult])
@needs(Right.CONFIGURE)
def test_connection(request: Request, customer: str, connection: str) -> list[Check]:
    """Test the connection, with each right that a run needs."""
    return connection_tests.try_connection(request.actor, connection_at(customer, connection)).checks


class Identity(Schema):
    external_id: str = Field(description="For the trust policy of an AWS role.")
    public_key: str = Field(description="For an SFTP user's authorized_keys.")


@router.get(CUSTOMER + "/identity", response=Identity)
@needs(Right.CONFIGURE)
def get_identity(request: Request, customer: str) -> Identity:
    found = customer_at(customer)
    return Identity(external_id=str(found.external_id), public_key=keyring.public_key(request.actor, found))


class HostKey(Schema):
    fingerprint: str


@router.get(CONNECTION + "/host-key", response=HostKey)
@needs(Right.CONFIGURE)
def get_host_key(request: Request, customer: str, connection: str) -> HostKey:
    """What the SFTP server shows now. Once its owner has confirmed it, save it as `host_key`."""
    return HostKey(fingerprint=host_keys.offered_host_key(request.actor, connection_at(customer, connection)))


class Document(Schema):
    title: str
    note: str
    content: Json
    command: str


@router.get(CONNECTION + "/policies", response=list[Document])
@needs(Right.CONFIGURE)
def get_policies(request: Request, customer: str, connection: str) -> list[Instruction]:
    """What a bucket's owner must set up."""
    return policies.instructions(request.actor, connection_at(customer, connection))


class Proposal(Schema):
    is_needed: bool
    before: Json
    after: Json
    digest: str


class Agreement(Schema):
    digest: str = Field(description="That of the proposal that you have looked at.")


@router.get(CONNECTION + "/policy-change", response=Proposal)
@needs(Right.CONFIGURE)
def propose_policy(request: Request, customer: str, connection: str) -> policies.Proposal:
    """The bucket's policy as it is, and as it would be with the partner let in."""
    return policies.propose(request.actor, connection_at(customer, connection))


@router.post(CONNECTION + "/policy-change", response={204: None})
@needs(Right.CONFIGURE)
def apply_policy(request: Request, customer: str, connection: str, body: Agreement) -> None:
    """Apply it, and test the connection again."""
    policies.apply_policy(request.actor, connection_at(customer, connection), body.digest)


class Hosting(Schema):
    account: str = Field(description="One of Feedport's own cloud accounts.")


@router.post(CONNECTION + "/hosted-bucket", response={201: shapes.Connection})
@needs(Right.CONFIGURE)
def host_bucket(request: Request, customer: str, connection: str, body: Hosting) -> Connection:
    """Make a bucket, make it the destination, let the partner in, and test the connection."""
    found = connection_at(customer, connection)
    hosting.host_bucket(request.actor, found, get_object_or_404(CloudAccount, name=body.account))
    return found


class LinkRequest(Schema):
    kind: str = Field(description="The kind of destination.")


class Link(Schema):
    url: str


@router.post(CONNECTION + "/engineer-link", response={201: Link})
@needs(Right.CONFIGURE)
def create_link(request: Request, customer: str, connection: str, body: LinkRequest) -> Link:
    """With it, the customer's own engineer enters the destination. An earlier link stops working."""
    token = engineer_links.create_link(request.actor, connection_at(customer, connection), body.kind)
    return Link(url=engineer_links.url_of(token))


@router.delete(CONNECTION + "/engineer-link", response={204: None})
@needs(Right.CONFIGURE)
def revoke_link(request: Request, customer: str, connection: str) -> None:
    engineer_links.revoke_link(request.actor, connection_at(customer, connection))


class Letter(Schema):
    text: str


@router.get(CONNECTION + "/hand-over", response=Letter)
@needs(Right.CONFIGURE)
def get_hand_over(request: Request, customer: str, connection: str) -> HandOver:
    """What to tell the partner."""
    return hand_over(request.actor, connection_at(customer, connection))


class Login(Schema):
    id: int
    login: str
    created_at: dt.datetime
    expires_at: dt.datetime | None


class Credentials(Schema):
    login: str
    password: str = Field(description="It is never given out again.")


@router.get(FEED + "/logins", response=list[Login])
@needs(Right.CONFIGURE)
@paged
def list_logins(request: Request, customer: str, connection: str, feed: str) -> QuerySet[PullKey]:
    """For a partner that fetches the feed."""
    return feed_at(customer, connection, feed).pull_keys.all()


@router.post(FEED + "/logins", response={201: Credentials})
@needs(Right.CONFIGURE)
def issue_login(request: Request, customer: str, connection: str, feed: str) -> keys.Credentials:
    """Earlier ones go on working for a week."""
    return keys.issue_key(request.actor, feed_at(customer, connection, feed))


@router.delete("/logins/{pull_key}", response={204: None})
@needs(Right.CONFIGURE)
def revoke_login(request: Request, pull_key: int) -> None:
    keys.revoke_key(request.actor, get_object_or_404(PullKey, pk=pull_key))


class Fetched(Schema):
    at: dt.datetime
    address: str
    login: str
    asked_date: dt.date | None
    status: int
    reason: str
    run_id: int | None
    is_complete: bool


@router.get(FEED + "/fetches", response=list[Fetched])
@needs(Right.CONFIGURE)
@paged
def list_fetches(request: Request, customer: str, connection: str, feed: str) -> QuerySet[Fetch]:
    return feed_at(customer, connection, feed).fetches.all()
