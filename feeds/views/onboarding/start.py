"""Step 1: the customer and the partner."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from feeds.actions.actor import Actor, Right
from feeds.actions.onboarding import first_steps
from feeds.actions.onboarding.progress import Step
from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.models import Customer, SavedPartner
from feeds.partners import PARTNERS
from feeds.views.forms import show_error
from feeds.views.guards import page
from feeds.views.onboarding.fields import NameField
from feeds.views.onboarding.steps import frame

SAVED = "saved:"


class StartForm(forms.Form):
    name = forms.CharField(label="Customer's name", max_length=200, required=False)
    timezone = forms.CharField(
        label="Time zone",
        required=False,
        help_text="The customer's days start and end in this zone. Type a city, such as London.",
        widget=forms.TextInput({"list": "zones", "autocomplete": "off"}),
    )
    connection = NameField(
        label="Connection's name",
        required=False,
        help_text="Optional. Give one for a custom partner, such as Media Agency, or for a second connection.",
    )

    def __init__(self, data: Any, **options: Any) -> None:
        super().__init__(data, **options)
        customers = Customer.current()
        self.fields["customer"] = forms.ModelChoiceField(
            customers, to_field_name="slug", required=False, empty_label="A new customer"
        )
        self.cards = [(key, partner.title, partner.summary) for key, partner in PARTNERS.items()]
        self.settings: dict[str, Json] = {key: {"partner": key} for key in PARTNERS}
        for saved in SavedPartner.objects.all():
            self.cards.append((SAVED + saved.name, saved.name, f"A custom partner that {saved.saved_by} saved."))
            self.settings[SAVED + saved.name] = saved.declared
        choices = [(key, key) for key in self.settings]
        self.fields["partner"] = forms.ChoiceField(choices=choices, error_messages={"required": "Choose a partner."})

    def clean_timezone(self) -> str:
        """A city alone will do, where only one zone has it."""
        given: str = self.cleaned_data["timezone"]
        city = given.replace(" ", "_").casefold()
        zones = [zone for zone in _zones() if city in (zone.casefold(), zone.rpartition("/")[2].casefold())]
        return zones[0] if len(zones) == 1 else given

    def clean(self) -> None:
        for key in [] if self.cleaned_data.get("customer") else ["name", "timezone"]:
            if not self.cleaned_data.get(key) and key not in self.errors:
                self.add_error(key, "A new customer needs this.")


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())


@page(Right.CONFIGURE)
def onboard(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = StartForm(request.POST or None, initial={"customer": request.GET.get("customer")})
    if form.is_valid():
        given = form.cleaned_data
        try:
            customer = given["customer"] or (given["name"], given["timezone"])
            name = given["connection"] or given["partner"].removeprefix(SAVED)
            connection = first_steps.start(actor, customer, name, form.settings[given["partner"]])
            return redirect("onboard_resume", connection.pk)
        except Refused as error:
            show_error(form, error)
    return render(request, "onboarding/start.html", frame(None, Step.PARTNER) | {"form": form, "zones": _zones()})


urlpatterns = [path("onboard/", onboard, name="onboard")]
