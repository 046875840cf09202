from django.urls import include, path

urlpatterns = [
    path("", include("portal.monitoring")),
    path("api/v1/", include("feeds.api.urls")),
    path("", include("portal.accounts.urls")),
    path("", include("feeds.views.urls")),
]
