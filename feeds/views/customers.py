"""The list of customers, and one customer's page, which is their own people's first page."""

from datetime import timedelta
from itertools import groupby
from zoneinfo import available_timezones

from django import forms
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.configuring import configure
from feeds.actions.scheduling import deadlines
from feeds.base.errors import Refused
from feeds.definition.settings import CustomerSettings
from feeds.models import Connection, Customer, Feed, Source
from feeds.views.attention import Attention
from feeds.views.forms import show_error
from feeds.views.grid import build_grid, days_until
from feeds.views.guards import page
from feeds.views.lists import page_of, search_of

DAYS, CUSTOMERS_A_PAGE, FEEDS_A_PAGE, CONCERNS = 14, 50, 40, 10


@page(Right.CONFIGURE)
def customers(request: HttpRequest, actor: Actor) -> HttpResponse:
    search = search_of(request)
    found = Customer.objects.filter(Q(name__icontains=search) | Q(slug__icontains=search))
    shown = page_of(request, found, CUSTOMERS_A_PAGE)
    feeds = Feed.current().filter(customer__in=list(shown))
    counts = dict(feeds.order_by().values_list("customer").annotate(Count("pk")))
    rates = deadlines.on_time_rates(feeds, "customer", timezone.now())
    rows = [(one, counts.get(one.pk, 0), rates[one.pk]) for one in shown]
    return render(request, "customers/list.html", {"page": shown, "rows": rows, "search": search})


@page(Right.SEE_STATUS)
def customer_page(request: HttpRequest, actor: Actor, customer: Customer) -> HttpResponse:
    feeds = Feed.current().filter(customer=customer)
    listed = feeds.select_related("customer", "connection").order_by("connection__name", "name")
    shown = page_of(request, listed, FEEDS_A_PAGE)
    has_moments = any(feed.window != "day" for feed in shown)
    grid = build_grid(actor, list(shown), days_until(customer.today() - timedelta(days=not has_moments), DAYS))
    attention = Attention(feeds)
    connections = Connection.objects.filter(customer=customer)
    context = {
        "customer": customer,
        "page": shown,
        "grid": grid,
        "sections": [(key, list(rows)) for key, rows in groupby(grid.rows, lambda row: row.feed.connection)],
        "concerns": attention.concerns(CONCERNS),
        "counts": attention.counts(),
        "is_live": any(feed.live_since for feed in shown),
        "rate": deadlines.on_time_rates(feeds, "customer", timezone.now())[customer.pk],
        "other_connections": connections.exclude(pk__in=feeds.values("connection")),
        "sources": Source.objects.filter(customer=customer),
    }
    return render(request, "customers/customer.html", context)


class CustomerForm(forms.Form):
    name = forms.CharField(max_length=200)
    timezone = forms.ChoiceField(
        label="Time zone",
        choices=lambda: [(zone, zone) for zone in sorted(available_timezones())],
        help_text="A change moves the edges of every day, so each feed gets a new version.",
    )


@page(Right.CONFIGURE)
def edit_customer(request: HttpRequest, actor: Actor, customer: Customer) -> HttpResponse:
    form = CustomerForm(request.POST or None, initial={"name": customer.name, "timezone": customer.timezone})
    if form.is_valid():
        try:
            configure.save_customer(actor, CustomerSettings.parse({"customer": customer.slug, **form.cleaned_data}))
            return redirect("customer", customer.pk)
        except Refused as error:
            show_error(form, error)
    context = {"title": f"Edit {customer.name}", "form": form, "cancel": reverse("customer", args=[customer.pk])}
    return render(request, "form_page.html", context)


urlpatterns = [
    path("customers/", customers, name="customers"),
    path("customers/<int:customer>/", customer_page, name="customer"),
    path("customers/<int:customer>/edit/", edit_customer, name="edit_customer"),
]
