"""Erasing a customer."""

import shutil

from django.db import transaction
from django.utils import timezone

from feeds.actions import samples
from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.status import lock_feed, move
from feeds.actions.storage import area, cache_of, inbox, outboxes
from feeds.base.errors import Refused
from feeds.models import Customer, Feed, Run, RunStatus
from feeds.models.runs import UNFINISHED


def erase_customer(actor: Actor, customer: Customer, confirmation: str) -> None:
    """Delete all that Feedport holds of a customer. If this stops half way, the customer is retired: ask again."""
    actor.require(Right.ADMINISTER)
    if confirmation.strip() != customer.slug:
        raise Refused(f"Type '{customer.slug}' to confirm.")
    _stop(actor, customer)
    for place in filter(None, [area(f"archive/{customer.slug}"), inbox(customer), outboxes(customer.slug)]):
        place.clear()
    samples.forget(customer)
    shutil.rmtree(cache_of(customer), ignore_errors=True)
    with transaction.atomic():
        # Every model that names a customer follows by cascade, people and tokens too.
        Customer.objects.filter(pk=customer.pk).delete()
        audit(actor, "erased the customer", customer.slug, None)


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
