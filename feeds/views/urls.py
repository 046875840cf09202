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
    "onboarding",
    "pull",
    "record_types",
    "retiring",
    "runs",
    "tokens",
    "watching",
]
urlpatterns = [path("", include(f"feeds.views.{area}")) for area in AREAS]
