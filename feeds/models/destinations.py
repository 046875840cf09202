"""What is kept about destinations: accounts, tests, policies and engineers' links."""

from django.db import models
from django.utils import timezone

from feeds.base.checks import Check, Outcome
from feeds.base.settings import Json, with_secrets
from feeds.destinations.accounts import ACCOUNTS, Account
from feeds.models.connections import Connection
from feeds.models.customers import Owned
from feeds.models.fields import OrderedJSONField, decrypt


class CloudAccount(models.Model):
    """Feedport's own, and so no customer's."""

    name = models.SlugField(max_length=63, unique=True)
    declared = OrderedJSONField()
    encrypted = models.TextField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    @property
    def settings(self) -> Account:
        """With its secrets masked."""
        return ACCOUNTS.build(self.declared)

    def revealed(self) -> Json:
        return with_secrets(self.declared, decrypt(self.encrypted))


class Claim(Owned):
    """A hosted bucket or a service account, which Feedport's own accounts reach for this customer alone."""

    resource = models.CharField(max_length=400, unique=True)

    def __str__(self) -> str:
        return self.resource


class ConnectionTest(Owned):
    """The last connection test, or the last delivered test run. It counts while the settings match `fingerprint`."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="tests")
    is_test_run = models.BooleanField()
    fingerprint = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now)
    by = models.CharField(max_length=254)
    found = OrderedJSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["connection", "is_test_run"], name="one_check_of_a_kind")]

    def __str__(self) -> str:
        return f"connection test {self.pk}"

    @property
    def checks(self) -> list[Check]:
        return [Check(title, Outcome(outcome), detail, fix) for title, outcome, detail, fix in self.found]

    @property
    def has_proved_something(self) -> bool:
        return self.is_test_run or any(check.outcome == Outcome.PASSED for check in self.checks)

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if check.outcome == Outcome.FAILED]

    @property
    def warnings(self) -> list[Check]:
        return [check for check in self.checks if check.outcome == Outcome.WARNING]


class Grant(Owned):
    """A bucket whose policy has, or had, a connection's statements."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="grants")
    address = models.TextField()
    declared = OrderedJSONField()  # the connection's settings at the time, which its credentials are filed under
    is_withdrawn = models.BooleanField(default=False)
    problem = models.TextField(blank=True)  # why the last try to withdraw or renew it failed

    def __str__(self) -> str:
        return self.address


class EngineerLink(Owned):
    """Lets the customer's own engineer enter a destination. Only the token's digest is kept."""

    connection = models.OneToOneField(Connection, models.CASCADE, related_name="engineer_link")
    digest = models.CharField(max_length=64, unique=True)
    kind = models.CharField(max_length=20)
    created_by = models.CharField(max_length=254)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"link for {self.connection}"

    @property
    def is_expired(self) -> bool:
        return self.expires_at <= timezone.now()
