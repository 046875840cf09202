"""The frame around each step, and the way from one to the next."""

from dataclasses import dataclass

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse

from feeds.actions.actor import Actor, Right
from feeds.actions.onboarding.progress import Step, progress_of
from feeds.models import Connection, Customer, Feed
from feeds.views.guards import page

PAGES = {
    Step.PARTNER: "connection",
    Step.DESTINATION: "edit_destination",
    Step.SOURCE: "new_feed",
    Step.MAPPING: "mappings",
    Step.TEST: "try_feeds",
    Step.GO_LIVE: "go_live",
}


@dataclass(frozen=True)
class StepLink:
    step: Step
    url: str
    is_done: bool
    is_current: bool


def frame(connection: Connection | None, current: Step) -> dict[str, object]:
    """What `onboarding/step.html` needs."""
    if not connection:
        return {"marks": [StepLink(step, "", False, step == current) for step in Step]}
    progress = progress_of([connection])[connection.pk]
    marks = [
        StepLink(step, reverse(PAGES[step], args=[connection.pk]), step in progress.done, step == current)
        for step in Step
    ]
    return {"connection": connection, "customer": connection.customer, "marks": marks, "progress": progress}


def next_page(connection: Connection, after: Step) -> str:
    """That of the first later step that is not done."""
    done = progress_of([connection])[connection.pk].done
    step = next((step for step in Step if step > after and step not in done), None)
    return reverse(PAGES[step] if step else "connection", args=[connection.pk])


def say_saved(request: HttpRequest, customer: Customer) -> None:
    waiting = Feed.current().filter(customer=customer).exclude(version=F("latest")).select_related("connection")
    names = ", ".join(f"{feed.connection.name}/{feed.name}" for feed in waiting)
    later = f" The new version of {names} takes over once its dry run passes." if names else ""
    messages.success(request, f"Saved.{later}")


@page(Right.CONFIGURE)
def onboard_resume(request: HttpRequest, actor: Actor, connection: Connection) -> HttpResponse:
    return redirect(next_page(connection, Step.PARTNER))


urlpatterns = [path("connections/<int:connection>/onboard/", onboard_resume, name="onboard_resume")]
