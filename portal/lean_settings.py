"""For commands whose start-up time counts, and which serve no page and know no person."""

from portal.settings import *  # noqa: F403

INSTALLED_APPS = ["feeds"]
