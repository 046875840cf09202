"""The form under a source's first rows: types, open questions, and what the partner gets."""

import re
from typing import Any

from django import forms

from feeds.actions.onboarding import first_steps, offering
from feeds.base.settings import Json
from feeds.definition.drafting.meanings import meaning_of
from feeds.definition.drafting.sketch import TIMES
from feeds.definition.drafting.suggestions import column_for
from feeds.models import Connection, Source
from feeds.sources.base import Source as Declared
from feeds.sources.shop import DETAILS, Shop
from feeds.views.forms import SettingsForm
from feeds.views.onboarding.fields import NameField, SchemaField
from feeds.views.words import COLUMN_TYPES

AS_IT_IS, SENT_SCHEMA = "columns", "schema"


class SurveyForm(forms.Form):
    def __init__(self, survey: Json, source: Source, connection: Connection | None, *data: Any) -> None:
        super().__init__(*data)
        self._survey, self._source = survey, source
        self.offers: list[offering.Offer] = []
        self.shop_form: SettingsForm[Shop] | None = None
        for name, kind in survey["types"].items():
            choices = ({kind: kind} | COLUMN_TYPES if kind not in COLUMN_TYPES else COLUMN_TYPES).items()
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
        self.offers = offering.offers(connection, types)
        if profile.takes_own_types:
            self.offers += [
                offering.Offer(
                    AS_IT_IS, "The rows as they are", "One record for each row, with a field for each column.", False
                ),
                offering.Offer(
                    SENT_SCHEMA, "A schema that the partner sent", "Choose its JSON Schema file below.", False
                ),
            ]
            self.fields["record_type"] = NameField(
                initial=self._source.name, help_text="A name for these records, which the files' names can use."
            )
            self.fields["schema"] = SchemaField(label="The partner's schema", required=False)
        self.fields["offer"] = forms.ChoiceField(
            choices=[(offer.key, offer.title) for offer in self.offers], initial=self.offers[0].key
        )
        columns = [(name, name) for name in types]
        for offer in self.offers:
            for name, is_needed in offer.asks.items():
                self.fields[f"column:{name}"] = forms.ChoiceField(
                    label=re.sub(r"(?i)\b(sku|url)\b", lambda word: word[0].upper(), name.capitalize()),
                    choices=[("", "Choose a column" if is_needed else "None"), *columns],
                    required=False,
                    initial=_proposed(name, is_needed, types),
                )
        if any(offer.needs_shop for offer in self.offers):
            self.shop_form = self._shop_form()
        if "day" in profile.windows:
            names = sorted(types, key=lambda name: types[name] not in TIMES)
            self.fields["day_column"] = forms.ChoiceField(
                choices=[("", "None: send all rows each time"), *((name, name) for name in names)],
                required=False,
                initial=self._survey["day_column"],
                help_text="Each day's delivery holds the rows of that day.",
            )

    def _shop_form(self) -> SettingsForm[Shop]:
        """It starts from the details that the customer's last catalogue was given."""
        known = [one.settings for one in Source.current(self._source.customer).order_by("pk")]
        last = next((settings for settings in reversed(known) if isinstance(settings, Shop)), None)
        data = self.data if self._needs_shop else None
        return SettingsForm(
            Shop, data, current=last, fixed={"kind": "shop"}, only=DETAILS, prefix="shop", use_required_attribute=False
        )

    @property
    def _needs_shop(self) -> bool:
        return any(offer.needs_shop and offer.key == self.data.get("offer") for offer in self.offers)

    def is_valid(self) -> bool:
        return super().is_valid() and not (self.shop_form and self.shop_form.errors)

    @property
    def shop(self) -> Shop | None:
        return self.shop_form.settings if self.shop_form and self._needs_shop else None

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


def _proposed(asked: str, is_needed: bool, types: dict[str, str]) -> str | None:
    """A description may stand in for a name, but a name is no description."""
    meaning = meaning_of(asked)
    return column_for(meaning, types) if meaning and (is_needed or meaning == asked) else None
