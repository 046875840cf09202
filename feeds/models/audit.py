from django.db import models
from django.utils import timezone

from feeds.models.customers import Customer
from feeds.models.fields import OrderedJSONField
from feeds.models.scoping import OwnedManager


class AuditEntry(models.Model):
    customer = models.ForeignKey(Customer, models.CASCADE, null=True, related_name="+")
    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=254)
    action = models.CharField(max_length=100)
    subject = models.CharField(max_length=300)
    changes = OrderedJSONField(default=list)  # [place, before, after], with secrets masked

    objects = OwnedManager()

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.subject}"
