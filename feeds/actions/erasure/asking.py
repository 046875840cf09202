"""The list of erased people."""

import json
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import F, QuerySet

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.configuring.configure import save_feed
from feeds.actions.onboarding import samples
from feeds.base.errors import Refused
from feeds.definition.settings import FeedSettings
from feeds.models import Connection, Customer, Delivery, Erasure, Feed
from feeds.models.fields import decrypt, encrypt

if TYPE_CHECKING:
    from feeds.engine.people import Erased

MAX_IDENTIFIERS = 20
MAX_LENGTH = 254


@transaction.atomic
def erase_person(actor: Actor, customer: Customer, identifiers: Sequence[str], reference: str = "") -> Erasure:
    """Leave a person out from now on. A worker then searches the archive for them."""
    import pyarrow as pa

    from feeds.engine.people import digests_of

    actor.require(Right.CONFIGURE, customer)
    given = list(dict.fromkeys(one.strip() for one in identifiers if one.strip()))
    _check(given, reference)
    Customer.lock(customer.pk)  # so that there is one salt
    earlier = Erasure.objects.filter(customer=customer).first()
    salt = decrypt(earlier.salt) if earlier else secrets.token_hex(16)
    erasure = Erasure.objects.create(
        customer=customer,
        reference=reference.strip(),
        asked_by=actor.name,
        salt=encrypt(salt),
        digests=digests_of(pa.array(given), salt).to_pylist(),
        identifiers=encrypt(given),
    )
    samples.forget(customer)
    audit(actor, "erased a person, as", erasure, customer)
    return erasure


def erased_people(customer: Customer) -> "Erased | None":
    if not (listed := list(Erasure.objects.filter(customer=customer).values_list("salt", "digests"))):
        return None
    from feeds.engine.people import Erased

    return Erased(decrypt(listed[0][0]), tuple(one for _, digests in listed for one in digests))


def _check(identifiers: Sequence[str], reference: str) -> None:
    if not 0 < len(identifiers) <= MAX_IDENTIFIERS:
        raise Refused(f"Give from 1 to {MAX_IDENTIFIERS} ids or e-mail addresses of one person.")
    for one in identifiers:
        if len(one) > MAX_LENGTH or not one.isprintable():
            raise Refused(f"An id or address has up to {MAX_LENGTH} characters, and no control characters.")
        if "@" in one and (one.count("@") > 1 or not set(one).isdisjoint(" ,;<>")):
            raise Refused("Give each e-mail address by itself, with no name or second address beside it.")
    if len(reference) > 100 or not reference.isprintable():
        raise Refused("A reference has up to 100 characters, on one line.")
    if "@" in reference or reference.strip() in identifiers:
        raise Refused("The reference is kept for good, so it must not name the person.", "Use a ticket's number.")


@transaction.atomic
def withdraw(actor: Actor, erasure: Erasure) -> None:
    """Put the person back in future runs. What was purged stays purged."""
    actor.require(Right.CONFIGURE, erasure.customer)
    audit(actor, "withdrew", erasure, erasure.customer)
    erasure.delete()


def name_person_columns(actor: Actor, feed: Feed, columns: Sequence[list[str]]) -> None:
    """For each of the feed's documents. With none, they are told by their names again."""
    documents = [one | {"person": named} for one, named in zip(feed.declared["documents"], columns, strict=True)]
    save_feed(actor, feed.connection, feed.name, FeedSettings.parse(feed.declared | {"documents": documents}))


def uncorrected(erasure: Erasure) -> QuerySet[Delivery]:
    """The deliveries of which the partner's latest copy holds the person."""
    traces = erasure.traces.filter(was_sent=True, run__delivery__delivered_run=F("run"))
    traces = traces.filter(run__results__files__archive_path="")  # or the run has made them again since
    return Delivery.objects.filter(pk__in=traces.values("run__delivery")).order_by("pk")


def connections_that_forget(customer: Customer) -> list[Connection]:
    return [one for one in Connection.objects.filter(customer=customer) if one.profile.forget_type]


def forget_events(actor: Actor, erasure: Erasure, connection: Connection) -> str:
    """JSON Lines that ask the partner to forget the person. Nothing is sent."""
    actor.require(Right.CONFIGURE, erasure.customer)
    if connection not in connections_that_forget(erasure.customer):
        raise Refused("This connection's partner takes no forget events for this customer.")
    if not erasure.identifiers:
        raise Refused("The person's ids are no longer kept.", "Erase them again to prepare the event.")
    events = map(connection.profile.forget_event, decrypt(erasure.identifiers))
    audit(actor, "downloaded the forget events of", erasure, erasure.customer)
    return "".join(json.dumps(event) + "\n" for event in events)


@dataclass(frozen=True)
class Coverage:
    feed: Feed
    type: str
    id_columns: list[str]
    is_mapped: bool


def coverage(customer: Customer) -> Iterator[Coverage]:
    """Where each document looks for a person's id."""
    from feeds.engine.evaluator import label
    from feeds.engine.people import Identities
    from feeds.engine.plan import Plan

    for feed in Feed.current().filter(customer=customer).select_related("version", "latest", "connection", "customer"):
        if version := feed.version or feed.latest:
            for document in version.frozen.content.documents:
                terms = Identities(document, Plan(document, {}, customer.zone).request.columns).terms
                yield Coverage(feed, document.type, list(dict.fromkeys(map(label, terms))), bool(document.fields))
