"""What load balancers and Prometheus ask."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.utils.crypto import constant_time_compare

from feeds.actions.actor import FEEDPORT
from feeds.actions.upkeep.health import readiness


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok", content_type="text/plain")


@login_not_required
def readyz(request: HttpRequest) -> HttpResponse:
    """Anyone may learn whether, and only the token's holder why not."""
    parts = readiness()
    is_ready = all(parts.values())
    return JsonResponse({"ready": is_ready} | (parts if _has_token(request) else {}), status=200 if is_ready else 503)


@login_not_required
def metrics(request: HttpRequest) -> HttpResponse:
    if not _has_token(request):
        words = "Send FEEDPORT_METRICS_TOKEN as a bearer token."
        return HttpResponse(words, content_type="text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

    from feeds.actions.upkeep.metrics import Metrics

    with FEEDPORT.scope():
        return HttpResponse(generate_latest(Metrics()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


def _has_token(request: HttpRequest) -> bool:
    given = request.headers.get("Authorization", "")
    return bool(settings.METRICS_TOKEN) and constant_time_compare(given, f"Bearer {settings.METRICS_TOKEN}")


urlpatterns = [path(view.__name__, view, name=view.__name__) for view in (healthz, readyz, metrics)]
