from django.db import models
from django.utils import timezone

from feeds.models.connections import Feed
from feeds.models.customers import Owned
from feeds.models.runs import Run


class PullKey(Owned):
    """What a partner signs in with to fetch a feed."""

    feed = models.ForeignKey(Feed, models.CASCADE, related_name="pull_keys")
    login = models.CharField(max_length=40, unique=True)
    # A generated password is too long to guess, so a fast hash protects it as well as a slow one.
    digest = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now)
    created_by = models.CharField(max_length=254)
    expires_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.login

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class Fetch(Owned):
    """One request to a feed's URL."""

    feed = models.ForeignKey(Feed, models.CASCADE, related_name="fetches")
    at = models.DateTimeField(default=timezone.now)
    address = models.CharField(max_length=64)
    agent = models.CharField(max_length=200)
    login = models.CharField(max_length=40, blank=True)  # only one of ours: anything else could be a password
    asked_date = models.DateField(null=True)
    status = models.PositiveSmallIntegerField()
    reason = models.TextField(blank=True)  # why it was not served, for staff
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="fetches")
    size = models.PositiveBigIntegerField(default=0)
    is_complete = models.BooleanField(default=False)

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "fetches"
        indexes = [models.Index(fields=["feed", "-id"])]

    def __str__(self) -> str:
        return f"fetch {self.pk}"
