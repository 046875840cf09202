"""On-time rates, and what to do about days that have changed."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize
from django.urls import path, reverse
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.deliveries.backfill import re_export_all
from feeds.actions.scheduling import deadlines, late_data
from feeds.models import Customer, Delivery, Feed
from feeds.partners import PARTNERS
from feeds.views.guards import back, button, page
from feeds.views.lists import page_of

GROUPINGS: tuple[deadlines.Grouping, ...] = ("partner", "customer", "feed")
ROWS_A_PAGE = 50


@page(Right.CONFIGURE)
def on_time(request: HttpRequest, actor: Actor) -> HttpResponse:
    by = next((one for one in GROUPINGS if one == request.GET.get("by")), GROUPINGS[0])
    rates = deadlines.on_time_rates(Feed.current(), by, timezone.now())
    worst_first = sorted(rates, key=lambda key: (rates[key].on_time / rates[key].due, key))
    shown = page_of(request, worst_first, ROWS_A_PAGE)
    names = _names(by, list(shown))
    context = {
        "by": by,
        "groupings": GROUPINGS,
        "page": shown,
        "rows": [(*names[key], rates[key]) for key in shown],
        "total": sum(rates.values(), deadlines.Rate()),
    }
    return render(request, "watching/on_time.html", context)


def _names(by: deadlines.Grouping, keys: list[Any]) -> dict[Any, tuple[str, str]]:
    """Each key's name and link."""
    if by == "partner":
        return {key: (PARTNERS[key].title, reverse("home", query={"partner": key})) for key in keys}
    if by == "customer":
        return {one.pk: (one.name, reverse(by, args=[one.pk])) for one in Customer.objects.filter(pk__in=keys)}
    return {
        one.pk: (f"{one.customer.name} · {one.connection.name} / {one.name}", reverse(by, args=[one.pk]))
        for one in Feed.objects.filter(pk__in=keys).select_related("customer", "connection")
    }


@button(Right.EXPORT)
def correct_feed(request: HttpRequest, actor: Actor, feed: Feed) -> HttpResponse:
    count = re_export_all(actor, late_data.changed_days().filter(feed=feed))
    return back(request, f"{count} day{pluralize(count, ' is,s are')} being corrected.")


@button(Right.EXPORT)
def leave_unchanged(request: HttpRequest, actor: Actor, delivery: Delivery) -> HttpResponse:
    late_data.leave_as_delivered(actor, delivery)
    return back(request, "It stays as it was delivered. You will hear if it changes again.")


urlpatterns = [
    path("on-time/", on_time, name="on_time"),
    path("feeds/<int:feed>/correct/", correct_feed, name="correct_feed"),
    path("deliveries/<int:delivery>/leave/", leave_unchanged, name="leave_unchanged"),
]
