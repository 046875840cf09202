"""Asking for runs, and steering them."""

import datetime as dt

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status

from feeds.actions.actor import Right
from feeds.actions.deliveries import backfill as backfilling
from feeds.actions.deliveries import runs
from feeds.api import shapes
from feeds.api.guards import FEED, Request, feed_at, given, needs, paged
from feeds.models import Backfill, Run, RunStatus

router = Router(tags=["Runs"])
QUEUED = {202: shapes.Run}


class Day(Schema, extra="forbid"):
    date: dt.date | None = Field(None, description="Only for `day` feeds. By default, yesterday.")


class Export(Day):
    only_once: bool = Field(False, description="If the day has been delivered, answer 200 with that run.")
    release: bool = Field(False, description="Send it even if it is empty or has shrunk. For staff.")


@router.post(FEED + "/export", response={200: shapes.Run} | QUEUED)
@needs(Right.EXPORT)
def export(request: Request, customer: str, connection: str, feed: str, body: Export) -> Status[Run]:
    """This day's data is ready: run now. A day that has been delivered is corrected. Asking twice makes one run."""
    found = feed_at(customer, connection, feed)
    run = runs.export(request.actor, found, body.date, release=body.release, only_once=body.only_once)
    return Status(202 if run.is_unfinished else 200, run)


@router.post(FEED + "/dry-run", response=QUEUED)
@needs(Right.CONFIGURE)
def dry_run(request: Request, customer: str, connection: str, feed: str, body: Day) -> Run:
    """Generate and validate with the latest version. Nothing leaves."""
    return runs.dry_run(request.actor, feed_at(customer, connection, feed), body.date)


class Range(Schema, extra="forbid"):
    first: dt.date
    last: dt.date
    which: Backfill.Which = Backfill.Which.MISSING


@router.post(FEED + "/backfills", response={202: shapes.Backfill})
@needs(Right.EXPORT)
def backfill(request: Request, customer: str, connection: str, feed: str, body: Range) -> Backfill:
    return backfilling.backfill(request.actor, feed_at(customer, connection, feed), body.first, body.last, body.which)


@router.get("/backfills/{backfill}", response=shapes.Backfill)
@needs(Right.EXPORT)
def get_backfill(request: Request, backfill: int) -> Backfill:
    return get_object_or_404(Backfill, pk=backfill)


@router.get("/runs", response=list[shapes.Run])
@needs(Right.SEE_DATA)
@paged
def list_runs(
    request: Request,
    customer: str | None = None,
    connection: str | None = None,
    feed: str | None = None,
    date: dt.date | None = None,
    status: RunStatus | None = None,
) -> QuerySet[Run]:
    which = given(customer__slug=customer, feed__connection__name=connection, feed__name=feed, date=date, status=status)
    listed = Run.objects.filter(**which).select_related("feed__customer", "feed__connection", "version")
    return listed.defer("version__declared", "feed__declared", "feed__connection__declared")


@router.get("/runs/{run}", response=shapes.RunInFull)
@needs(Right.SEE_DATA)
def get_run(request: Request, run: int) -> Run:
    """With its row accounting, findings, files and timeline."""
    return get_object_or_404(Run.objects.prefetch_related("results__files"), pk=run)


@router.post("/runs/{run}/retry", response=QUEUED)
@needs(Right.EXPORT)
def retry(request: Request, run: int) -> Run:
    """Try again now. Files that the run has archived are sent as they are."""
    runs.retry(request.actor, found := get_object_or_404(Run, pk=run))
    return found


@router.post("/runs/{run}/release", response=QUEUED)
@needs(Right.CONFIGURE)
def release(request: Request, run: int) -> Run:
    """Send a run that was held."""
    runs.release(request.actor, found := get_object_or_404(Run, pk=run))
    return found


@router.post("/runs/{run}/cancel", response=shapes.Run)
@needs(Right.EXPORT)
def cancel(request: Request, run: int) -> Run:
    runs.cancel(request.actor, found := get_object_or_404(Run, pk=run))
    return found
