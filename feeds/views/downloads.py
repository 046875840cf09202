"""Files, rejects and history, to look at or take away."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import Any

from django.db.models import F
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils.http import content_disposition_header

from feeds.actions.actor import Actor, Right
from feeds.actions.deliveries import archived
from feeds.base.errors import Failure
from feeds.models import Customer, Delivery, Feed, File, Result
from feeds.views.attention import shown_status
from feeds.views.guards import page
from feeds.views.looks import LOOKS

PREVIEW_RECORDS, PREVIEW_CHARACTERS = 20, 5000
PROBLEM_COLUMNS = ("field", "cause", "file", "row", "column", "value")


@contextmanager
def _or_404() -> Iterator[None]:
    """For what is no longer in the archive."""
    try:
        yield
    except Failure as error:
        raise Http404 from error


@page(Right.SEE_DATA)
def preview_file(request: HttpRequest, actor: Actor, file: File) -> HttpResponse:
    with _or_404(), closing(archived.archived_lines(file.archive_path)) as lines:
        records = [line.decode().strip()[:PREVIEW_CHARACTERS] for line in islice(lines, PREVIEW_RECORDS)]
    return render(request, "runs/file.html", {"file": file, "run": file.result.run, "records": records})


@page(Right.SEE_DATA)
def download_file(request: HttpRequest, actor: Actor, file: File) -> FileResponse:
    with _or_404():
        stored = archived.download_file(actor, file)
    kind = "application/gzip" if file.name.endswith(".gz") else "application/x-ndjson"
    return FileResponse(stored, as_attachment=True, filename=file.name.rpartition("/")[2], content_type=kind)


@page(Right.SEE_DATA)
def download_rejects(request: HttpRequest, actor: Actor, result: Result) -> StreamingHttpResponse:
    with _or_404():
        stored = archived.download_rejects(actor, result)
    rows = (
        [reject["key"], *(problem[name] for name in PROBLEM_COLUMNS), reject["record"]]
        for reject in archived.read_rejects(stored)
        for problem in reject["problems"]
    )
    return csv_response(f"rejects-{result.type}-{result.run.date}.csv", ["id", *PROBLEM_COLUMNS, "record"], rows)


@page(Right.SEE_STATUS)
def download_history(request: HttpRequest, actor: Actor, customer: Customer) -> StreamingHttpResponse:
    feeds = Feed.objects.filter(customer=customer).values_list("pk", "connection__name", "name")
    names = {pk: (connection, name) for pk, connection, name in feeds}
    of_run = {name: F(f"delivered_run__{name}") for name in ("records", "rejected_records", "is_test")}
    deliveries = Delivery.objects.filter(customer=customer).annotate(**of_run)
    deliveries = deliveries.only("feed", "date", "status", "due_at", "delivered_at", "settled_at")
    zone = customer.zone

    def row_of(one: Any) -> list[object]:
        times = [time and time.astimezone(zone).isoformat(" ", "seconds") for time in (one.due_at, one.delivered_at)]
        counts = [one.records, one.rejected_records, {True: "yes", False: "no"}.get(one.is_test)]
        return [one.date, *names[one.feed_id], LOOKS[shown_status(one)].label, *times, *counts]

    header = ["date", "connection", "feed", "status", "due", "delivered", "records", "rejected", "test"]
    rows = map(row_of, deliveries.order_by("-date", "feed_id", "-pk").iterator())
    return csv_response(f"deliveries-{customer.slug}.csv", header, rows)


def csv_response(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> StreamingHttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name) or ""}
    return StreamingHttpResponse(_csv_blocks(chain([header], rows)), "text/csv; charset=utf-8", headers=headers)


def _csv_blocks(rows: Iterator[Sequence[object]]) -> Iterator[str]:
    yield "\ufeff"  # or Excel takes UTF-8 for its own code page
    while block := list(islice(rows, 1000)):
        text = io.StringIO()
        csv.writer(text).writerows([map(_as_text, row) for row in block])
        yield text.getvalue()


def _as_text(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(cell, str) and (cell.lstrip().startswith(("=", "+", "-", "@")) or cell[:1] in ("\t", "\r"))
    return f"'{cell}" if is_formula else cell


urlpatterns = [
    path("files/<int:file>/", preview_file, name="preview_file"),
    path("files/<int:file>/download/", download_file, name="download_file"),
    path("rejects/<int:result>/", download_rejects, name="download_rejects"),
    path("customers/<int:customer>/history.csv", download_history, name="download_history"),
]
