"""The join builder. Its choices live in the URL until they are saved as a `query` source."""

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import path

from feeds.actions.actor import Actor, Right
from feeds.actions.onboarding import exploring, sampling
from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.models import Customer, Source
from feeds.sources.query.joins import Chain, Join, Place, propose_pair, refers_to
from feeds.views.forms import show_error
from feeds.views.guards import page
from feeds.views.onboarding.source_form import NameForm
from feeds.views.onboarding.sources import connection_of, source_frame, to_source

MAX_JOINS = 8
PAIRS = 2
MATCHES = {"one": "One, as a line has one product", "many": "Several, as an order has lines"}
UNMATCHED = {"keep": "Keep it, with the new columns empty", "drop": "Leave it out"}


class JoinForm(forms.Form):
    """Shows what was chosen where that is still possible, and else what is proposed."""

    def __init__(self, actor: Actor, customer: Customer, given: QueryDict) -> None:
        super().__init__()
        self._given = given
        self._free = list(Source.current(customer).values_list("name", flat=True))
        self.has_enough = len(self._free) > 1
        self.steps: list[Json] = []
        self.error: Refused | None = None
        self.chain: Chain | None = None
        names = [self._source("first", "Start with each row of", "Choose a source")]
        while names[-1] and self._free and len(names) <= MAX_JOINS:
            key, is_first = f"join{len(names)}", len(names) == 1
            names.append(self._source(key, "Add the columns of", "Choose a source" if is_first else "No more"))
            self.steps.append({"source": self[key], "name": names[-1]})
        names = list(filter(None, names))
        try:
            types = {name: sampling.columns_of(actor, customer, name) for name in names if len(names) > 1}
        except Refused as error:
            self.error = error
            return
        if types:
            known = Chain(names[0], [], types)
            joins = [self._join(known.places(*names[:at]), known.places(names[at]), at) for at in range(1, len(names))]
            self.chain = Chain(names[0], joins, types) if all(join.pairs for join in joins) else None

    def _choice(self, key: str, label: str, choices: dict[str, str], proposed: str = "") -> str:
        chosen = given if (given := self._given.get(key)) and given in choices else proposed
        self.fields[key] = forms.ChoiceField(label=label, choices=list(choices.items()), initial=chosen, required=False)
        return chosen

    def _source(self, key: str, label: str, blank: str) -> str:
        if name := self._choice(key, label, {"": blank} | {name: name for name in self._free}):
            self._free.remove(name)
        return name

    def _column(self, key: str, label: str, places: list[Place], proposed: Place | None) -> Place | None:
        known = {":".join(place): place for place in places}
        choices = {"": "Choose a column"} | {
            value: f"{place.column} ({place.source})" for value, place in known.items()
        }
        return known.get(self._choice(key, label, choices, ":".join(proposed or ())))

    def _join(self, earlier: list[Place], added: list[Place], number: int) -> Join:
        step, pairs = self.steps[number - 1], []
        step["pairs"] = []
        for at in range(PAIRS):
            # A key names its source, so that choosing another source starts afresh.
            keys = [f"{step['name']}-{side}{at}" for side in ("left", "right")]
            proposed = (None if at else propose_pair(earlier, added)) or (None, None)
            left = self._column(keys[0], "And where" if at else "Where", earlier, proposed[0])
            right = self._column(keys[1], "Equals", added, proposed[1])
            step["pairs"].append({"fields": [self[key] for key in keys], "is_begun": bool(left or right)})
            pairs += [(left, right)] if left and right else []
        key = f"{step['name']}-unmatched"
        keeps = self._choice(key, "If a row has no match", UNMATCHED, "keep") == "keep"
        matches, has_many = f"{step['name']}-matches", any(refers_to(right, left) for left, right in pairs)
        is_lookup = self._choice(matches, "A row can match", MATCHES, "many" if has_many else "one") == "one"
        step["options"] = [self[matches], self[key]]
        is_half_done = len(pairs) < sum(pair["is_begun"] for pair in step["pairs"])
        return Join(step["name"], [] if is_half_done else pairs, keeps, is_lookup)


@page(Right.CONFIGURE)
def new_join(request: HttpRequest, actor: Actor, customer: Customer) -> HttpResponse:
    connection, form = connection_of(request, customer), JoinForm(actor, customer, request.GET)
    naming = NameForm(customer, request.POST or None)
    if form.chain and naming.is_valid():
        try:
            return to_source(exploring.save_join(actor, customer, naming.cleaned_data["name"], form.chain), connection)
        except Refused as error:
            show_error(naming, error)
    if form.chain:
        naming.initial["name"] = "-".join(form.chain.sources)[:63]
    return render(request, "databases/join.html", source_frame(customer, connection) | {"form": form, "naming": naming})


@page(Right.CONFIGURE)
def join_report(request: HttpRequest, actor: Actor, customer: Customer) -> HttpResponse:
    """Loaded after the page around it, because it reads the sources whole."""
    context: Json = {}
    if chain := JoinForm(actor, customer, request.GET).chain:
        try:
            context["effects"] = list(zip(chain.joins, exploring.count_join(actor, customer, chain), strict=True))
        except Refused as error:
            context["error"] = error
    return render(request, "databases/join_report.html", context)


urlpatterns = [
    path("customers/<int:customer>/sources/join/", new_join, name="new_join"),
    path("customers/<int:customer>/sources/join/report/", join_report, name="join_report"),
]
