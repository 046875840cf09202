from django.db import models
from django.utils import timezone

from feeds.engine.report import Finding, Problem, Tally
from feeds.models.connections import Feed, Version
from feeds.models.customers import Owned
from feeds.models.deliveries import Delivery
from feeds.models.fields import OrderedJSONField
from feeds.partners.route import Occasion
from feeds.partners.suffixes import FIRST_SUFFIX


class RunStatus(models.TextChoices):
    """`actions/deliveries/states.py` has the moves between these, and makes them all."""

    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting", "Waiting to try again"
    HELD = "held"
    DELIVERED = "delivered"
    VALID = "valid"  # a dry run that passed
    SKIPPED = "skipped"
    FAILED = "failed"
    CANCELLED = "cancelled"
    SUPERSEDED = "superseded"


UNDER_WAY = (RunStatus.QUEUED, RunStatus.RUNNING)
UNFINISHED = (*UNDER_WAY, RunStatus.WAITING)


class Purpose(models.TextChoices):
    SCHEDULED = "scheduled", "Scheduled run"
    EXPORT = "export"
    RE_EXPORT = "re_export", "Re-export"
    BACKFILL = "backfill"
    RESEND = "resend"
    REVERT = "revert"
    DRY = "dry", "Dry run"


class Run(Owned):
    feed = models.ForeignKey(Feed, models.CASCADE, related_name="runs")
    delivery = models.ForeignKey(Delivery, models.CASCADE, null=True, related_name="runs")  # none if dry
    version = models.ForeignKey(Version, models.CASCADE, related_name="runs")
    backfill = models.ForeignKey("Backfill", models.SET_NULL, null=True, related_name="runs")
    # For a dry run that shows what a re-export would change: the run that was delivered.
    compared_with = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    date = models.DateField()
    purpose = models.CharField(max_length=10, choices=Purpose)
    is_test = models.BooleanField(default=False)
    asked_by = models.CharField(max_length=254)
    released_by = models.CharField(max_length=254, blank=True)

    status = models.CharField(max_length=10, choices=RunStatus, default=RunStatus.QUEUED)
    step = models.CharField(max_length=200, blank=True)  # what a running run is doing, in words
    attempts = models.PositiveIntegerField(default=0)
    failed_attempts = models.PositiveIntegerField(default=0)
    lost_attempts = models.PositiveIntegerField(default=0)
    next_attempt_at = models.DateTimeField(default=timezone.now)
    lease = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)

    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)  # when the source was read; names and stamps use it
    changes_since = models.DateTimeField(null=True)
    is_partial = models.BooleanField(default=False)  # it has all of its feed's records, but not all of its lane's
    generated_at = models.DateTimeField(null=True)  # from here on, an attempt sends the archived files
    suffix = models.CharField(max_length=50, blank=True)  # of a new version, settled before the first write
    writing_since = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    records = models.PositiveBigIntegerField(default=0)
    rejected_records = models.PositiveBigIntegerField(default=0)
    oddity = models.TextField(blank=True)  # what is unusual about its counts
    journal = models.JSONField(default=dict)  # the route's recorded steps
    is_in_doubt = models.BooleanField(default=False)  # the partner may or may not have acted on it
    # Why it failed, waits or is held. This can quote the customer's data.
    side = models.CharField(max_length=12, blank=True)
    message = models.TextField(blank=True)
    fix = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["delivery"], condition=models.Q(status__in=UNFINISHED), name="one_unfinished_run"
            ),
        ]
        indexes = [models.Index(fields=["status", "next_attempt_at"]), models.Index(fields=["feed", "-id"])]

    def __str__(self) -> str:
        return f"run {self.pk}"

    @property
    def title(self) -> str:
        return "Test run" if self.is_test else self.get_purpose_display()

    @property
    def outcome(self) -> str:
        if self.is_in_doubt and self.status == RunStatus.WAITING:
            return "Outcome unknown"
        with_rejects = self.status == RunStatus.DELIVERED and self.rejected_records
        return "Delivered with rejects" if with_rejects else self.get_status_display()

    @property
    def is_dry(self) -> bool:
        return self.purpose == Purpose.DRY

    @property
    def can_be_cancelled(self) -> bool:
        """Cancelling a failed run says that nobody means to mend it."""
        if self.delivery and (self.delivery.is_partly_replaced or self.delivery.latest_run_id != self.pk):
            return False
        if self.status == RunStatus.RUNNING:
            return not self.writing_since
        return self.is_unfinished or bool(self.delivery and self.status in (RunStatus.HELD, RunStatus.FAILED))

    @property
    def is_unfinished(self) -> bool:
        return self.status in UNFINISHED

    @property
    def is_delta(self) -> bool:
        return self.changes_since is not None or self.is_partial

    @property
    def occasion(self) -> Occasion:
        assert self.started_at
        return Occasion(
            self.feed.name, self.date, self.started_at, self.is_delta, self.is_test, self.suffix or FIRST_SUFFIX
        )

    def fresh_delivery(self) -> Delivery:
        """As it is stored now, since others change it while the run works. A dry run has none."""
        assert self.delivery_id
        self.delivery = delivery = Delivery.objects.get(pk=self.delivery_id)
        if delivery.latest_run_id == self.pk:
            delivery.latest_run = self
        delivery.feed = self.feed
        return delivery

    def change(self, **changes: object) -> None:
        """Save these fields alone, so that what others have changed meanwhile stays."""
        for name, value in changes.items():
            setattr(self, name, value)
        self.save(update_fields=list(changes))

    def note(self, text: str) -> None:
        Event.objects.create(customer_id=self.customer_id, run=self, text=text)


class Event(Owned):
    """A line of a run's timeline."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="events")
    at = models.DateTimeField(default=timezone.now)
    text = models.TextField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.text


class Result(Owned):
    """What a run made of one document."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="results")
    type = models.CharField(max_length=63)
    counts = models.JSONField()
    # As text, because jsonb cannot hold every character that a sample can.
    found = OrderedJSONField()
    filled = models.JSONField()
    fingerprint = models.CharField(max_length=40)
    comparison = models.JSONField(null=True)  # a `Comparison` with what was delivered
    rejects_path = models.CharField(max_length=500, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.type

    @property
    def title(self) -> str:
        return self.run.feed.connection.profile.title_of(self.type)

    @property
    def tally(self) -> Tally:
        return Tally(**self.counts)

    @property
    def findings(self) -> list[Finding]:
        return [
            Finding(
                found["field"],
                found["cause"],
                found["count"],
                [Problem(**sample) for sample in found["samples"]],
            )
            for found in self.found
        ]


class File(Owned):
    result = models.ForeignKey(Result, models.CASCADE, related_name="files")
    name = models.CharField(max_length=1024)
    archive_path = models.CharField(max_length=500)
    records = models.PositiveBigIntegerField()
    raw_size = models.PositiveBigIntegerField()
    size = models.PositiveBigIntegerField()
    sha256 = models.CharField(max_length=64)
    verified = models.CharField(max_length=10, blank=True)  # a `Verdict`, once it is delivered

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name
