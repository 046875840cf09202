"""The state of Feedport's own processes, which belongs to no customer."""

from django.db import models
from django.utils import timezone


class Heartbeat(models.Model):
    name = models.CharField(max_length=300, unique=True)  # "beat", or an export worker's node name
    at = models.DateTimeField()
    since = models.DateTimeField(default=timezone.now)  # the end of its last silence
    slots = models.PositiveIntegerField(default=0)  # how many runs it can do at once

    def __str__(self) -> str:
        return self.name


class ChoreTurn(models.Model):
    name = models.CharField(max_length=100, unique=True)
    next_at = models.DateTimeField(default=timezone.now)
    busy_until = models.DateTimeField(null=True)  # renewed while an export worker is at it

    def __str__(self) -> str:
        return self.name
