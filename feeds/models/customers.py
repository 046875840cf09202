import uuid
from datetime import date
from zoneinfo import ZoneInfo

from django.db import models
from django.utils.timezone import now

from feeds.models.retiring import Retirable
from feeds.models.scoping import CustomerManager, OwnedManager


class Customer(Retirable):
    slug = models.SlugField(max_length=63, unique=True)
    name = models.CharField(max_length=200)
    timezone = models.CharField(max_length=64)
    external_id = models.UUIDField(default=uuid.uuid4)  # what the customer's AWS roles must ask for; no secret
    ssh_public_key = models.TextField(blank=True)
    ssh_private_key = models.TextField(blank=True)  # encrypted
    created_at = models.DateTimeField(auto_now_add=True)

    objects = CustomerManager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def current(cls) -> models.QuerySet["Customer"]:
        return cls.objects.filter(retired_at=None)

    @classmethod
    def lock(cls, pk: int) -> "Customer":
        """Changes to a customer's settings take turns, until the end of the transaction."""
        return cls.objects.select_for_update(no_key=True).get(pk=pk)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def today(self) -> date:
        return now().astimezone(self.zone).date()


class Owned(models.Model):
    customer = models.ForeignKey(Customer, models.CASCADE, related_name="+")

    objects = OwnedManager()

    class Meta:
        abstract = True
