"""The page that the customer's engineer opens. The link is all the right that they have."""

from contextlib import suppress

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django_scopes import scope, scopes_disabled

from feeds.actions.destinations import engineer_links
from feeds.actions.destinations.changing import with_destination
from feeds.actions.destinations.policies import instructions_for
from feeds.base.errors import FeedportError, Refused
from feeds.base.settings import Json
from feeds.destinations import DESTINATIONS
from feeds.models import EngineerLink
from feeds.views.destinations.setup import identity_of
from feeds.views.forms import SettingsForm, show_error

SELDOM_NEEDED = ("endpoint_url", "encryption", "kms_key", "expected_owner", "acl", "checksums", "upload", "files_stay")


@login_not_required
@never_cache
@sensitive_post_parameters()
def enter_destination(request: HttpRequest, token: str) -> HttpResponse:
    with scopes_disabled():
        link = engineer_links.find_link(token)
    if link:
        with scope(customer=link.customer_id), suppress(Refused):  # if it went live with another destination
            return _form_page(request, link)
    return render(request, "destinations/link_gone.html", status=404)


def _form_page(request: HttpRequest, link: EngineerLink) -> HttpResponse:
    connection, declaration = link.connection, DESTINATIONS[link.kind]
    data = request.POST if request.method == "POST" else None
    form = SettingsForm(declaration, data, fixed=engineer_links.fixed_settings(link))
    context: Json = {"link": link, "connection": connection, "customer": link.customer, "kind": declaration.title}
    if form.is_valid():
        try:
            context["checks"] = checks = engineer_links.enter_destination(link, form.settings)
            context["is_saved"] = engineer_links.is_usable(checks)
        except FeedportError as error:
            show_error(form, error)
        with suppress(Refused):  # a reader that does not suit this kind of bucket is for staff to mend
            instructions = instructions_for(connection, with_destination(connection, form.settings))
            context["instructions"] = [
                instruction for instruction in instructions if instruction.is_for_reader or not context.get("is_saved")
            ]
    if context.get("is_saved"):
        whole = {"HX-Retarget": "#main", "HX-Reselect": "#main"}
        return HttpResponse(render_to_string("destinations/link_done.html", context, request), headers=whole)
    if connection.has_gone_live:
        assert connection.settings.destination
        context["facts"] = connection.settings.destination.facts()
    else:
        context |= identity_of(engineer_links.engineer_of(link), link.customer, link.kind)
    return render(request, "destinations/link.html", context | {"form": form, "seldom_needed": SELDOM_NEEDED})


urlpatterns = [path("enter/<str:token>/", enter_destination, name="enter_destination")]
