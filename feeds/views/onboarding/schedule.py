"""A feed's window, schedule, names and policies. Those of a draft take effect when its mapping is saved."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from feeds.actions.actor import Actor, Right
from feeds.actions.onboarding import feed_settings
from feeds.actions.onboarding.progress import Step
from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.definition.settings import FeedSettings, Serving
from feeds.models import Connection, Draft, Feed
from feeds.views.forms import SettingsForm, show_error
from feeds.views.guards import page
from feeds.views.onboarding.steps import frame, say_saved
from feeds.views.words import POLICIES, WINDOWS

# A setting that is not listed comes under the last heading.
GROUPS = {
    "When it runs": ("window", "run_at", "due_at", "every", "overlap", "delay_days", "weekdays", "answer_days_back"),
    "Files": ("naming", "part_size"),
    "When something is off": (),
}
# The form is about all but the documents, and an unfinished one must not stand in its way.
STAND_IN = {"documents": [{"type": "any", "source": "any", "fields": {"any": "any"}}]}


@page(Right.CONFIGURE)
def edit_schedule(request: HttpRequest, actor: Actor, feed: Feed) -> HttpResponse:
    def save(settings: Json) -> HttpResponse:
        if draft := feed_settings.change_feed(actor, feed, settings):
            return redirect("draft", draft.pk)
        say_saved(request, feed.customer)
        return (
            redirect("feed", feed.pk)
            if feed.connection.has_gone_live
            else redirect("onboard_resume", feed.connection_id)
        )

    return _settings_page(request, feed.connection, feed.name, feed.declared, save)


@page(Right.CONFIGURE)
def draft_schedule(request: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    def save(settings: Json) -> HttpResponse:
        feed_settings.change_draft(actor, draft, settings)
        return redirect("draft", draft.pk)

    return _settings_page(request, draft.connection, draft.name, draft.sketch.declared(), save)


def _settings_page(
    request: HttpRequest, connection: Connection, name: str, declared: Json, save: Callable[[Json], HttpResponse]
) -> HttpResponse:
    settings = connection.settings
    shown = [key for key in FeedSettings.model_fields if settings.route.is_pulled or key not in Serving.model_fields]
    current = FeedSettings.parse(declared | STAND_IN)
    form: Any = SettingsForm(FeedSettings, request.POST or None, current=current, only=shown)
    form.fields["window"].choices = [(window, WINDOWS[window]) for window in settings.profile.windows]
    form.fields["window"].help_text = ""
    form.fields["naming"].widget.attrs |= {
        "placeholder": settings.naming or settings.profile.naming,
        "class": "font-monospace",
    }
    form.fields["part_size"].widget.attrs["placeholder"] = settings.profile.part_size or ""
    for key in ("weekdays", "on_empty", "on_change", "on_odd_volume"):
        form.fields[key].choices = [(one, POLICIES.get(one, one.capitalize())) for one, _ in form.fields[key].choices]
    if form.is_valid():
        try:
            return save({key: value for key, value in form.settings.declared().items() if key != "documents"})
        except Refused as error:
            show_error(form, error)
    others = [key for key in form.fields if not any(key in keys for keys in GROUPS.values())]
    groups = {title: [form[key] for key in keys or others if key in form.fields] for title, keys in GROUPS.items()}
    context = {"form": form, "groups": groups, "name": name, "record_type": declared["documents"][0]["type"]}
    return render(request, "onboarding/schedule.html", frame(connection, Step.MAPPING) | context)


urlpatterns = [
    path("feeds/<int:feed>/schedule/", edit_schedule, name="edit_schedule"),
    path("drafts/<int:draft>/schedule/", draft_schedule, name="draft_schedule"),
]
