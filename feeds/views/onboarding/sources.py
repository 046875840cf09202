"""Step 3: choosing a source, and its settings and files. With `?connection=`, these pages lead on to a new feed."""

from pathlib import PurePosixPath

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse

from feeds.actions.actor import Actor, Right
from feeds.actions.configuring import configure
from feeds.actions.onboarding import first_steps, samples, uploads
from feeds.actions.onboarding.progress import Step
from feeds.actions.storage import inbox
from feeds.base.errors import Refused
from feeds.models import Connection, Customer, Draft, Source, Upload
from feeds.sources import SOURCES
from feeds.views.forms import show_error
from feeds.views.guards import back, button, page
from feeds.views.onboarding.source_form import STORES, NameForm, SourceForm
from feeds.views.onboarding.steps import frame, say_saved

SHOWN_UPLOADS = 8
SQLITE_ENDINGS = (".sqlite", ".sqlite3", ".db")


def connection_of(request: HttpRequest, customer: Customer) -> Connection | None:
    given = request.GET.get("connection", "")
    return get_object_or_404(Connection, customer=customer, pk=given) if given.isdecimal() else None


def source_frame(customer: Customer, connection: Connection | None) -> dict[str, object]:
    if not connection:
        return {"customer": customer, "query": "?"}
    return frame(connection, Step.SOURCE) | {"query": f"?connection={connection.pk}"}


def to_source(source: Source, connection: Connection | None) -> HttpResponse:
    return redirect(
        reverse("edit_source", args=[source.pk], query={"connection": connection.pk} if connection else None)
    )


def _choose(request: HttpRequest, customer: Customer, connection: Connection | None) -> HttpResponse:
    context = {
        "sources": [one for one in Source.current(customer) if one.declared["kind"] != "shop"] if connection else [],
        "drafts": connection.drafts.filter(base=None) if connection else [],
        "stores": {kind: store.title for kind, store in STORES.items()},
        "kinds": {kind: SOURCES[kind].title for kind in SOURCES if kind not in ("files", "query", "shop")},
    }
    return render(request, "onboarding/choose_source.html", source_frame(customer, connection) | context)


@page(Right.CONFIGURE)
def new_feed(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    return _choose(request, connection.customer, connection)


@page(Right.CONFIGURE)
def new_source(request: HttpRequest, actor: Actor, customer: Customer) -> HttpResponse:
    connection = connection_of(request, customer)
    if "source" not in request.GET:
        return _choose(request, customer, connection)
    kind, naming = SourceForm(request, None), NameForm(customer, request.POST or None)
    if "path" in request.GET and "path" in kind.form.fields:
        kind.form.initial["path"] = request.GET["path"]
        naming.initial["name"] = first_steps.free_source_name(customer, PurePosixPath(request.GET["path"]).name)
    if all([naming.is_valid(), kind.is_valid()]):
        try:
            source = configure.save_source(actor, customer, naming.cleaned_data["name"], kind.form.settings)
            return to_source(source, connection)
        except Refused as error:
            show_error(kind.form, error)
    context = {"kind": kind, "naming": naming, "title": SOURCES[kind.kind].title}
    return render(request, "onboarding/new_source.html", source_frame(customer, connection) | context)


@button(Right.CONFIGURE)
def upload_source(request: HttpRequest, actor: Actor, customer: Customer) -> HttpResponse:
    if not (files := request.FILES.getlist("files")):
        raise Refused("Choose a file.")
    if not (first := files[0].name or "").lower().endswith(SQLITE_ENDINGS):
        return to_source(first_steps.source_of_uploads(actor, customer, files), connection_of(request, customer))
    stored = first_steps.upload_files(actor, customer, first_steps.free_source_name(customer, first), files)
    query = request.GET.dict() | {"source": "sqlite", "path": stored[0]}  # its table is yet to be chosen
    return redirect(reverse("new_source", args=[customer.pk], query=query))


@page(Right.CONFIGURE)
def edit_source(request: HttpRequest, actor: Actor, source: Source) -> HttpResponse:
    customer, connection = source.customer, connection_of(request, source.customer)
    kind, given = SourceForm(request, source.settings_with_secrets()), request.GET.get("draft", "")
    draft = Draft.objects.filter(customer=customer, pk=given).first() if given.isdecimal() else None
    if kind.is_valid():
        try:
            configure.save_source(actor, customer, source.name, kind.form.settings)
            samples.forget(customer)
            say_saved(request, customer)
            return redirect("draft", draft.pk) if draft else to_source(source, connection)
        except Refused as error:
            show_error(kind.form, error)
    live = [feed for feed in first_steps.feeds_reading(source) if feed.connection.has_gone_live]
    context: dict[str, object] = {"source": source, "kind": kind, "live_feeds": live, "draft": draft}
    if (store := source.declared.get("store") or {}).get("kind") == "sftp":
        context["server"] = store
    if (folder := first_steps.upload_folder(source)) is not None:
        files = Upload.objects.filter(customer=customer, name__startswith=folder).order_by("-uploaded_at")
        context |= {"inbox": f"{inbox(customer)}/{folder}", "uploads": files[:SHOWN_UPLOADS]}
    return render(request, "onboarding/source.html", source_frame(customer, connection) | context)


@button(Right.CONFIGURE)
def upload_more(request: HttpRequest, actor: Actor, source: Source) -> HttpResponse:
    folder, files = first_steps.upload_folder(source), request.FILES.getlist("files")
    if folder is None or not files:
        raise Refused("Choose a file." if not files else "This source reads no folder of the inbox.")
    names = first_steps.upload_files(actor, source.customer, folder, files)
    return back(request, f"Uploaded {', '.join(names)}. The source reads {source.declared['path']}.")


@button(Right.CONFIGURE)
def remove_upload(request: HttpRequest, actor: Actor, upload: Upload) -> HttpResponse:
    uploads.remove(actor, upload)
    samples.forget(upload.customer)
    return back(request, f"Removed {upload.name}.")


@button(Right.CONFIGURE)
def read_again(request: HttpRequest, actor: Actor, customer: Customer) -> HttpResponse:
    samples.forget(customer)
    return back(request)


urlpatterns = [
    path("connections/<int:connection>/feeds/new/", new_feed, name="new_feed"),
    path("customers/<int:customer>/sources/new/", new_source, name="new_source"),
    path("customers/<int:customer>/sources/upload/", upload_source, name="upload_source"),
    path("customers/<int:customer>/sources/read-again/", read_again, name="read_again"),
    path("sources/<int:source>/", edit_source, name="edit_source"),
    path("sources/<int:source>/upload/", upload_more, name="upload_more"),
    path("uploads/<int:upload>/remove/", remove_upload, name="remove_upload"),
]
