from django.urls import include, path

AREAS = [
    "home",
]
urlpatterns = [path("", include(f"feeds.views.{area}")) for area in AREAS]
