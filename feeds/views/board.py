"""Every connection's way to Live, at a glance."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.onboarding.progress import Party, Progress, Step, progress_of
from feeds.models import Connection
from feeds.views.guards import page
from feeds.views.lists import page_of, search_of, with_every_word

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
    found = with_every_word(Connection.current().select_related("customer"), words, "name", "partner", "customer__name")
    return found.filter(partner=partner) if partner else found


def cards_of(connections: QuerySet[Connection], limit: int) -> list[Card]:
    """For those that are not live yet, oldest first."""
    waiting = list(connections.filter(went_live_at=None).order_by("created_at")[:limit])
    progress = progress_of(waiting)
    return [Card(connection, progress[connection.pk]) for connection in waiting]


@page(Right.CONFIGURE)
def board(request: HttpRequest, actor: Actor) -> HttpResponse:
    search = search_of(request)
    connections = current_connections(search)
    cards = cards_of(connections, CARDS)
    live = connections.exclude(went_live_at=None).order_by("-went_live_at", "pk")
    context = {
        "search": search,
        "columns": [(step, [card for card in cards if card.progress.step == step]) for step in list(Step)[1:]],
        "has_more": len(cards) == CARDS,
        "page": page_of(request, live, LIVE_A_PAGE),
    }
    return render(request, "home/board.html", context)


urlpatterns = [path("board/", board, name="board")]
