"""Onboarding, step by step. The same pages serve to change what was set up."""

from django.urls import include, path

AREAS = [
    "start",
    "steps",
    "destination",
    "sources",
    "survey",
    "mapping",
    "preview",
    "documents",
    "schedule",
    "going_live",
]
urlpatterns = [path("", include(f"{__name__}.{area}")) for area in AREAS]
