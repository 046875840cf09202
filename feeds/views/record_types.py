"""A connection's own record types, and custom partners that are saved for other customers."""

import json

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils.http import url_has_allowed_host_and_scheme

from feeds.actions.actor import Actor, Right
from feeds.actions.configuring import saved_partners
from feeds.actions.configuring.configure import save_connection
from feeds.base.errors import Invalid, Refused, at
from feeds.base.settings import Json
from feeds.definition.sample_schema import propose_schema
from feeds.definition.schema_text import parse_schema, refuse_other_json
from feeds.definition.settings import ConnectionSettings
from feeds.models import Connection, SavedPartner
from feeds.views.forms import show_error
from feeds.views.guards import back, button, page

CODE = {"class": "font-monospace", "spellcheck": "false"}


class TypeForm(forms.Form):
    name = forms.RegexField(
        r"^[a-z0-9][a-z0-9_-]{0,62}\Z",
        help_text="What `{type}` gives in file names, such as `order_lines`.",
        error_messages={"invalid": "Use up to 63 lower-case letters, digits, '-' and '_'."},
        strip=True,
    )
    samples = forms.CharField(
        label="Sample records",
        required=False,
        widget=forms.Textarea(CODE | {"rows": "5"}),
        help_text="If the partner gave you examples rather than a schema, paste them here. They are not stored.",
    )
    schema = forms.CharField(label="JSON Schema", required=False, widget=forms.Textarea(CODE | {"rows": "18"}))


@page(Right.CONFIGURE)
def edit_type(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    schemas, name = connection.settings.schemas, request.GET.get("name", "")
    if name and name not in schemas:
        raise Http404
    form = TypeForm(request.POST or None, initial={"name": name, "schema": _as_text(schemas[name])} if name else {})
    form.fields["name"].disabled = bool(name)
    form.fields["name"].required = not (is_proposing := "propose" in request.POST)
    origin, is_proposed = _origin(request, connection), False
    if form.is_valid():
        given = form.cleaned_data
        try:
            if is_proposing or (given["samples"] and not given["schema"]):
                with at("samples"):
                    form.data = {**request.POST.dict(), "schema": _as_text(propose_schema(given["samples"]))}
                is_proposed = True
            elif not name and given["name"] in schemas:
                raise Invalid((("name",), "This connection has a record type of that name."))
            else:
                _save_schemas(actor, connection, schemas | {given["name"]: _parsed(given["schema"])})
                messages.success(request, f"Saved {given['name']}.")
                return redirect(origin)
        except Refused as error:
            # A place inside the schema can be called `name` too, and is not this form's field.
            is_of_a_field = isinstance(error, Invalid) and len(error.problems[0][0]) == 1
            show_error(form, error if is_of_a_field else Refused(str(error)))
    title = f"Edit {name}" if name else "Add a record type"
    context = {"title": title, "form": form, "connection": connection, "is_proposed": is_proposed, "cancel": origin}
    return render(request, "partners/record_type.html", context)


def _as_text(schema: Json) -> str:
    return json.dumps(schema, indent=2, ensure_ascii=False)


def _parsed(text: str) -> Json:
    if not text:
        raise Invalid((("schema",), "Paste a schema, or samples."))
    try:
        refuse_other_json(schema := parse_schema(text.encode(), "This"), "This")
    except Refused as error:
        raise Invalid((("schema",), f"{error} If you have records, paste them under Sample records.")) from None
    return schema


def _save_schemas(actor: Actor, connection: Connection, schemas: Json) -> None:
    current = connection.settings_with_secrets()
    changed = ConnectionSettings.parse(current.declared_with_secrets() | {"schemas": schemas})
    save_connection(actor, connection.customer, connection.name, changed)


def _origin(request: HttpRequest, connection: Connection) -> str:
    origin = request.GET.get("next", "")
    is_ours = origin.startswith("/") and url_has_allowed_host_and_scheme(origin, None)
    return origin if is_ours else reverse("connection", args=[connection.pk])


@button(Right.CONFIGURE)
def remove_type(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    schemas, name = connection.settings.schemas, request.POST.get("name")
    _save_schemas(actor, connection, {kept: schema for kept, schema in schemas.items() if kept != name})
    return back(request, "The record type is removed.")


class SaveForm(forms.Form):
    name = forms.CharField(max_length=63, help_text="What staff choose it by, and what `saved:` names in a definition.")
    replace = forms.BooleanField(required=False, label="Replace a saved partner of this name")


@page(Right.CONFIGURE)
def save_for_others(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    form = SaveForm(request.POST or None, initial={"name": connection.name})
    if form.is_valid():
        try:
            saved = saved_partners.save_for_others(actor, connection, **form.cleaned_data)
            messages.success(request, f"Saved. Other customers' custom partners can now start from {saved}.")
            return redirect(_origin(request, connection))
        except Refused as error:
            show_error(form, error)
    lede = "Its schemas, file names and rules are shared. Sources, mappings, the destination and credentials are not."
    context = {"title": "Save for other customers", "lede": lede, "form": form, "cancel": _origin(request, connection)}
    return render(request, "form_page.html", context)


@button(Right.CONFIGURE)
def use_saved(request: HttpRequest, actor: Actor, connection: Connection, saved_partner: SavedPartner) -> HttpResponse:
    settings = saved_partners.as_saved(saved_partner, connection.settings_with_secrets())
    save_connection(actor, connection.customer, connection.name, settings)
    return back(request, f"This connection now has the record types, file names and rules of {saved_partner}.")


@button(Right.CONFIGURE)
def remove_saved(request: HttpRequest, actor: Actor, saved_partner: SavedPartner) -> HttpResponse:
    saved_partners.remove_saved(actor, saved_partner)
    return back(request, "Removed. Connections that started from it are as they were.")


urlpatterns = [
    path("connections/<int:connection>/record-type/", edit_type, name="edit_record_type"),
    path("connections/<int:connection>/record-type/remove/", remove_type, name="remove_record_type"),
    path("connections/<int:connection>/save-for-others/", save_for_others, name="save_for_others"),
    path("connections/<int:connection>/start-from/<int:saved_partner>/", use_saved, name="use_saved"),
    path("saved-partners/<int:saved_partner>/remove/", remove_saved, name="remove_saved"),
]
