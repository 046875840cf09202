from django.db import models
from django.utils import timezone

from feeds.models.connections import Feed
from feeds.models.customers import Owned


class DeliveryStatus(models.TextChoices):
    PENDING = "pending", "In progress"
    RETRYING = "retrying", "Trying again"
    DELIVERED = "delivered", "Delivered"
    READY = "ready", "Ready to be collected"
    COLLECTED = "collected", "Collected"
    WITH_REJECTS = "with_rejects", "Delivered with rejects"
    PARTLY_REPLACED = "partly_replaced", "Partly replaced"
    HELD = "held", "Held"
    FAILED = "failed", "Failed"
    SKIPPED = "skipped", "Skipped"
    CANCELLED = "cancelled", "Cancelled"
    SUPERSEDED = "superseded", "Superseded"


# `Feed.current` as a join, for queries over all deliveries.
OF_CURRENT_FEED = {"feed__retired_at": None, "feed__connection__retired_at": None, "customer__retired_at": None}
# The partner has, or can fetch, all that it is going to get.
AT_REST = (
    DeliveryStatus.DELIVERED,
    DeliveryStatus.READY,
    DeliveryStatus.COLLECTED,
    DeliveryStatus.WITH_REJECTS,
    DeliveryStatus.SKIPPED,
)


class Delivery(Owned):
    """One thing due. Its status follows its latest run; `delivered_run` is what the partner has."""

    feed = models.ForeignKey(Feed, models.CASCADE, related_name="deliveries")
    date = models.DateField()  # the business date, or the local date of `moment`
    moment = models.DateTimeField(null=True)  # for `all` and `changes` feeds
    status = models.CharField(max_length=20, choices=DeliveryStatus, default=DeliveryStatus.PENDING)
    due_at = models.DateTimeField(null=True)  # only what the schedule asks for has a deadline
    delivered_at = models.DateTimeField(null=True)  # the first live success
    collected_at = models.DateTimeField(null=True)  # when a partner that pulls first fetched `delivered_run`
    settled_at = models.DateTimeField(null=True)  # since when nothing is owed: delivered, skipped or overtaken
    latest_run = models.ForeignKey("Run", models.SET_NULL, null=True, related_name="+")
    delivered_run = models.ForeignKey("Run", models.SET_NULL, null=True, related_name="+")
    # Pairs of address and name, recorded before they are written, so that a later run can clear up.
    paths = models.JSONField(default=list)
    is_partly_replaced = models.BooleanField(default=False)
    recheck_at = models.DateTimeField(null=True, db_index=True)
    # The daily check: when it last looked at the destination, and what it found missing or changed there.
    inspected_at = models.DateTimeField(null=True)
    damage = models.TextField(blank=True)
    # Late data: when the source is next read again, and how the day then differed from what was delivered.
    look_at = models.DateTimeField(null=True, db_index=True)
    looking_until = models.DateTimeField(null=True, db_index=True)
    looked_at = models.DateTimeField(null=True)
    change = models.TextField(blank=True)
    last_seen = models.JSONField(default=list)  # the run that was compared, and the fingerprints found
    oddity = models.TextField(blank=True)  # that of `delivered_run`, for pages that show many deliveries

    class Meta:
        verbose_name_plural = "deliveries"
        constraints = [
            models.UniqueConstraint(
                fields=["feed", "date"], condition=models.Q(moment=None), name="one_delivery_a_day"
            ),
            models.UniqueConstraint(fields=["feed", "moment"], name="one_delivery_a_moment"),
        ]
        indexes = [
            models.Index(fields=["id"], condition=models.Q(damage__gt=""), name="deliveries_damaged"),
            models.Index(fields=["feed", "date"]),
            models.Index(fields=["status", "date"]),
            # All that on-time rates read. An index that starts with `due_at` would draw SQLite away from the next.
            models.Index(fields=["feed", "due_at", "settled_at"]),
            models.Index(fields=["due_at"], condition=models.Q(settled_at=None), name="deliveries_still_owed"),
            models.Index(fields=["date"], condition=~models.Q(change=""), name="deliveries_changed"),
        ]

    def __str__(self) -> str:
        when = f"{self.moment.astimezone(self.customer.zone):%Y-%m-%d %H:%M}" if self.moment else self.date
        return f"{self.feed} {when}"

    @property
    def has_changed(self) -> bool:
        """The source differs from what was delivered, and nobody is correcting it."""
        return bool(self.change) and self.status in AT_REST

    @property
    def is_overdue(self) -> bool:
        """Past its deadline, and still owed."""
        return not self.settled_at and self.is_late

    @property
    def is_late(self) -> bool:
        """It missed its deadline, whether or not it has been delivered since."""
        if self.due_at and self.settled_at:
            return self.settled_at > self.due_at
        return bool(self.due_at and self.due_at <= timezone.now())
