"""Step 3, continued: a source's first rows, its proposed types and day column, and what to send of it."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django_htmx.http import HttpResponseClientRedirect

from feeds.actions.actor import Actor, Right
from feeds.actions.onboarding import first_steps, offering, sampling
from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.definition.drafting.suggestions import schema_of_columns
from feeds.models import Connection, Source
from feeds.views.forms import show_error
from feeds.views.guards import back, button, page
from feeds.views.onboarding.sources import connection_of
from feeds.views.onboarding.steps import say_saved
from feeds.views.onboarding.survey_form import AS_IT_IS, SENT_SCHEMA, SurveyForm

SHOWN_ROWS = 8


@page(Right.CONFIGURE)
def source_survey(request: HttpRequest, actor: Actor, source: Source) -> HttpResponse:
    """Loaded after the page around it, because it reads the whole source."""
    connection = connection_of(request, source.customer)
    try:
        survey = sampling.survey_of(actor, source)
    except Refused as error:
        return render(request, "onboarding/survey.html", {"source": source, "error": error})
    return _show(request, source, connection, survey, SurveyForm(survey, source, connection))


def _show(
    request: HttpRequest, source: Source, connection: Connection | None, survey: Json, form: SurveyForm
) -> HttpResponse:
    context = {"source": source, "connection": connection, "survey": survey, "form": form}
    fields = {"types": form.named("type:"), "questions": form.named("answer:"), "asked": form.named("column:")}
    return render(request, "onboarding/survey.html", context | fields | {"rows": survey["first_rows"][:SHOWN_ROWS]})


@button(Right.CONFIGURE)
def confirm_source(request: HttpRequest, actor: Actor, source: Source) -> HttpResponse:
    """A form with a fault is drawn again as it was filled in."""
    connection, survey = connection_of(request, source.customer), sampling.survey_of(actor, source)
    form = SurveyForm(survey, source, connection, request.POST, request.FILES)
    if form.is_valid():
        try:
            return _confirm(request, actor, source, connection, form)
        except Refused as error:
            show_error(form, error)
    return _show(request, source, connection, survey, form)


def _confirm(
    request: HttpRequest, actor: Actor, source: Source, connection: Connection | None, form: SurveyForm
) -> HttpResponse:
    if form.other_layout:
        first_steps.change_source(actor, source, form.other_layout)
        return back(request, "That gives other columns. Check their types.")
    source, given = first_steps.change_source(actor, source, form.changes), form.cleaned_data
    if not connection:
        say_saved(request, source.customer)
        return back(request)
    schema = {AS_IT_IS: schema_of_columns(form.types), SENT_SCHEMA: given.get("schema")}.get(given["offer"])
    offer = given["offer"] if schema is None else offering.TYPE + given["record_type"]
    draft = offering.start_feed(
        actor, connection, source, offer, given.get("day_column"), schema, form.chosen_columns, form.shop
    )
    address = reverse("draft", args=[draft.pk])
    return HttpResponseClientRedirect(address) if "HX-Request" in request.headers else redirect(address)


urlpatterns = [
    path("sources/<int:source>/survey/", source_survey, name="source_survey"),
    path("sources/<int:source>/confirm/", confirm_source, name="confirm_source"),
]
