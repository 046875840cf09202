"""Step 3, continued: a source's first rows, its proposed types and day column, and what to send of it."""

import re
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from feeds.actions.actor import Actor, Right
from feeds.actions.onboarding import first_steps, sampling
from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.definition.drafting.meanings import meaning_of
from feeds.definition.drafting.suggestions import TIMES, column_for, schema_of_columns
from feeds.models import Connection, Source
from feeds.sources.base import Source as Declared
from feeds.views.guards import back, button, page
from feeds.views.onboarding.fields import NameField, SchemaField
from feeds.views.onboarding.sources import connection_of
from feeds.views.onboarding.steps import say_saved

TYPE_WORDS = {
    "text": "Text",
    "integer": "Whole number",
    "decimal": "Decimal",
    "decimal(10)": "Decimal, 10 places",
    "decimal(18)": "Decimal, 18 places",
    "boolean": "Yes or no",
    "date": "Date",
    "datetime": "Date and time",
}
AS_IT_IS, SENT_SCHEMA = "columns", "schema"
SHOWN_ROWS = 8


class SurveyForm(forms.Form):
    def __init__(self, survey: Json, source: Source, connection: Connection | None, *data: Any) -> None:
        super().__init__(*data)
        self._survey, self._source = survey, source
        for name, kind in survey["types"].items():
            choices = ({kind: kind} | TYPE_WORDS if kind not in TYPE_WORDS else TYPE_WORDS).items()
            widget = forms.Select({"class": "form-select-sm", "aria-label": f"Type of {name}"})
            self.fields[f"type:{name}"] = forms.ChoiceField(
                label=name, choices=list(choices), initial=kind, widget=widget
            )
        for at, question in enumerate(survey["questions"]):
            answers = [
                (str(number), words[0].upper() + words[1:]) for number, (_, words) in enumerate(question["choices"])
            ]
            values, proposed = [value for value, _ in question["choices"]], survey["settings"].get(question["setting"])
            # Only the way of laying out the table has a proposal. What a value means is never guessed.
            shown = values.index(proposed) if proposed and question["setting"] not in Declared.model_fields else None
            self.fields[f"answer:{at}"] = forms.ChoiceField(
                label=question["message"], choices=answers, initial=shown, widget=forms.RadioSelect
            )
        if connection:
            self._add_feed_fields(connection)

    def _add_feed_fields(self, connection: Connection) -> None:
        types, profile = self._survey["types"], connection.profile
        self.offers = first_steps.offers(connection, types)
        if profile.takes_own_types:
            self.offers += [
                first_steps.Offer(
                    AS_IT_IS, "The rows as they are", "One record for each row, with a field for each column.", False
                ),
                first_steps.Offer(
                    SENT_SCHEMA, "A schema that the partner sent", "Choose its JSON Schema file below.", False
                ),
            ]
            self.fields["record_type"] = NameField(
                initial=self._source.name, help_text="A name for these records, which the files' names can use."
            )
            self.fields["schema"] = SchemaField(label="The partner's schema", required=False)
        self.fields["offer"] = forms.ChoiceField(choices=[(offer.key, offer.title) for offer in self.offers])
        columns = [(name, name) for name in types]
        for offer in self.offers:
            for name, is_needed in offer.asks.items():
                self.fields[f"column:{name}"] = forms.ChoiceField(
                    label=re.sub(r"(?i)\b(sku|url)\b", lambda word: word[0].upper(), name.capitalize()),
                    choices=[("", "Choose a column" if is_needed else "None"), *columns],
                    required=False,
                    initial=column_for(meaning, types) if (meaning := meaning_of(name)) else None,
                )
        if "day" in profile.windows:
            names = sorted(types, key=lambda name: types[name] not in TIMES)
            self.fields["day_column"] = forms.ChoiceField(
                choices=[("", "None: send all rows each time"), *((name, name) for name in names)],
                required=False,
                initial=self._survey["day_column"],
                help_text="Each day's delivery holds the rows of that day.",
            )

    def named(self, prefix: str) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith(prefix)]

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("offer") == SENT_SCHEMA and not given.get("schema") and "schema" not in self.errors:
            self.add_error("schema", "Choose the file.")

    @property
    def types(self) -> dict[str, str]:
        return {name: self.cleaned_data[f"type:{name}"] for name in self._survey["types"]}

    @property
    def chosen_columns(self) -> dict[str, str]:
        given = self.cleaned_data.items()
        return {name.removeprefix("column:"): column for name, column in given if name.startswith("column:") and column}

    @property
    def answers(self) -> Json:
        return {
            question["setting"]: question["choices"][int(self.cleaned_data[f"answer:{at}"])][0]
            for at, question in enumerate(self._survey["questions"])
        }

    @property
    def other_layout(self) -> Json:
        """Answers, such as another sheet, which give other columns than those that were shown."""
        layout = {key: value for key, value in self.answers.items() if value and key not in Declared.model_fields}
        return {key: value for key, value in layout.items() if value != self._survey["settings"].get(key)}

    @property
    def changes(self) -> Json:
        """To the source's settings. Text needs no mention, unless it overrules something."""
        proposed = self._survey["types"]
        stated = {name: kind for name, kind in self.types.items() if (kind, proposed[name]) != ("text", "text")}
        columns = first_steps.with_types(self._source.declared.get("columns", {}), stated)
        return {**self._survey["settings"], **self.answers, "columns": columns}


@page(Right.CONFIGURE)
def source_survey(request: HttpRequest, actor: Actor, source: Source) -> HttpResponse:
    """Loaded after the page around it, because it reads the whole source."""
    connection = connection_of(request, source.customer)
    context: dict[str, object] = {"source": source, "connection": connection}
    try:
        survey = sampling.survey_of(actor, source)
    except Refused as error:
        return render(request, "onboarding/survey.html", context | {"error": error})
    form = SurveyForm(survey, source, connection)
    context |= {"survey": survey, "rows": survey["first_rows"][:SHOWN_ROWS], "form": form}
    context |= {"types": form.named("type:"), "questions": form.named("answer:"), "asked": form.named("column:")}
    return render(request, "onboarding/survey.html", context)


@button(Right.CONFIGURE)
def confirm_source(request: HttpRequest, actor: Actor, source: Source) -> HttpResponse:
    connection = connection_of(request, source.customer)
    form = SurveyForm(sampling.survey_of(actor, source), source, connection, request.POST, request.FILES)
    if not form.is_valid():
        raise Refused("\n".join(f"{field.label}: {field.errors[0]}" for field in form if field.errors))
    if form.other_layout:
        first_steps.change_source(actor, source, form.other_layout)
        return back(request, "That gives other columns. Check their types.")
    source, given = first_steps.change_source(actor, source, form.changes), form.cleaned_data
    if not connection:
        say_saved(request, source.customer)
        return back(request)
    schema = {AS_IT_IS: schema_of_columns(form.types), SENT_SCHEMA: given.get("schema")}.get(given["offer"])
    offer = given["offer"] if schema is None else first_steps.TYPE + given["record_type"]
    draft = first_steps.start_feed(
        actor, connection, source, offer, given.get("day_column"), schema, form.chosen_columns
    )
    return redirect("draft", draft.pk)


urlpatterns = [
    path("sources/<int:source>/survey/", source_survey, name="source_survey"),
    path("sources/<int:source>/confirm/", confirm_source, name="confirm_source"),
]
