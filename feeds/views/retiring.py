"""The buttons that retire a customer, source, connection or feed, and bring it back."""

from django.http import HttpRequest, HttpResponse
from django.urls import path

from feeds.actions.actor import Actor, Right
from feeds.actions.configuring import retire as retiring
from feeds.views.guards import back, button


@button(Right.CONFIGURE)
def retire(request: HttpRequest, actor: Actor, **named: retiring.Subject) -> HttpResponse:
    [subject] = named.values()
    retiring.retire(actor, subject)
    return back(request, f"{subject} is retired. Its history stays.")


@button(Right.CONFIGURE)
def bring_back(request: HttpRequest, actor: Actor, **named: retiring.Subject) -> HttpResponse:
    [subject] = named.values()
    retiring.bring_back(actor, subject)
    return back(request, f"{subject} is back.")


urlpatterns = [
    path(f"{kind}s/<int:{kind}>/{view.__name__.replace('_', '-')}/", view, name=f"{view.__name__}_{kind}")
    for kind in ("customer", "source", "connection", "feed")
    for view in (retire, bring_back)
]
