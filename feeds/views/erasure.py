"""Erasing a person, and erasing a customer."""

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils.http import content_disposition_header

from feeds.actions.actor import Actor, Right
from feeds.actions.deliveries.backfill import re_export_all
from feeds.actions.erasure import asking
from feeds.actions.upkeep import customers
from feeds.base.errors import FeedportError
from feeds.models import Connection, Customer, Erasure, Feed
from feeds.views.forms import ListField, show_error
from feeds.views.guards import back, button, page
from feeds.views.lists import page_of

A_PAGE = 25


class PersonForm(forms.Form):
    identifiers = ListField(
        label="Their ids and e-mail addresses",
        help_text="One on each line. Give all that you know: a feed that has only ids cannot find an address.",
        widget=forms.Textarea({"rows": 3, "autocomplete": "off", "spellcheck": "false"}),
    )
    reference = forms.CharField(
        required=False, max_length=100, help_text="Optional, such as a ticket's number. It must not name the person."
    )


@page(Right.CONFIGURE)
def erasures(request: HttpRequest, actor: Actor, customer: Customer) -> HttpResponse:
    form = PersonForm(request.POST or None)
    if form.is_valid():
        try:
            return redirect("erasure", asking.erase_person(actor, customer, **form.cleaned_data).pk)
        except FeedportError as error:
            show_error(form, error)
    listed = Erasure.objects.filter(customer=customer).annotate(sent=Count("traces", filter=Q(traces__was_sent=True)))
    context = {
        "customer": customer,
        "form": form,
        "coverage": list(asking.coverage(customer)),
        "page": page_of(request, listed.order_by("-pk"), A_PAGE),
    }
    return render(request, "erasure/list.html", context)


@page(Right.CONFIGURE)
def person_columns(request: HttpRequest, actor: Actor, feed: Feed) -> HttpResponse:
    form, done = forms.Form(request.POST or None), reverse("erasures", args=[feed.customer_id])
    for position, document in enumerate(feed.settings.documents):
        form.fields[f"document{position}"] = ListField(
            label=f"Columns of {document.source} that identify a person, for {document.type}",
            help_text="One on each line. Leave it empty to use those named like `customer_id`.",
            initial=document.person,
            required=False,
            widget=forms.Textarea({"rows": 2}),
        )
    if form.is_valid():
        try:
            asking.name_person_columns(actor, feed, list(form.cleaned_data.values()))
            return redirect(done)
        except FeedportError as error:
            show_error(form, error)
    lede = "This makes a new version. On a live connection it takes over once a dry run of it passes."
    context = {"title": f"People in {feed}", "lede": lede, "form": form, "cancel": done}
    return render(request, "form_page.html", context)


@page(Right.CONFIGURE)
def erasure_page(request: HttpRequest, actor: Actor, erasure: Erasure) -> HttpResponse:
    traces = erasure.traces.select_related("run__feed__connection", "run__delivery")
    context = {
        "erasure": erasure,
        "customer": erasure.customer,
        "page": page_of(request, traces, 2 * A_PAGE),
        "uncorrected": asking.uncorrected(erasure).count(),
        "forgetting": asking.connections_that_forget(erasure.customer),
    }
    return render(request, "erasure/erasure.html", context)


@button(Right.CONFIGURE)
def correct(request: HttpRequest, actor: Actor, erasure: Erasure) -> HttpResponse:
    deliveries = asking.uncorrected(erasure)
    asked = deliveries.count()
    queued = re_export_all(actor, deliveries)
    rest = " The others are retired, or a later export has overtaken them." if queued < asked else ""
    return back(request, f"Queued {queued} of {asked} for re-export.{rest}")


@button(Right.CONFIGURE)
def withdraw(request: HttpRequest, actor: Actor, erasure: Erasure) -> HttpResponse:
    asking.withdraw(actor, erasure)
    messages.success(request, "The person will be in future runs again.")
    return redirect("erasures", erasure.customer_id)


@button(Right.CONFIGURE)
def forget_events(request: HttpRequest, actor: Actor, erasure: Erasure, connection: Connection) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, f"forget-{erasure.pk}.json") or ""}
    return HttpResponse(asking.forget_events(actor, erasure, connection), "application/x-ndjson", headers=headers)


class ConfirmationForm(forms.Form):
    confirmation = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))


@page(Right.ADMINISTER)
def erase_customer(request: HttpRequest, actor: Actor, customer: Customer) -> HttpResponse:
    form = ConfirmationForm(request.POST or None)
    form.fields["confirmation"].label = f"Type {customer.slug} to confirm"
    if form.is_valid():
        try:
            for left in customers.erase_customer(actor, customer, form.cleaned_data["confirmation"]):
                messages.warning(request, left)
            messages.success(request, f"{customer.name} is erased.")
            return redirect("home")
        except FeedportError as error:
            show_error(form, error)
    return render(request, "erasure/customer.html", {"customer": customer, "form": form})


urlpatterns = [
    path("customers/<int:customer>/erasures/", erasures, name="erasures"),
    path("customers/<int:customer>/erase/", erase_customer, name="erase_customer"),
    path("feeds/<int:feed>/person-columns/", person_columns, name="person_columns"),
    path("erasures/<int:erasure>/", erasure_page, name="erasure"),
    path("erasures/<int:erasure>/re-export/", correct, name="correct_erasure"),
    path("erasures/<int:erasure>/withdraw/", withdraw, name="withdraw_erasure"),
    path("erasures/<int:erasure>/forget/<int:connection>/", forget_events, name="forget_events"),
]
