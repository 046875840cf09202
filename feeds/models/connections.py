from functools import cached_property

from django.db import models

from feeds.definition.frozen import Frozen
from feeds.definition.settings import ConnectionSettings, FeedSettings, Schedule
from feeds.models.credentials import Credential, connection_owner, source_owner
from feeds.models.customers import Owned
from feeds.models.fields import OrderedJSONField
from feeds.models.retiring import Retirable
from feeds.partners.base import Partner


class Stage(models.TextChoices):
    DRAFT = "draft"
    TESTING = "testing"
    LIVE = "live"
    PAUSED = "paused"


class Connection(Owned, Retirable):
    name = models.SlugField(max_length=63)
    partner = models.CharField(max_length=63)
    declared = OrderedJSONField()
    stage = models.CharField(max_length=10, choices=Stage, default=Stage.DRAFT)
    confirmed_by = models.CharField(max_length=200, blank=True)
    confirmed_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    went_live_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["customer", "name"], name="one_connection_of_a_name")]

    def __str__(self) -> str:
        return f"{self.customer.slug}/{self.name}"

    @classmethod
    def current(cls) -> models.QuerySet["Connection"]:
        return cls.objects.filter(retired_at=None, customer__retired_at=None)

    def current_feeds(self) -> models.QuerySet["Feed"]:
        """Those that are not retired themselves, even if the connection is."""
        return self.feeds.filter(retired_at=None)

    @property
    def profile(self) -> Partner:
        return self.settings.profile

    @property
    def settings(self) -> ConnectionSettings:
        """With its secrets masked."""
        return ConnectionSettings.model_validate(self.declared)

    def settings_with_secrets(self) -> ConnectionSettings:
        revealed = Credential.reveal(self.customer, connection_owner(self.name), self.declared)
        return ConnectionSettings.model_validate(revealed)

    @property
    def has_gone_live(self) -> bool:
        return self.went_live_at is not None

    @property
    def is_retired(self) -> bool:
        return super().is_retired or self.customer.is_retired


class Feed(Owned, Retirable):
    connection = models.ForeignKey(Connection, models.CASCADE, related_name="feeds")
    name = models.SlugField(max_length=63)
    declared = OrderedJSONField()
    # `latest` is what was last saved. On a live connection it becomes `version` once a dry run of it passes.
    version = models.ForeignKey("Version", models.SET_NULL, null=True, related_name="+")
    latest = models.ForeignKey("Version", models.SET_NULL, null=True, related_name="+")
    paths = models.JSONField(default=list)  # outlines of what those two write
    lane = models.CharField(max_length=100, blank=True, db_index=True)  # see `actions/running/lanes.py`
    is_pulled = models.BooleanField(default=False)  # as its route says, kept here for lists and deadlines
    live_since = models.DateTimeField(null=True)
    next_day = models.DateField(null=True)  # the first business date that the schedule has not yet made
    next_start = models.DateTimeField(null=True, db_index=True)  # when the schedule must next look at it
    watermark = models.DateTimeField(null=True)  # the start of the last live success

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["connection", "name"], name="one_feed_of_a_name")]

    def __str__(self) -> str:
        return f"{self.connection}/{self.name}"

    @classmethod
    def current(cls) -> models.QuerySet["Feed"]:
        return cls.objects.filter(retired_at=None, connection__retired_at=None, customer__retired_at=None)

    @property
    def settings(self) -> FeedSettings:
        return FeedSettings.model_validate(self.declared)

    @property
    def schedule(self) -> Schedule:
        schedule = Schedule.model_validate(
            {key: self.declared[key] for key in Schedule.model_fields if key in self.declared}
        )
        if self.is_pulled and not schedule.due_at:  # the partner chooses its own hour, so it has a whole day
            return schedule.model_copy(update={"due_at": schedule.run_at})
        return schedule

    @property
    def window(self) -> str:
        return str(self.declared.get("window", "day"))

    @property
    def is_retired(self) -> bool:
        return bool(self.retired_at or self.connection.retired_at or self.customer.retired_at)


class Version(Owned):
    feed = models.ForeignKey(Feed, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    declared = OrderedJSONField()
    created_at = models.DateTimeField(auto_now_add=True)
    created_by = models.CharField(max_length=254)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["feed", "number"], name="one_version_of_a_number")]

    def __str__(self) -> str:
        return f"version {self.number}"

    @cached_property
    def frozen(self) -> Frozen:
        """With its secrets masked."""
        return Frozen.model_validate(self.declared)

    def frozen_with_secrets(self) -> Frozen:
        customer, owner = self.customer, connection_owner(self.feed.connection.name)
        sources = self.declared["sources"].items()
        revealed = {
            "connection": Credential.reveal(customer, owner, self.declared["connection"]),
            "sources": {name: Credential.reveal(customer, source_owner(name), source) for name, source in sources},
        }
        return Frozen.model_validate(self.declared | revealed)
