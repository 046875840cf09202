"""Every connection's way to Live, at a glance."""

from dataclasses import dataclass
from datetime import timedelta

from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.progress import Party, Progress, Step, progress_of
from feeds.models import Connection
from feeds.views.access import page

CARDS, LIVE_A_PAGE = 100, 15
STALLED_AFTER = timedelta(days=3)


@dataclass(frozen=True)
class Card:
    connection: Connection
    progress: Progress

    @property
    def is_blocked(self) -> bool:
        """Someone outside must act, or nobody has finished it for days."""
        return self.progress.waiting_for != Party.STAFF or timezone.now() - self.connection.created_at > STALLED_AFTER


def current_connections(words: str = "", partner: str = "") -> QuerySet[Connection]:
    found = Connection.objects.filter(retired_at=None, customer__retired_at=None).select_related("customer")
    for word in words.split()[:10]:
        found = found.filter(Q(name__icontains=word) | Q(partner__icontains=word) | Q(customer__name__icontains=word))
    return found.filter(partner=partner) if partner else found


def cards_of(connections: QuerySet[Connection], limit: int) -> list[Card]:
    """For those that are not live yet, oldest first."""
    waiting = list(connections.filter(went_live_at=None).order_by("created_at")[:limit])
    progress = progress_of(waiting)
    return [Card(connection, progress[connection.pk]) for connection in waiting]


@page(Right.CONFIGURE)
def board(request: HttpRequest, actor: Actor) -> HttpResponse:
    search = request.GET.get("q", "").replace("\0", "").strip()
    connections = current_connections(search)
    cards = cards_of(connections, CARDS)
    live = connections.exclude(went_live_at=None).order_by("-went_live_at", "pk")
    context = {
        "search": search,
        "columns": [(step, [card for card in cards if card.progress.step == step]) for step in list(Step)[1:]],
        "has_more": len(cards) == CARDS,
        "page": Paginator(live, LIVE_A_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "home/board.html", context)


urlpatterns = [path("board/", board, name="board")]
