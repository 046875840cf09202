from django.db import models
from django.utils import timezone

from feeds.models.customers import Owned
from feeds.models.runs import Run


class Erasure(Owned):
    """One person whom the customer's feeds leave out."""

    reference = models.CharField(max_length=100, blank=True)
    asked_by = models.CharField(max_length=254)
    asked_at = models.DateTimeField(default=timezone.now)
    salt = models.TextField()  # encrypted, and the same for all of a customer's erasures
    digests = models.JSONField()
    # Encrypted, and kept only while the search or a partner's forget event needs them.
    identifiers = models.TextField(blank=True)
    searched_to = models.PositiveBigIntegerField(default=0)  # a run's id
    unsearched = models.PositiveIntegerField(default=0)  # delivered runs whose files cannot tell
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"erasure {self.pk}"


class Trace(Owned):
    """A run whose files or rejects held an erased person."""

    erasure = models.ForeignKey(Erasure, models.CASCADE, related_name="traces")
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    records = models.PositiveBigIntegerField()
    rejects = models.PositiveBigIntegerField()
    was_sent = models.BooleanField()  # the partner has had those records, or may have

    class Meta:
        ordering = ["run"]
        constraints = [models.UniqueConstraint(fields=["erasure", "run"], name="one_trace_in_a_run")]

    def __str__(self) -> str:
        return f"{self.erasure} in {self.run}"
