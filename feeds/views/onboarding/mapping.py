"""Step 4: the mapping editor. Each change is kept in the draft at once, and tells the preview to load again."""

import json
from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django_htmx.http import HttpResponseClientRefresh

from feeds.actions.actor import Actor, Right
from feeds.actions.onboarding import documents, drafts, sampling
from feeds.actions.onboarding.progress import Step
from feeds.base.errors import Refused
from feeds.definition.drafting import outline
from feeds.definition.drafting.sketch import DocumentSketch
from feeds.models import Connection, Draft, Feed
from feeds.views.guards import button, page
from feeds.views.onboarding import edits
from feeds.views.onboarding.editor import CHANGED, DAY_TAKES, Editor
from feeds.views.onboarding.steps import frame
from feeds.views.onboarding.widgets import kind_of

SHOWN_RESULTS = 30


@page(Right.CONFIGURE)
def mappings(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    """The connection's unfinished mapping, or else that of its first feed."""
    if draft := connection.drafts.exclude(edited_by="").first():
        return redirect("draft", draft.pk)
    feed = connection.current_feeds().first()
    return redirect("edit_mapping", feed.pk) if feed else redirect("new_feed", connection.pk)


@page(Right.CONFIGURE)
def edit_mapping(request: HttpRequest, actor: Actor, feed: Feed) -> HttpResponse:
    try:
        draft = drafts.open_feed(actor, feed)
    except Refused as error:
        messages.error(request, str(error))
        return redirect("feed", feed.pk)
    return redirect(reverse("draft", args=[draft.pk], query=request.GET))


@page(Right.CONFIGURE)
def draft_page(request: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    try:
        drafts.refresh_columns(actor, draft, draft.sketch.document(request.GET.get("document")))
    except Refused:
        return redirect("draft", draft.pk)
    if field := request.GET.get("field"):
        _show_field(request, actor, draft, field)
    editor, feed, connection = Editor(request, draft, draft.sketch), drafts.feed_of(draft), draft.connection
    context = {
        "editor": editor,
        "feed": feed,
        "is_overtaken": drafts.is_overtaken(draft, feed),
        "other_feeds": connection.current_feeds().exclude(name=draft.name),
        "other_drafts": connection.drafts.filter(base=None).exclude(pk=draft.pk),
    }
    return render(request, "onboarding/mapping/page.html", frame(connection, Step.MAPPING) | context)


def _show_field(request: HttpRequest, actor: Actor, draft: Draft, field: str) -> None:
    """A finding may be about a field of the schema that the editor does not show yet."""
    names = tuple(field.replace("[]", "").split("."))
    with suppress(Refused), drafts.editing(actor, draft, is_edit=False) as sketch:
        record = Editor(request, draft, sketch).record
        if any(known.names == names for known in outline.search(record.slot, record.inner, " ".join(names))):
            outline.add_field(record.slot, record.inner, names, "", {}, record.has_rows)
            drafts.lay_out(draft.connection, record.document)


@button(Right.CONFIGURE)
def change_field(request: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    at = request.POST.get("at", "")
    with drafts.editing(actor, draft) as sketch:
        editor = Editor(request, draft, sketch)
        branch = edits.find_branch(editor.record, at)
        before = branch.controls
        if "remove" in request.POST and branch.trail:
            at = json.dumps(branch.trail[:-1])
            parent, step = edits.find_branch(editor.record, at).slot, branch.trail[-1]
            parent.items.pop(step) if isinstance(step, int) else parent.fields.pop(step)
        elif "add" in request.POST:
            names = _names(request.POST.get("add", ""))
            outline.add_field(
                branch.slot, branch.inner, names, branch.name, branch.document.columns, branch.has_rows_inside
            )
        elif branch.trail:
            edits.read_field(branch, request.POST)
        drafts.lay_out(draft.connection, editor.document)
    branch = edits.find_branch(editor.record, at)
    if branch.controls == before and not {"remove", "add"} & set(request.POST):
        return HttpResponse(status=204, headers=CHANGED)
    added = [*branch.trail, *_names(request.POST.get("add", ""))] if "add" in request.POST else None
    focus = next(
        (one.id for one in branch.walk() if list(one.trail) == added), branch.id if "remove" in request.POST else ""
    )
    response = editor.render(
        request,
        "field" if branch.trail else "fields",
        branch=branch,
        focus=focus,
        opened=branch.id * ("more" in request.POST),
    )
    response["HX-Retarget"], response["HX-Reswap"] = f"#{branch.id}", "outerHTML"
    return response


def _names(given: str) -> list[str]:
    with suppress(ValueError):
        names = json.loads(given)
        if isinstance(names, list) and names and all(isinstance(name, str) for name in names):
            return names
    raise Refused("Choose a field to add.")


@button(Right.CONFIGURE)
def change_rows(request: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    """The source, the grouping, the day and the filter."""
    data, present = request.POST, draft.sketch.document(request.GET.get("document"))
    source = data.get("source", present.source)
    columns = present.columns if source == present.source else sampling.columns_of(actor, draft.customer, source)
    with drafts.editing(actor, draft) as sketch:
        editor = Editor(request, draft, sketch)
        before, document = editor.controls, editor.document
        _read_rows(editor, document, data)
        if source != document.source:
            document.source, document.columns = source, columns
            documents.suggest(draft.connection, sketch.window, document)
    return HttpResponse(status=204, headers=CHANGED) if editor.controls == before else editor.render(request, "editor")


def _read_rows(editor: Editor, document: DocumentSketch, data: Any) -> None:
    if editor.time and "time_pick" in data:
        edits.read_pick(editor.time, data["time_pick"], data.get("time_text", ""))
    if (take := data.get("day_take")) in DAY_TAKES:
        document.day.take = take or None
    if "key_pick" in data:
        document.group_by(edits.read_keys(data, [key.model_copy() for key in document.keys]))
    if "if_pick" in data:
        document.is_unmapped = "is_unmapped" in data
        document.where = edits.read_conditions(data, editor.record)


@button(Right.CONFIGURE)
def answer_refunds(request: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    with drafts.editing(actor, draft) as sketch:
        editor = Editor(request, draft, sketch)
        if "answer" in request.POST:
            editor.refunds.choose(request.POST.get("answer", ""), request.POST.get("column"))
        else:
            editor.document.refund_column = request.POST.get("column", "")
        for document in sketch.documents:
            drafts.lay_out(draft.connection, document)
    return editor.render(request, "editor")


@page(Right.CONFIGURE)
def search_fields(request: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    try:
        editor = Editor(request, draft, draft.sketch)
        branch = edits.find_branch(editor.record, request.GET.get("at", "[]"))
    except Refused:
        return HttpResponseClientRefresh()
    words = request.GET.get("words", "").strip()
    found = outline.search(branch.slot, branch.inner, words)
    results = [
        (".".join(one.names), json.dumps(one.names), kind_of(one.shape), one.description)
        for one in found[:SHOWN_RESULTS]
    ]
    is_new = words and words not in branch.inner.names and words not in branch.slot.fields
    own = json.dumps([words]) if is_new and branch.inner.first("additionalProperties") is not False else ""
    return editor.render(
        request, "results", branch=branch, results=results, more=len(found) - len(results), words=words, own=own
    )


urlpatterns = [
    path("connections/<int:connection>/mapping/", mappings, name="mappings"),
    path("feeds/<int:feed>/mapping/", edit_mapping, name="edit_mapping"),
    path("drafts/<int:draft>/", draft_page, name="draft"),
    path("drafts/<int:draft>/field/", change_field, name="change_field"),
    path("drafts/<int:draft>/rows/", change_rows, name="change_rows"),
    path("drafts/<int:draft>/refunds/", answer_refunds, name="answer_refunds"),
    path("drafts/<int:draft>/search/", search_fields, name="search_fields"),
]
