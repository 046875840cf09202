"""Access to destinations: setting it up, proving it and handing it over."""

from django.urls import include, path

urlpatterns = [path("", include(f"{__name__}.{area}")) for area in ("accounts", "host_keys", "link", "policy", "setup")]
