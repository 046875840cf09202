"""Puts the pages together. To add an area, write a module with `urlpatterns` and list it here."""

from django.urls import include, path

AREAS = [
    "home",
    "alerts",
    "audit",
    "board",
    "connections",
    "customers",
    "deliveries",
    "destinations",
    "downloads",
    "erasure",
    "feeds",
    "file_check",
    "joins",
    "onboarding",
    "pull",
    "record_types",
    "renaming",
    "retiring",
    "runs",
    "tables",
    "tokens",
    "watching",
]
urlpatterns = [path("", include(f"feeds.views.{area}")) for area in AREAS]
