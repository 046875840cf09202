"""A delivery's receipt, and sending it again."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from feeds.actions.actor import Actor, Right
from feeds.actions.deliveries import resending, runs
from feeds.models import Delivery, File
from feeds.views.attention import shown_status
from feeds.views.guards import back, button, page


@page(Right.SEE_STATUS)
def receipt(request: HttpRequest, actor: Actor, delivery: Delivery) -> HttpResponse:
    context = {
        "delivery": delivery,
        "status": shown_status(delivery),
        "files": File.objects.filter(result__run=delivery.delivered_run_id or 0),
    }
    return render(request, "customers/receipt.html", context)


@button(Right.EXPORT)
def re_export(request: HttpRequest, actor: Actor, delivery: Delivery) -> HttpResponse:
    """One click for a day that is in trouble. For one that stands delivered, first show what would change."""
    if delivery.delivered_run_id and delivery.delivered_run_id == delivery.latest_run_id and "sure" not in request.POST:
        return redirect("run", runs.preview_re_export(actor, delivery).pk)
    run = runs.re_export(actor, delivery)
    if "/runs/" in request.headers.get("Referer", ""):
        return redirect("run", run.pk)
    return back(request, f"{delivery.date.day} {delivery.date:%B} is being exported again.")


@button(Right.EXPORT)
def resend(request: HttpRequest, actor: Actor, delivery: Delivery) -> HttpResponse:
    return redirect("run", resending.resend(actor, delivery).pk)


urlpatterns = [
    path("deliveries/<int:delivery>/", receipt, name="receipt"),
    path("deliveries/<int:delivery>/re-export/", re_export, name="re_export"),
    path("deliveries/<int:delivery>/resend/", resend, name="resend"),
]
