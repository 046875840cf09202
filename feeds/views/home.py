"""Staff's first page: what needs attention, then every feed by day."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.deliveries.backfill import re_export_all
from feeds.models import Feed
from feeds.partners import PARTNERS
from feeds.views.attention import Attention
from feeds.views.board import cards_of, current_connections
from feeds.views.grid import build_grid, days_until
from feeds.views.guards import back, button, page
from feeds.views.lists import page_of, with_every_word

DAYS, FEEDS_A_PAGE = 21, 30
CONCERNS, CONCERNS_WHEN_FILTERED = 6, 50


class FeedFilter(forms.Form):
    q = forms.CharField(
        required=False,
        widget=forms.SearchInput({"aria-label": "Search", "placeholder": "Search customers and feeds"}),
    )
    partner = forms.ChoiceField(
        required=False,
        choices=lambda: [("", "All partners"), *((name, PARTNERS[name].title) for name in PARTNERS)],
        widget=forms.Select({"aria-label": "Partner"}),
    )
    status = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Any status"),
            ("all", "Needs attention"),
            ("failed", "Failed"),
            ("held", "Held"),
            ("late", "Late"),
        ],
        widget=forms.Select({"aria-label": "Status"}),
    )
    until = forms.DateField(required=False, widget=forms.HiddenInput)

    def __init__(self, query: QueryDict) -> None:
        super().__init__(query)
        self.is_valid()  # a filter that makes no sense is left out

    def chosen(self, name: str) -> Any:
        return self.cleaned_data.get(name) or ""

    def feeds(self) -> QuerySet[Feed]:
        places = ("name", "connection__name", "connection__partner", "customer__name", "customer__slug")
        feeds = with_every_word(Feed.current(), self.chosen("q"), *places)
        return feeds.filter(connection__partner=self.chosen("partner")) if self.chosen("partner") else feeds


@page(Right.SEE_STATUS)
def home(request: HttpRequest, actor: Actor) -> HttpResponse:
    if not actor.is_staff:
        return redirect("customer", actor.customer_id)
    chosen = FeedFilter(request.GET)
    feeds, status = chosen.feeds(), chosen.chosen("status")
    attention = Attention(feeds)
    listed = feeds.filter(attention.feeds_with(status)) if status else feeds
    listed = listed.select_related("customer", "connection").order_by(
        "customer__name", "connection__name", "name", "pk"
    )
    shown = page_of(request, listed, FEEDS_A_PAGE)
    today = timezone.now().date()
    last = min(max(chosen.chosen("until") or today, date(1971, 1, 1)), today + timedelta(days=1))
    connections = current_connections(chosen.chosen("q"), chosen.chosen("partner"))
    context = {
        "filter": chosen,
        "is_filtered": any(chosen.chosen(name) for name in ("q", "partner", "status")),
        "counts": attention.counts(),
        "concerns": attention.concerns(CONCERNS_WHEN_FILTERED if status else CONCERNS, status),
        "onboarding": connections.filter(went_live_at=None).count(),
        "blocked": [] if status else [card for card in cards_of(connections, CONCERNS) if card.is_blocked],
        "page": shown,
        "grid": build_grid(actor, list(shown), days_until(last, DAYS)),
        "earlier": last - timedelta(days=DAYS),
        "later": last + timedelta(days=DAYS) if last < today else None,
    }
    return render(request, "home/home.html", context)


@button(Right.CONFIGURE)
def re_export_failed(request: HttpRequest, actor: Actor) -> HttpResponse:
    failed = Attention(FeedFilter(request.GET).feeds()).failed()
    count = re_export_all(actor, failed.select_related("feed__connection", "feed__customer"))
    return back(request, f"{count} failed deliver{pluralize(count, 'y is,ies are')} being exported again.")


urlpatterns = [
    path("", home, name="home"),
    path("re-export-failed/", re_export_failed, name="re_export_failed"),
]
