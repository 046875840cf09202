import uuid

from django.db import models
from django.utils import timezone

from feeds.models.customers import Customer
from feeds.models.deliveries import Delivery
from feeds.models.scoping import OwnedManager


class AlertKind(models.TextChoices):
    """In the order that they are sent."""

    SILENT = "silent", "Workers silent"
    FAILED = "failed"
    HELD = "held"
    LATE = "late"
    UNCOLLECTED = "uncollected"
    FILES_GONE = "files_gone", "Files gone"
    CHANGED = "changed"
    ODD = "odd", "Unusual"
    RECOVERED = "recovered"


class Alert(models.Model):
    """One change of state. Alerts about Feedport itself have no customer and no delivery."""

    customer = models.ForeignKey(Customer, models.CASCADE, null=True, related_name="+")
    delivery = models.ForeignKey(Delivery, models.CASCADE, null=True, related_name="alerts")
    kind = models.CharField(max_length=12, choices=AlertKind)
    cause = models.TextField()  # never quotes the customer's data
    ends = models.JSONField(default=list)  # of a recovery: the kinds of alert that it ends
    raised_at = models.DateTimeField(default=timezone.now)
    is_open = models.BooleanField(default=False)  # until its problem is over
    is_addressed = models.BooleanField(default=False)  # whether it has been put in messages

    objects = OwnedManager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["delivery", "kind"], condition=models.Q(is_open=True), name="one_open_alert_of_a_kind"
            )
        ]
        indexes = [models.Index(fields=["id"], condition=models.Q(is_addressed=False), name="alerts_to_address")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()}: {self.about}"

    @property
    def about(self) -> str:
        return str(self.delivery or "Feedport")

    @property
    def path(self) -> str:
        """Of the page where it can be put right."""
        return f"/alerts/{self.pk}/"


class ChannelKind(models.TextChoices):
    APPRISE = "apprise", "Slack, Teams or another service"
    WEBHOOK = "webhook", "Signed webhook"


class Channel(models.Model):
    """Somewhere to send alerts. Without a customer it is staff's, and gets those of all customers."""

    customer = models.ForeignKey(Customer, models.CASCADE, null=True, related_name="+")
    name = models.CharField(max_length=100)
    kind = models.CharField(max_length=10, choices=ChannelKind)
    alert_kinds = models.JSONField()
    encrypted = models.TextField()  # its address, and a webhook's signing secret

    objects = OwnedManager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Message(models.Model):
    """Alerts of one kind, on their way to a channel or a person."""

    customer = models.ForeignKey(Customer, models.CASCADE, null=True, related_name="+")  # the recipient's
    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="messages")
    email = models.EmailField(blank=True)
    uid = models.UUIDField(default=uuid.uuid4)  # the same at each attempt, so that a receiver can spot a repeat
    content = models.JSONField()  # as a webhook gets it
    attempts = models.PositiveIntegerField(default=0)
    next_attempt_at = models.DateTimeField(default=timezone.now)
    problem = models.TextField(blank=True)
    sent_at = models.DateTimeField(null=True, db_index=True)

    objects = OwnedManager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return str(self.content["subject"])
