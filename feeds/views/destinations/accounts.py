"""The admins' pages for Feedport's own cloud accounts."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from feeds.actions.actor import Actor, Right
from feeds.actions.destinations import hosting
from feeds.base.errors import Refused
from feeds.destinations.accounts import ACCOUNTS
from feeds.models import CloudAccount
from feeds.views.forms import SettingsForm, show_error
from feeds.views.guards import button, page

SIGN_IN_FIRST = ["project", "region", "location", "access_key_id", "secret_access_key", "service_account_key"]


@page(Right.ADMINISTER)
def accounts(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = {"accounts": CloudAccount.objects.all(), "kinds": {kind: ACCOUNTS[kind].title for kind in ACCOUNTS}}
    return render(request, "destinations/accounts.html", context)


@page(Right.ADMINISTER)
def edit_account(request: HttpRequest, actor: Actor, cloud_account: CloudAccount | None = None) -> HttpResponse:
    current = ACCOUNTS.build(cloud_account.revealed()) if cloud_account else None
    kind = current.kind if current else request.GET.get("kind", "")
    if kind not in ACCOUNTS:
        return redirect("cloud_accounts")
    data = request.POST if request.method == "POST" else None
    form = SettingsForm(ACCOUNTS[kind], data, current=current, fixed={"kind": kind})
    naming = AccountNameForm(data) if not cloud_account else None
    form.order_fields(SIGN_IN_FIRST)
    if form.is_valid() and (not naming or naming.is_valid()):
        try:
            name = naming.cleaned_data["name"] if naming else str(cloud_account)
            hosting.save_account(actor, name, form.settings, is_new=not cloud_account)
        except Refused as error:
            show_error(naming or form, error)
        else:
            messages.success(request, f"The account {name} is saved.")
            return redirect("cloud_accounts")
    context = {
        "title": f"{ACCOUNTS[kind].title} account {cloud_account or ''}".strip(),
        "lede": "Staff can use it only for the buckets that it hosts, and for roles that trust it.",
        "form": form,
        "naming": naming,
        "cancel": reverse("cloud_accounts"),
    }
    return render(request, "destinations/account.html", context)


class AccountNameForm(forms.Form):
    name = forms.CharField(help_text="What staff and definition files call it, such as ours-eu. It cannot be changed.")


@button(Right.ADMINISTER)
def remove_account(request: HttpRequest, actor: Actor, cloud_account: CloudAccount) -> HttpResponse:
    hosting.remove_account(actor, cloud_account)
    messages.success(request, "The account is removed. Its buckets were not touched.")
    return redirect("cloud_accounts")


urlpatterns = [
    path("cloud-accounts/", accounts, name="cloud_accounts"),
    path("cloud-accounts/new/", edit_account, name="new_cloud_account"),
    path("cloud-accounts/<int:cloud_account>/", edit_account, name="edit_cloud_account"),
    path("cloud-accounts/<int:cloud_account>/remove/", remove_account, name="remove_cloud_account"),
]
