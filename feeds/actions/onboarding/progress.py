"""Where connections are on their way to Live, and who is being waited for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import models
from django.db.models import Exists, OuterRef
from django.utils import timezone

from feeds.models import Connection, ConnectionTest, Draft, EngineerLink, Feed, Fetch, PullKey, Run, RunStatus


class Step(models.IntegerChoices):
    PARTNER = 1
    DESTINATION = 2
    SOURCE = 3
    MAPPING = 4
    TEST = 5
    GO_LIVE = 6, "Go live"


class Party(models.TextChoices):
    STAFF = "staff", "our staff"
    ENGINEER = "engineer", "the customer's engineer"
    PARTNER = "partner", "the partner"


@dataclass(frozen=True)
class Progress:
    done: frozenset[Step]
    step: Step | None  # the first that is not done; None once it has gone live
    waiting_for: Party | None
    task: str  # what they must do, as a sentence


def progress_of(connections: Sequence[Connection]) -> dict[int, Progress]:
    """By each connection's id, in the same few queries however many there are."""
    tests = Run.objects.filter(version=OuterRef("latest"), is_test=True, status=RunStatus.DELIVERED)
    fetches = Fetch.objects.filter(run__version=OuterRef("latest"), is_complete=True)
    keys = PullKey.objects.filter(feed=OuterRef("pk"))
    current = Feed.objects.filter(connection__in=connections, retired_at=None)
    feeds, drafts = defaultdict(list), defaultdict(list)
    for feed in current.defer("declared").annotate(
        is_tested=Exists(tests), is_fetched=Exists(fetches), has_key=Exists(keys)
    ):
        feeds[feed.connection_id].append(feed)
    for connection, name in Draft.objects.filter(connection__in=connections, base=None).values_list(
        "connection", "name"
    ):
        drafts[connection].append(name)
    links = EngineerLink.objects.filter(connection__in=connections, expires_at__gt=timezone.now())
    asked = set(links.values_list("connection", flat=True))
    last_checks = {
        one.connection_id: one for one in ConnectionTest.objects.filter(connection__in=connections).order_by("at")
    }
    found = {}
    for one in connections:
        untested = [feed.name for feed in feeds[one.pk] if not feed.is_tested]
        unfetched = [feed.name for feed in feeds[one.pk] if feed.is_pulled and not feed.is_fetched]
        keyless = [feed.name for feed in feeds[one.pk] if feed.is_pulled and not feed.has_key]
        tasks = {
            Step.DESTINATION: _destination_task(one, one.pk in asked, last_checks.get(one.pk)),
            Step.SOURCE: None if feeds[one.pk] or drafts[one.pk] else (Party.STAFF, "Choose the source."),
            Step.MAPPING: _task("Finish the mapping of {}.", drafts[one.pk] or ([] if feeds[one.pk] else ["a feed"])),
            Step.TEST: _task("Deliver a test run of {}.", untested if feeds[one.pk] else ["a feed"])
            or _task("Generate the credentials of {}, and hand them over.", keyless)
            or _task("Fetch the test file of {}.", unfetched, Party.PARTNER),
            Step.GO_LIVE: (Party.STAFF, "Go live.") if one.confirmed_at else (Party.PARTNER, "Confirm the test files."),
        }
        left = {} if one.has_gone_live else {step: task for step, task in tasks.items() if task}
        step = min(left, default=None)
        party, task = left[step] if step else (None, "")
        found[one.pk] = Progress(frozenset(Step) - set(left), step, party, task)
    return found


def _task(text: str, names: Sequence[str], party: Party = Party.STAFF) -> tuple[Party, str] | None:
    return (party, text.format(", ".join(names))) if names else None


def _destination_task(connection: Connection, is_asked: bool, check: ConnectionTest | None) -> tuple[Party, str] | None:
    is_missing = not connection.declared.get("destination") and connection.settings.route.needs_destination
    if not is_missing and not (check and check.failures):
        return None
    if is_asked:
        return Party.ENGINEER, "Enter the destination through the link."
    return Party.STAFF, "Enter the destination." if is_missing else "Mend what the connection test found."
