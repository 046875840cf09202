"""A feed's page: its calendar, charts, runs and versions."""

import calendar
from collections import defaultdict
from contextlib import suppress
from datetime import date, timedelta

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path, reverse
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import differences
from feeds.actions.deliveries import runs
from feeds.actions.deliveries.backfill import backfill, re_export_all
from feeds.actions.scheduling import deadlines
from feeds.base.errors import Refused
from feeds.models import Backfill, DeliveryStatus, Feed, Run, Version
from feeds.views.charts import records_chart, timing_chart
from feeds.views.forms import show_error
from feeds.views.grid import build_grid, days_until
from feeds.views.guards import back, button, page
from feeds.views.lists import page_of

CHART_DAYS, RUNS_A_PAGE = 35, 12


@page(Right.SEE_STATUS)
def feed_page(request: HttpRequest, actor: Actor, feed: Feed) -> HttpResponse:
    newest = feed.customer.today() - timedelta(days=feed.window == "day")
    month = _month(request.GET.get("month", ""), newest)
    weeks = calendar.Calendar().monthdatescalendar(month.year, month.month)
    grid = build_grid(actor, [feed], [day for week in weeks for day in week])
    recent = build_grid(actor, [feed], days_until(newest, CHART_DAYS))
    context = {
        "feed": feed,
        "customer": feed.customer,
        "settings": feed.settings,
        "month": month,
        "earlier": month - timedelta(days=1),
        "later": month + timedelta(days=31) if month < newest.replace(day=1) else None,
        "weeks": [[grid.rows[0].cells[day] for day in week] for week in weeks],
        "grid": grid,
        "records": records_chart(recent.rows[0]),
        "timing": timing_chart(feed, recent.days),
        "rate": deadlines.on_time_rates(Feed.objects.filter(pk=feed.pk), "feed", timezone.now())[feed.pk],
        "latest": recent.rows[0].latest,
        "page": page_of(request, feed.runs.select_related("version").order_by("-pk"), RUNS_A_PAGE),
        "versions": feed.versions.defer("declared")[:8],
        "caveats": _caveats(feed),
    }
    return render(request, "feeds/feed.html", context)


def _month(text: str, default: date) -> date:
    with suppress(ValueError):
        return min(max(date.fromisoformat(f"{text}-01"), runs.EARLIEST_DAY), default.replace(day=1))
    return default.replace(day=1)


def _caveats(feed: Feed) -> set[str]:
    types = feed.connection.profile.record_types
    ours = [types[one.type] for one in feed.settings.documents if one.own_schema is None and one.type in types]
    return {record_type.caveat for record_type in ours if record_type.caveat}


@page(Right.CONFIGURE)
def version_page(request: HttpRequest, actor: Actor, version: Version) -> HttpResponse:
    before = version.feed.versions.filter(number__lt=version.number).first()
    changes = list(differences(before.declared if before else {}, version.declared))
    context = {"version": version, "before": before, "changes": changes, "feed": version.feed}
    return render(request, "feeds/version.html", context)


@button(Right.CONFIGURE)
def dry_run(request: HttpRequest, actor: Actor, feed: Feed) -> HttpResponse:
    return redirect("run", runs.dry_run(actor, feed, runs.day_with_records(feed)).pk)


@button(Right.EXPORT)
def export_now(request: HttpRequest, actor: Actor, feed: Feed) -> HttpResponse:
    if feed.window == "day":
        return redirect("new_backfill", feed.pk)
    return redirect("run", runs.export(actor, feed).pk)


@button(Right.EXPORT)
def re_export_feed(request: HttpRequest, actor: Actor, feed: Feed) -> HttpResponse:
    count = re_export_all(actor, feed.deliveries.filter(status=DeliveryStatus.FAILED))
    return back(request, f"{count} failed day{pluralize(count, ' is,s are')} being exported again.")


class BackfillForm(forms.Form):
    first = forms.DateField(label="First day", widget=forms.DateInput({"type": "date", "class": "w-auto"}, "%Y-%m-%d"))
    last = forms.DateField(label="Last day", widget=forms.DateInput({"type": "date", "class": "w-auto"}, "%Y-%m-%d"))
    which = forms.TypedChoiceField(
        label="Export",
        choices=Backfill.Which.choices,
        coerce=Backfill.Which,
        initial="missing",
        widget=forms.RadioSelect,
    )


@page(Right.EXPORT)
def new_backfill(request: HttpRequest, actor: Actor, feed: Feed) -> HttpResponse:
    yesterday = feed.customer.today() - timedelta(days=1)
    form = BackfillForm(request.POST or None, initial={"first": yesterday - timedelta(days=6), "last": yesterday})
    if form.is_valid():
        try:
            return redirect("backfill", backfill(actor, feed, **form.cleaned_data).pk)
        except Refused as error:
            show_error(form, error)
    context = {
        "title": f"Backfill {feed.name}",
        "lede": "These days wait behind the deliveries that are due. Days with no rows are skipped.",
        "form": form,
        "submit": "Start the backfill",
        "cancel": reverse("feed", args=[feed.pk]),
    }
    return render(request, "form_page.html", context)


@page(Right.EXPORT)
def backfill_page(request: HttpRequest, actor: Actor, backfill: Backfill) -> HttpResponse:
    by_status: dict[str, list[Run]] = defaultdict(list)
    for run in backfill.runs.order_by("date").only("date", "status", "records", "backfill"):
        by_status[run.status].append(run)
    is_busy = any(listed[0].is_unfinished for listed in by_status.values())
    context = {"backfill": backfill, "feed": backfill.feed, "groups": by_status.items(), "is_busy": is_busy}
    return render(request, "feeds/backfill.html", context)


urlpatterns = [
    path("feeds/<int:feed>/", feed_page, name="feed"),
    path("feeds/<int:feed>/dry-run/", dry_run, name="feed_dry_run"),
    path("feeds/<int:feed>/export/", export_now, name="export_now"),
    path("feeds/<int:feed>/re-export-failed/", re_export_feed, name="re_export_feed"),
    path("feeds/<int:feed>/backfill/", new_backfill, name="new_backfill"),
    path("backfills/<int:backfill>/", backfill_page, name="backfill"),
    path("versions/<int:version>/", version_page, name="version"),
]
