"""What is due, and whether it arrived."""

import datetime as dt

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Router

from feeds.actions.actor import Right
from feeds.actions.deliveries import resending, runs
from feeds.actions.scheduling import deadlines, late_data
from feeds.api import shapes
from feeds.api.guards import CUSTOMER, Request, customer_at, given, needs, paged
from feeds.models import Delivery, DeliveryStatus, Feed, Run

router = Router(tags=["Deliveries"])


@router.get("/deliveries", response=list[shapes.Delivery])
@needs(Right.SEE_STATUS)
@paged
def list_deliveries(
    request: Request,
    customer: str | None = None,
    connection: str | None = None,
    feed: str | None = None,
    status: DeliveryStatus | None = None,
    first: dt.date | None = None,
    last: dt.date | None = None,
    overdue: bool = False,
) -> QuerySet[Delivery]:
    """`first` and `last` are business dates. `overdue` keeps those that are past their deadline and still owed."""
    among = deadlines.overdue(timezone.now()) if overdue else Delivery.objects.all()
    names = given(customer__slug=customer, feed__connection__name=connection, feed__name=feed)
    listed = among.filter(**names, **given(status=status, date__gte=first, date__lte=last))
    listed = listed.select_related("feed__customer", "feed__connection", "latest_run", "delivered_run")
    return listed.defer("feed__declared", "feed__connection__declared")


@router.get(CUSTOMER + "/missing", response=list[shapes.Owed])
@needs(Right.SEE_STATUS)
def list_missing(request: Request, customer: str) -> list[deadlines.Owed]:
    """Days that are late, and that the schedule has not even made: beat is dead, or the connection is paused."""
    feeds = Feed.current().filter(customer=customer_at(customer)).select_related("customer", "connection")
    return deadlines.missing(feeds, timezone.now())


@router.get(CUSTOMER + "/on-time", response=dict[str, shapes.Rate])
@needs(Right.SEE_STATUS)
def get_on_time(request: Request, customer: str) -> dict[str, deadlines.Rate]:
    """The last 30 days, for each `connection/feed`."""
    feeds = Feed.current().filter(customer=customer_at(customer))
    rates = deadlines.on_time_rates(feeds, "feed", timezone.now())
    return {
        f"{connection}/{name}": rates[pk]
        for pk, connection, name in feeds.values_list("pk", "connection__name", "name")
    }


@router.get("/deliveries/{delivery}", response=shapes.Delivery)
@needs(Right.SEE_STATUS)
def get_delivery(request: Request, delivery: int) -> Delivery:
    return get_object_or_404(Delivery, pk=delivery)


@router.post("/deliveries/{delivery}/re-export", response={202: shapes.Run})
@needs(Right.EXPORT)
def re_export(request: Request, delivery: int, preview: bool = False) -> Run:
    """Read the source again and correct the delivery. `preview` sends nothing, and tells what would change."""
    action = runs.preview_re_export if preview else runs.re_export
    return action(request.actor, get_object_or_404(Delivery, pk=delivery))


@router.post("/runs/{run}/revert", response={202: shapes.Run})
@needs(Right.EXPORT)
def revert(request: Request, run: int) -> Run:
    """Make this earlier run's files the partner's current ones again, by the partner's correction rule."""
    return resending.revert(request.actor, get_object_or_404(Run, pk=run))


@router.post("/deliveries/{delivery}/resend", response={202: shapes.Run})
@needs(Right.EXPORT)
def resend(request: Request, delivery: int) -> Run:
    """Send the delivered files again from the archive, without reading the source."""
    return resending.resend(request.actor, get_object_or_404(Delivery, pk=delivery))


@router.post("/deliveries/{delivery}/leave", response={204: None})
@needs(Right.EXPORT)
def leave_as_delivered(request: Request, delivery: int) -> None:
    """Stop saying that this day has changed, until it changes again."""
    late_data.leave_as_delivered(request.actor, get_object_or_404(Delivery, pk=delivery))
