"""Who changed what."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from feeds.actions.actor import Actor, Right
from feeds.models import AuditEntry
from feeds.views.guards import page
from feeds.views.lists import search_of, with_every_word

ENTRIES_A_PAGE = 50


@page(Right.CONFIGURE)
def audit_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    search, before = search_of(request), request.GET.get("before", "")
    entries = with_every_word(AuditEntry.objects.select_related("customer"), search, "actor", "action", "subject")
    # Paged by id, since counting a long log would take most of the page's time.
    shown = list((entries.filter(pk__lt=before) if before.isdecimal() else entries)[: ENTRIES_A_PAGE + 1])
    older = shown[ENTRIES_A_PAGE - 1].pk if len(shown) > ENTRIES_A_PAGE else None
    return render(request, "audit.html", {"entries": shown[:ENTRIES_A_PAGE], "older": older, "search": search})


@page(Right.CONFIGURE)
def entry_page(request: HttpRequest, actor: Actor, audit_entry: AuditEntry) -> HttpResponse:
    return render(request, "audit_entry.html", {"entry": audit_entry})


urlpatterns = [
    path("audit/", audit_page, name="audit"),
    path("audit/<int:audit_entry>/", entry_page, name="audit_entry"),
]
