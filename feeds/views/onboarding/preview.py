"""The records and findings beside the mapping editor."""

import json

from django.http import HttpRequest, HttpResponse
from django.urls import path
from django_htmx.http import HttpResponseClientRefresh

from feeds.actions.actor import Actor, Right
from feeds.actions.onboarding import drafts, sampling
from feeds.base.errors import Refused
from feeds.definition.drafting.preview import Preview
from feeds.definition.drafting.sketch import DocumentSketch
from feeds.engine.report import Finding
from feeds.models import Draft
from feeds.views.guards import button, page
from feeds.views.onboarding import records
from feeds.views.onboarding.editor import Editor

SHOWN_FINDINGS = 20


@page(Right.CONFIGURE)
def preview(request: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    try:
        editor = Editor(request, draft, draft.sketch)
    except Refused:
        return HttpResponseClientRefresh()
    document = editor.document
    if not document.sends_something:
        return editor.render(request, "preview", notes="{}")
    made = sampling.preview(actor, draft.connection, editor.sketch.window, document)
    asked, _, number = request.GET.get("show", "").partition(":")
    kind = "rejected" if made.rejected and (asked == "rejected" or not made.valid) else "valid"
    among = made.rejected if kind == "rejected" else made.valid
    at = int(number) % len(among) if among and number.isdecimal() and len(number) < 5 else 0
    record = records.parse(among[at].line) if among else {}
    context = {
        "made": made,
        "errors": made.errors.items(),  # a template would find a field called `items`
        "kind": kind,
        "shown": f"{asked}:{at}",
        "notes": _notes(made, record),
        "findings": [(finding, _empty_column(document, finding)) for finding in made.findings[:SHOWN_FINDINGS]],
    }
    if among:
        pages = {"at": at, "count": len(among), "before": (at - 1) % len(among), "after": at + 1}
        context |= pages | {
            "record": records.readable(record),
            "as_sent": records.as_sent(record),
            "problems": among[at].problems,
        }
    return editor.render(request, "preview", **context)


def _notes(made: Preview, record: object) -> str:
    """What to show beside each field, by its path."""
    causes = {one.field: f"{one.cause[0].upper()}{one.cause[1:]} ({one.count:,})" for one in reversed(made.findings)}
    values = {path: {"value": value} for path, value in records.first_values(record)}
    return json.dumps(
        values | {path: {"problem": text.replace("`", "")} for path, text in (causes | made.errors).items()}
    )


def _empty_column(document: DocumentSketch, finding: Finding) -> str | None:
    """The one column behind a required field that some rows leave empty."""
    if not (finding.cause.startswith("is required") or finding.samples[0].value == "{}"):
        return None
    behind = [slot for path, slot in document.walk() if f"{path}.".startswith(f"{finding.field}.")]
    used = [slot.column for slot in behind if slot.is_from_rows and not slot.where]
    is_left_out = any(condition.test == "filled" and [condition.column] == used for condition in document.where)
    return used[0] if len(used) == 1 and not is_left_out else None


@button(Right.CONFIGURE)
def leave_out_empty(request: HttpRequest, actor: Actor, draft: Draft) -> HttpResponse:
    with drafts.editing(actor, draft) as sketch:
        editor = Editor(request, draft, sketch)
        editor.document.leave_out_empty(request.POST.get("column", ""))
    return editor.render(request, "editor")


urlpatterns = [
    path("drafts/<int:draft>/preview/", preview, name="preview_mapping"),
    path("drafts/<int:draft>/leave-out-empty/", leave_out_empty, name="leave_out_empty"),
]
