"""Retiring things, and bringing them back. Their history stays."""

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.configuring.versions import refuse_shared_paths, revise_all, start_schedule
from feeds.actions.deliveries.states import OPEN_TO_SUPERSEDE, lock_feed, move
from feeds.actions.destinations.policies import renew_all, withdraw_all
from feeds.base.errors import Refused
from feeds.models import Connection, Customer, Feed, Run, RunStatus, Source

Subject = Customer | Source | Connection | Feed


@transaction.atomic
def retire(actor: Actor, subject: Subject) -> None:
    customer = _lock(actor, subject)
    if subject.retired_at:
        return
    if isinstance(subject, Source):
        _refuse_if_read(subject)
    else:
        _stop_runs(actor, subject)
    subject.retired_at = timezone.now()
    subject.save(update_fields=["retired_at"])
    audit(actor, f"retired the {subject._meta.verbose_name}", subject, customer)
    transaction.on_commit(lambda: withdraw_all(actor, _connections_of(subject)))


@transaction.atomic
def bring_back(actor: Actor, subject: Subject) -> None:
    """A live feed goes on from yesterday. The days of its retirement were never due."""
    customer = _lock(actor, subject)
    if not subject.retired_at:  # or its schedule would start afresh, and forget the days that it owes
        return
    subject.retired_at = None
    subject.save(update_fields=["retired_at"])
    if not isinstance(subject, Source):
        feeds = list(Feed.current().filter(_feeds_of(subject)))
        for feed in feeds:
            if feed.live_since:
                feed.live_since = None
                start_schedule(feed)
        revise_all(actor, customer)
        refuse_shared_paths(feeds)
    audit(actor, f"brought back the {subject._meta.verbose_name}", subject, customer)
    transaction.on_commit(lambda: renew_all(actor, _connections_of(subject)))


def _connections_of(subject: Subject) -> list[Connection]:
    """Those whose partner loses or regains its access with the subject."""
    if isinstance(subject, Customer):
        return list(Connection.objects.filter(customer=subject, retired_at=None))
    return [subject] if isinstance(subject, Connection) else []


def _lock(actor: Actor, subject: Subject) -> Customer:
    customer = subject if isinstance(subject, Customer) else subject.customer
    actor.require(Right.CONFIGURE, customer)
    customer = Customer.lock(customer.pk)
    subject.refresh_from_db()
    return customer


def _feeds_of(subject: Customer | Connection | Feed) -> Q:
    return Q(pk=subject.pk) if isinstance(subject, Feed) else Q(**{str(subject._meta.model_name): subject})


def _refuse_if_read(source: Source) -> None:
    for feed in Feed.current().filter(customer=source.customer).select_related("version", "latest"):
        if any(version and source.name in version.declared["sources"] for version in (feed.version, feed.latest)):
            raise Refused(f"{feed} reads this source.", "Change or retire that feed first.")


def _stop_runs(actor: Actor, subject: Customer | Connection | Feed) -> None:
    for feed in Feed.objects.filter(_feeds_of(subject)).order_by("pk"):
        lock_feed(feed.pk)
        writing = Q(status=RunStatus.RUNNING, writing_since__isnull=False)
        if feed.runs.filter(writing).exists():
            raise Refused(f"A run of {feed} is changing the partner's files.", "Wait for it to finish.")
        for run in Run.objects.filter(feed=feed, status__in=[*OPEN_TO_SUPERSEDE, RunStatus.RUNNING]):
            if run.delivery and run.delivery.is_partly_replaced:
                raise Refused(f"{run.delivery} is partly replaced.", "Mend its destination so that it can finish.")
            move(run, RunStatus.CANCELLED, f"Cancelled, because {actor.name} retired the {subject._meta.verbose_name}.")
