from django.urls import include, path

urlpatterns = [
    path("", include("portal.monitoring")),
    path("", include("portal.accounts.urls")),
    path("", include("feeds.views.urls")),
]
