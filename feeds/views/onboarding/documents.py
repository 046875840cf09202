"""The mapping editor's buttons: a draft's documents and schemas, and saving or discarding it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from feeds.actions.actor import Actor, Right
from feeds.actions.onboarding import documents, drafts
from feeds.actions.onboarding.progress import Step
from feeds.base.errors import Invalid, Refused
from feeds.models import Draft, Source
from feeds.views.forms import show_error
from feeds.views.guards import button, page
from feeds.views.onboarding.fields import NameField, SchemaField
from feeds.views.onboarding.steps import frame, say_saved


class SchemaForm(forms.Form):
    schema = SchemaField()


class DocumentForm(forms.Form):
    def __init__(self, draft: Draft, *data: Any) -> None:
        super().__init__(*data)
        profile, sketch = draft.connection.profile, draft.sketch
        used = [document.type for document in sketch.documents]
        types = [(name, kind.title) for name, kind in profile.record_types.items() if name not in used]
        if profile.takes_own_types:
            known = f" The connection has: {', '.join(dict(types))}." if types else ""
            self.fields["type"] = NameField(label="Record type", help_text=f"A name such as Orders.{known}")
            self.fields["schema"] = SchemaField(required=False, help_text="Its JSON Schema, if the type is new.")
        else:
            self.fields["type"] = forms.ChoiceField(label="Record type", choices=types)
        names = Source.current(draft.customer).values_list("name", "name")
        self.fields["source"] = forms.ChoiceField(choices=list(names), initial=sketch.documents[0].source)


def to_document(draft: Draft, record_type: str) -> HttpResponse:
    return redirect(reverse("draft", args=[draft.pk], query={"document": record_type}))


@page(Right.CONFIGURE)
def add_document(request: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    form = DocumentForm(draft, request.POST or None, request.FILES or None)
    if form.is_valid():
        given = form.cleaned_data
        try:
            documents.add_document(actor, draft, given["type"], given["source"], given.get("schema"))
            return to_document(draft, given["type"])
        except Refused as error:
            show_error(form, error)
    context = frame(draft.connection, Step.MAPPING) | {"form": form, "draft": draft}
    return render(request, "onboarding/mapping/add_document.html", context)


@button(Right.CONFIGURE)
def remove_document(request: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    documents.remove_document(actor, draft, request.GET.get("document"))
    return redirect("draft", draft.pk)


@button(Right.CONFIGURE)
def change_schema(request: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    form, is_back = SchemaForm(request.POST, request.FILES), "standard" in request.POST
    if not is_back and not form.is_valid():
        raise Refused(str(form.errors["schema"][0]))
    schema = None if is_back else form.cleaned_data["schema"]
    return to_document(draft, documents.use_schema(actor, draft, request.GET.get("document"), schema))


@button(Right.CONFIGURE)
def save_draft(request: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    connection = draft.connection
    if connection.settings.route.needs_destination and not connection.settings.destination:
        messages.info(request, "The mapping is kept as a draft. It can be saved once there is a destination.")
        return redirect("edit_destination", connection.pk)
    try:
        drafts.save(actor, draft, overwrite="overwrite" in request.POST)
    except Invalid as error:
        raise Refused("\n".join(_in_words(draft, *problem) for problem in error.problems)) from None
    say_saved(request, connection.customer)
    return redirect("try_feeds", connection.pk)


def _in_words(draft: Draft, place: tuple[str | int, ...], text: str) -> str:
    """A place in a definition, as the editor names it."""
    steps = list(place[4:] if place[:1] == ("connections",) else place)
    title = ""
    if steps[:1] == ["documents"] and len(steps) > 1:
        title, steps = draft.connection.profile.title_of(draft.sketch.documents[int(steps[1])].type), steps[2:]
    path = ".".join(str(step) for step in steps if step not in ("fields", "items", "sql", "documents"))
    return ": ".join(filter(None, [title, path, text]))


@button(Right.CONFIGURE)
def discard_draft(request: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    feed = drafts.feed_of(draft)
    drafts.discard(actor, draft)
    return redirect("feed", feed.pk) if feed else redirect("new_feed", draft.connection_id)


urlpatterns = [
    path("drafts/<int:draft>/documents/add/", add_document, name="add_document"),
    path("drafts/<int:draft>/documents/remove/", remove_document, name="remove_document"),
    path("drafts/<int:draft>/schema/", change_schema, name="change_schema"),
    path("drafts/<int:draft>/save/", save_draft, name="save_draft"),
    path("drafts/<int:draft>/discard/", discard_draft, name="discard_draft"),
]
