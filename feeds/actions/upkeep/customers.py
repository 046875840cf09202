"""Erasing a customer."""

import shutil
from collections.abc import Iterator

from django.db import transaction
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.deliveries.states import lock_feed, move
from feeds.actions.destinations.hosting import is_hosted
from feeds.actions.destinations.policies import withdraw_all
from feeds.actions.onboarding import samples
from feeds.actions.storage import area, cache_of, host_for, inbox, outboxes
from feeds.base.errors import FeedportError, Refused
from feeds.models import Connection, Customer, Feed, Grant, Run, RunStatus
from feeds.models.runs import UNFINISHED


def erase_customer(actor: Actor, customer: Customer, confirmation: str) -> list[str]:
    """Delete all that Feedport holds of a customer, and tell what is left for a person to do.

    If this stops half way, the customer is retired: ask again.
    """
    actor.require(Right.ADMINISTER)
    if confirmation.strip() != customer.slug:
        raise Refused(f"Type '{customer.slug}' to confirm.")
    _stop(actor, customer)
    left = list(_leave_buckets(actor, customer))
    for place in filter(None, [area(f"archive/{customer.slug}"), inbox(customer), outboxes(customer.slug)]):
        place.clear()
    samples.forget(customer)
    shutil.rmtree(cache_of(customer), ignore_errors=True)
    with transaction.atomic():
        # Every model that names a customer follows by cascade, people and tokens too.
        Customer.objects.filter(pk=customer.pk).delete()
        audit(actor, "erased the customer", customer.slug, None, [("left to do", None, text) for text in left])
    return left


def _leave_buckets(actor: Actor, customer: Customer) -> Iterator[str]:
    """While the credentials are still here."""
    connections = list(Connection.objects.filter(customer=customer))
    withdraw_all(actor, connections)
    yield from Grant.objects.filter(customer=customer).exclude(problem="").values_list("problem", flat=True)
    for connection in filter(is_hosted, connections):
        destination = connection.settings_with_secrets().destination
        assert destination
        try:
            with host_for(customer) as host, destination.open(host) as store:
                store.delete([entry.name for entry in store.entries("")])
        except FeedportError as error:
            yield f"{destination.address(customer.slug)} could not be emptied. {error}"
        else:
            yield f"{destination.address(customer.slug)} has been emptied. Delete the bucket in its cloud account."


@transaction.atomic
def _stop(actor: Actor, customer: Customer) -> None:
    """No worker may write a file after they have been deleted."""
    Customer.objects.filter(pk=customer.pk, retired_at=None).update(retired_at=timezone.now())
    for feed_id in Feed.objects.filter(customer=customer).order_by("pk").values_list("pk", flat=True):
        lock_feed(feed_id)
    for run in Run.objects.filter(customer=customer, status__in=UNFINISHED):
        if run.status == RunStatus.RUNNING:
            raise Refused(f"A run of {run.feed} is under way.", "Wait for it to finish.")
        move(run, RunStatus.CANCELLED, f"Cancelled by {actor.name}.")
