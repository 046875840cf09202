"""Puts the API together. To add an area, write a module with a `router` and list it here."""

from functools import cache

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import URLPattern, path, re_path
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI

from feeds.api import declarations
from feeds.api.errors import Error, StrictJson, handle_errors, problem
from feeds.api.guards import Token
from feeds.api.manual import Manual
from feeds.base.settings import Json

AREAS = ["exporting", "deliveries", "files", "configuring", "onboarding", "destinations", "alerts", "erasure", "people"]

api = NinjaAPI(title="Feedport", version="1", urls_namespace="api", auth=Token(), parser=StrictJson(), openapi_url=None)
handle_errors(api)
for area in AREAS:
    api.add_router("", f"feeds.api.{area}.router")


@cache
def specification() -> Json:
    described: Json = dict(api.get_openapi_schema(path_prefix="/api/v1/"))
    error = Error.model_json_schema(ref_template="#/components/schemas/{model}")
    described["components"]["schemas"] |= declarations.components() | error.pop("$defs") | {"Error": error}
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for operations in described["paths"].values():
        for operation in operations.values():
            operation["operationId"] = operation["summary"].lower().replace(" ", "_")
            operation["summary"] = operation["summary"].capitalize()
            operation["responses"]["4XX"] = {"description": "Refused. Nothing was changed.", "content": content}
    return described


def openapi(request: HttpRequest) -> HttpResponse:
    return JsonResponse(specification())


def docs(request: HttpRequest) -> HttpResponse:
    return render(request, "api/docs.html", {"manual": Manual(specification())})


@csrf_exempt
def not_found(request: HttpRequest) -> HttpResponse:
    return problem(404, "There is no such endpoint.", "See /api/v1/docs.")


app_name = "api"
urlpatterns = [
    path("openapi.json", openapi, name="openapi"),
    path("docs", docs, name="docs"),
    *(pattern for pattern in api.urls[0] if isinstance(pattern, URLPattern) and pattern.name != "api-root"),
    re_path("", not_found, name="not_found"),
]
for pattern in urlpatterns:
    login_not_required(pattern.callback)  # endpoints ask for a token instead
