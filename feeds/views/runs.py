"""A run's page, and the buttons that steer it."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django_htmx.http import HttpResponseClientRefresh

from feeds.actions.actor import Actor, Right
from feeds.actions.deliveries import resending, runs
from feeds.models import File, Run, RunStatus
from feeds.models.runs import UNDER_WAY
from feeds.partners.base import Correction
from feeds.views.guards import back, button, page

CORRECTIONS = {
    Correction.REPLACE: "The new files take the place of those that the partner has.",
    Correction.NEW_VERSION: "The partner gets a new version, and keeps the earlier file.",
    Correction.NEW_TIMESTAMP: "The partner gets a new export under a new time.",
}


@page(Right.SEE_DATA)
def run_page(request: HttpRequest, actor: Actor, run: Run) -> HttpResponse:
    context: dict[str, object] = {
        "run": run,
        "delivery": run.delivery,
        "is_latest": run.delivery is not None and run.delivery.latest_run_id == run.pk,
        "can_revert": resending.can_revert_to(run),
        "others": run.delivery.runs.exclude(pk=run.pk).order_by("-pk")[:10] if run.delivery else [],
    }
    if run.compared_with and run.status == RunStatus.VALID:
        before, after = (set(_names(one)) for one in (run.compared_with, run))
        correction = run.version.frozen.correction
        gone = sorted(before - after) if correction == Correction.REPLACE else []
        context |= {"correction": CORRECTIONS[correction], "removed_files": gone}
    return render(request, "runs/run.html", context)


def _names(run: Run) -> list[str]:
    return list(File.objects.filter(result__run=run).values_list("name", flat=True))


@page(Right.SEE_DATA)
def run_progress(request: HttpRequest, actor: Actor, run: Run) -> HttpResponse:
    """Polled while a run works. When it stops, the page around it loads again."""
    if run.status in UNDER_WAY or "HX-Request" not in request.headers:
        return render(request, "runs/progress.html", {"run": run})
    return HttpResponseClientRefresh()


@button(Right.EXPORT)
def retry(request: HttpRequest, actor: Actor, run: Run) -> HttpResponse:
    runs.retry(actor, run)
    return redirect("run", run.pk)


@button(Right.CONFIGURE)
def release(request: HttpRequest, actor: Actor, run: Run) -> HttpResponse:
    runs.release(actor, run)
    return back(request, f"{run.delivery} is released.")


@button(Right.EXPORT)
def cancel(request: HttpRequest, actor: Actor, run: Run) -> HttpResponse:
    runs.cancel(actor, run)
    return back(request, "The run is cancelled.")


@button(Right.EXPORT)
def revert(request: HttpRequest, actor: Actor, run: Run) -> HttpResponse:
    return redirect("run", resending.revert(actor, run).pk)


urlpatterns = [
    path("runs/<int:run>/", run_page, name="run"),
    path("runs/<int:run>/progress/", run_progress, name="run_progress"),
    path("runs/<int:run>/retry/", retry, name="retry"),
    path("runs/<int:run>/revert/", revert, name="revert"),
    path("runs/<int:run>/release/", release, name="release"),
    path("runs/<int:run>/cancel/", cancel, name="cancel"),
]
