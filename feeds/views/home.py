from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from feeds.actions.actor import Actor, Right
from feeds.views.access import page


@page(Right.SEE_STATUS)
def home(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(request, "base.html")


urlpatterns = [path("", home, name="home")]
