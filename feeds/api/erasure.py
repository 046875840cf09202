"""Erasing a person, and erasing a customer."""

import datetime as dt

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from feeds.actions.actor import Right
from feeds.actions.deliveries.backfill import re_export_all
from feeds.actions.erasure import asking
from feeds.actions.upkeep import customers
from feeds.api.declarations import gives
from feeds.api.guards import CUSTOMER, Request, connection_at, customer_at, needs, paged
from feeds.models import Erasure, Trace

router = Router(tags=["Erasure"])


class ErasedPerson(Schema):
    id: int
    reference: str
    asked_by: str
    asked_at: dt.datetime
    finished_at: dt.datetime | None = Field(description="When the archive had been searched and purged.")
    unsearched: int = Field(description="Delivered runs whose files are gone, or do not carry the person's id.")


class Found(Schema):
    run_id: int
    delivery_id: int | None = Field(alias="run.delivery_id")
    connection: str = Field(alias="run.feed.connection.name")
    feed: str = Field(alias="run.feed.name")
    date: dt.date = Field(alias="run.date")
    records: int
    rejects: int
    was_sent: bool


class ErasureRequest(Schema, extra="forbid"):
    identifiers: list[str] = Field(description="One person's ids and e-mail addresses.")
    reference: str = Field("", description="Such as a ticket's number. It must not name the person.")


class Queued(Schema):
    queued: int


@router.post(CUSTOMER + "/erasures", response={202: ErasedPerson})
@needs(Right.CONFIGURE)
def erase_person(request: Request, customer: str, body: ErasureRequest) -> Erasure:
    """Leave a person out of future runs, and delete the archived files and rejects that hold them."""
    return asking.erase_person(request.actor, customer_at(customer), body.identifiers, body.reference)


@router.get(CUSTOMER + "/erasures", response=list[ErasedPerson])
@needs(Right.CONFIGURE)
@paged
def list_erasures(request: Request, customer: str) -> QuerySet[Erasure]:
    return Erasure.objects.filter(customer=customer_at(customer))


@router.get("/erasures/{erasure}", response=ErasedPerson)
@needs(Right.CONFIGURE)
def get_erasure(request: Request, erasure: int) -> Erasure:
    return get_object_or_404(Erasure, pk=erasure)


@router.delete("/erasures/{erasure}", response={204: None})
@needs(Right.CONFIGURE)
def withdraw_erasure(request: Request, erasure: int) -> None:
    """Put the person back in future runs."""
    asking.withdraw(request.actor, get_object_or_404(Erasure, pk=erasure))


@router.get("/erasures/{erasure}/runs", response=list[Found])
@needs(Right.CONFIGURE)
@paged
def list_erasure_runs(request: Request, erasure: int) -> QuerySet[Trace]:
    """The runs that held the person."""
    return get_object_or_404(Erasure, pk=erasure).traces.select_related("run__feed__connection")


@router.post("/erasures/{erasure}/re-export", response={202: Queued})
@needs(Right.CONFIGURE)
def re_export_erasure(request: Request, erasure: int) -> Queued:
    """Correct the deliveries that still hold the person."""
    return Queued(queued=re_export_all(request.actor, asking.uncorrected(get_object_or_404(Erasure, pk=erasure))))


@router.get("/erasures/{erasure}/forget-events/{connection}", openapi_extra=gives("application/x-ndjson"))
@needs(Right.CONFIGURE)
def get_forget_events(request: Request, erasure: int, connection: str) -> HttpResponse:
    """For a partner that takes requests to forget. Nothing is sent."""
    found = get_object_or_404(Erasure, pk=erasure)
    events = asking.forget_events(request.actor, found, connection_at(found.customer.slug, connection))
    return HttpResponse(events, "application/x-ndjson")


class Confirm(Schema):
    confirm: str = Field(description="The customer's name again.")


@router.post(CUSTOMER + "/erase", response=list[str])
@needs(Right.ADMINISTER)
def erase_customer(request: Request, customer: str, body: Confirm) -> list[str]:
    """Delete all that is held of a customer, for good. The reply lists what is left for a person to do."""
    return customers.erase_customer(request.actor, customer_at(customer), body.confirm)
