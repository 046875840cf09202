"""Tokens for the API."""

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import path, reverse
from django.utils.cache import add_never_cache_headers

from feeds.actions import tokens as actions
from feeds.actions.actor import Actor, Right, Role, right_over
from feeds.base.errors import Invalid
from feeds.models import Customer, Token
from feeds.views.forms import offer, show_error
from feeds.views.guards import back, button, page
from feeds.views.lists import page_of

A_PAGE = 50


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What it is for, such as Airflow. The audit shows this name.")
    role = forms.TypedChoiceField(
        coerce=Role, initial=Role.OPERATOR, help_text="An operator can upload files and start runs for one customer."
    )
    customer = forms.ModelChoiceField(Customer.objects.none(), required=False, empty_label="All, for staff and admins")
    days = forms.IntegerField(label="Days until it expires", required=False, help_text="Empty: until it is revoked.")

    def __init__(self, actor: Actor, data: QueryDict) -> None:
        super().__init__(data or None)
        roles = [role for role in Role if actor.may(right_over(role))]
        offer(self.fields["role"], [(role.value, role.label) for role in roles])
        offer(self.fields["customer"], Customer.current())


@page(Right.CONFIGURE)
def tokens(request: HttpRequest, actor: Actor) -> HttpResponse:
    shown = page_of(request, Token.objects.select_related("customer"), A_PAGE)
    return render(request, "api/tokens.html", {"page": shown})


@page(Right.CONFIGURE)
def new_token(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = TokenForm(actor, request.POST)
    if form.is_valid():
        try:
            token, secret = actions.add_token(actor, **form.cleaned_data)
        except Invalid as error:
            show_error(form, error)
        else:
            shown = render(request, "api/token.html", {"token": token, "secret": secret, "site": settings.SITE_URL})
            add_never_cache_headers(shown)
            return shown
    context = {"title": "New token", "form": form, "submit": "Make the token", "cancel": reverse("tokens")}
    return render(request, "form_page.html", context)


@button(Right.CONFIGURE)
def revoke(request: HttpRequest, actor: Actor, token: Token) -> HttpResponse:
    actions.revoke(actor, token)
    return back(request, f"{token.name} is revoked.")


urlpatterns = [
    path("tokens/", tokens, name="tokens"),
    path("tokens/new/", new_token, name="new_token"),
    path("tokens/<int:token>/revoke/", revoke, name="revoke_token"),
]
