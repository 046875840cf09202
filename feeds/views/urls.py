from django.urls import include, path

AREAS = [
    "home",
    "audit",
    "connections",
    "customers",
    "deliveries",
    "downloads",
    "erasure",
    "feeds",
    "retiring",
    "runs",
]
urlpatterns = [path("", include(f"feeds.views.{area}")) for area in AREAS]
