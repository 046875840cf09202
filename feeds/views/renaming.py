"""The pages that rename a feed or a source."""

from collections.abc import Callable

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from feeds.actions.actor import Actor, Right
from feeds.actions.configuring import renaming
from feeds.base.errors import Refused
from feeds.models import Feed, Source
from feeds.views.forms import show_error
from feeds.views.guards import page


class NameForm(forms.Form):
    name = forms.CharField(
        help_text="Lower-case letters, digits, - and _. Change it in any script or definition file that uses it, too."
    )


@page(Right.CONFIGURE)
def rename_feed(request: HttpRequest, actor: Actor, feed: Feed) -> HttpResponse:
    return _rename(request, feed, lambda name: renaming.rename_feed(actor, feed, name), reverse("feed", args=[feed.pk]))


@page(Right.CONFIGURE)
def rename_source(request: HttpRequest, actor: Actor, source: Source) -> HttpResponse:
    done = reverse("customer", args=[source.customer_id])
    return _rename(request, source, lambda name: renaming.rename_source(actor, source, name), done)


def _rename(request: HttpRequest, subject: Feed | Source, rename: Callable[[str], None], done: str) -> HttpResponse:
    form, title = NameForm(request.POST or None, initial={"name": subject.name}), f"Rename {subject.name}"
    if form.is_valid():
        try:
            rename(form.cleaned_data["name"])
            return redirect(done)
        except Refused as error:
            show_error(form, error)
    context = {"title": title, "lede": "Its history stays with it.", "form": form, "submit": "Rename", "cancel": done}
    return render(request, "form_page.html", context)


urlpatterns = [
    path("feeds/<int:feed>/rename/", rename_feed, name="rename_feed"),
    path("sources/<int:source>/rename/", rename_source, name="rename_source"),
]
