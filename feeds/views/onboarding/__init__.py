"""Onboarding, step by step. The same pages serve to change what was set up."""

from feeds.views.onboarding import destination, documents, going_live, mapping, schedule, sources, start, steps, survey

AREAS = (start, steps, destination, sources, survey, mapping, documents, schedule, going_live)
urlpatterns = [pattern for area in AREAS for pattern in area.urlpatterns]
