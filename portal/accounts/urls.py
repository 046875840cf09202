from django.http import Http404, HttpRequest, HttpResponse
from django.urls import include, path

from feeds.actions.actor import Actor, Right
from feeds.views.guards import page


@page(Right.SEE_STATUS)
def closed(request: HttpRequest, actor: Actor) -> HttpResponse:
    """An address says whose invitation and whose single sign-on an account is, so its owner changes neither."""
    raise Http404


urlpatterns = [
    path("people/", include("portal.accounts.views")),
    path("accounts/email/", closed),
    path("accounts/3rdparty/", closed),
    path("accounts/", include("allauth.urls")),
]
