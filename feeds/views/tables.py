"""The table and column browser, inside the form of a database source."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from feeds.actions.actor import Actor, Right
from feeds.actions.onboarding import exploring
from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.models import Customer, Source
from feeds.sources import SOURCES
from feeds.sources.databases.base import Database
from feeds.views.forms import SettingsForm
from feeds.views.guards import back, button

SHOWN_TABLES = 300


def _browse(request: HttpRequest, actor: Actor, customer: Customer, source: Source | None) -> HttpResponse:
    """Signs in with what the form holds now, which need not be saved yet."""
    kind = request.POST.get("kind", "")
    if kind not in SOURCES or not issubclass(SOURCES[kind], Database):
        raise Refused("Only a database has tables.")
    current = source.settings_with_secrets() if source and source.declared["kind"] == kind else None
    fixed = {"kind": kind, "table": "any", "query": None}
    form = SettingsForm(SOURCES[kind], request.POST, current=current, fixed=fixed, prefix="source")
    chosen, sought = request.POST.get("choose"), request.POST.get("sought", "").strip()
    table = chosen or request.POST.get("source-table")
    context: Json = {"source": source, "chosen": chosen, "table": table, "sought": sought}
    if not form.is_valid():
        problems = [f"{field.label}: {field.errors[0]}" for field in form if field.errors]
        return render(request, "databases/tables.html", {"problems": [*problems, *form.non_field_errors()]})
    assert isinstance(form.settings, Database)
    try:
        found = exploring.browse(actor, customer, form.settings, table)
    except Refused as error:
        return render(request, "databases/tables.html", {"problems": [str(error)]})
    tables = [(name, is_view) for name, is_view in found.tables.items() if sought.casefold() in name.casefold()]
    context |= {"tables": tables[:SHOWN_TABLES], "count": len(tables), "columns": found.columns}
    return render(request, "databases/tables.html", context)


@button(Right.CONFIGURE)
def browse_new(request: HttpRequest, actor: Actor, customer: Customer) -> HttpResponse:
    return _browse(request, actor, customer, None)


@button(Right.CONFIGURE)
def browse_saved(request: HttpRequest, actor: Actor, source: Source) -> HttpResponse:
    return _browse(request, actor, source.customer, source)


@button(Right.CONFIGURE)
def add_table(request: HttpRequest, actor: Actor, source: Source) -> HttpResponse:
    added = exploring.add_table(actor, source, request.POST.get("add", ""))
    return back(request, f"Added the source {added.name}. You can now join it with {source.name}.")


urlpatterns = [
    path("customers/<int:customer>/sources/tables/", browse_new, name="browse_new"),
    path("sources/<int:source>/tables/", browse_saved, name="browse_saved"),
    path("sources/<int:source>/tables/add/", add_table, name="add_table"),
]
