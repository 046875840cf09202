from django.db import models
from django.utils import timezone

from feeds.models.customers import Customer
from feeds.models.scoping import OwnedManager


class Token(models.Model):
    """What a program signs in to the API with. One of a staff role belongs to no customer."""

    customer = models.ForeignKey(Customer, models.CASCADE, null=True, related_name="+")
    name = models.CharField(max_length=100)
    role = models.CharField(max_length=10)
    # A generated token is too long to guess, so a fast hash protects it as well as a slow one.
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)  # to tell which is which
    created_at = models.DateTimeField(default=timezone.now)
    created_by = models.CharField(max_length=254)
    expires_at = models.DateTimeField(null=True)
    used_at = models.DateTimeField(null=True)

    objects = OwnedManager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"token {self.name} (…{self.ending})"

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()
