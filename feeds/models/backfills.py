from django.db import models

from feeds.models.connections import Feed
from feeds.models.customers import Owned


class Backfill(Owned):
    """A range of days that was asked for at once, and is reported as one."""

    class Which(models.TextChoices):
        MISSING = "missing", "Days that the partner does not have"
        FAILED = "failed", "Failed days"
        ALL = "all", "All days, replacing those delivered"

    feed = models.ForeignKey(Feed, models.CASCADE, related_name="backfills")
    first = models.DateField()
    last = models.DateField()
    which = models.CharField(max_length=10, choices=Which)

    def __str__(self) -> str:
        return f"Backfill of {self.first} to {self.last}"
