"""Steps 5 and 6: the dry run and the test run, then the checklist and going live."""

from datetime import timedelta

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from feeds.actions.actor import Actor, Right
from feeds.actions.configuring import stages
from feeds.actions.deliveries import runs
from feeds.actions.onboarding import trying
from feeds.actions.onboarding.progress import Step
from feeds.base.errors import Refused
from feeds.models import Connection, Feed
from feeds.views.guards import back, button, page
from feeds.views.onboarding.steps import frame


class DayForm(forms.Form):
    day = forms.DateField(required=False)


@page(Right.CONFIGURE)
def try_feeds(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    feeds = connection.current_feeds().select_related("latest", "version", "customer")
    context = {
        "tryings": [trying.trying_of(feed) for feed in feeds],
        "yesterday": connection.customer.today() - timedelta(days=1),
    }
    return render(request, "onboarding/try.html", frame(connection, Step.TEST) | context)


@button(Right.CONFIGURE)
def try_feed(request: HttpRequest, actor: Actor, feed: Feed) -> HttpResponse:
    form = DayForm(request.POST)
    if not form.is_valid():
        raise Refused("Give the day as a date, such as 2024-06-13.")
    (trying.test_run if "test" in request.POST else runs.dry_run)(actor, feed, form.cleaned_data["day"])
    return redirect("try_feeds", feed.connection_id)


@page(Right.CONFIGURE)
def go_live(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    if connection.has_gone_live:
        return redirect("connection", connection.pk)
    checklist = stages.checklist(connection)
    context = {
        "checklist": checklist,
        "is_ready": all(item.is_met for item in checklist),
        "questions": stages.questions(connection),
        "feeds": connection.current_feeds(),
    }
    return render(request, "onboarding/go_live.html", frame(connection, Step.GO_LIVE) | context)


@button(Right.CONFIGURE)
def record_confirmation(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    stages.record_confirmation(actor, connection, request.POST.get("confirmed_by", ""))
    return back(request)


@button(Right.CONFIGURE)
def put_live(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    stages.go_live(actor, connection)
    messages.success(request, f"{connection.customer.name} is live with {connection.profile.title}.")
    return redirect("connection", connection.pk)


urlpatterns = [
    path("connections/<int:connection>/try/", try_feeds, name="try_feeds"),
    path("feeds/<int:feed>/try/", try_feed, name="try_feed"),
    path("connections/<int:connection>/go-live/", go_live, name="go_live"),
    path("connections/<int:connection>/confirm/", record_confirmation, name="record_confirmation"),
    path("connections/<int:connection>/put-live/", put_live, name="put_live"),
]
