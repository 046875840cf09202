"""Files, rejects and samples hold personal data, so they expire. What a pull, retry or revert needs does not."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from feeds.actions.deliveries.states import lock_feed
from feeds.actions.storage import inbox
from feeds.actions.upkeep import purge
from feeds.models import Customer, DeliveryStatus, Erasure, Feed, File, Result, Run, RunStatus, Source, Upload

BATCH = 50
SNAPSHOTS_KEPT = 2  # the one that the partner has, and one to go back to
STRAYS_AFTER = timedelta(days=1)


def expire_runs() -> bool:
    """One batch. Returns whether there may be more."""
    with_files, with_samples = list(_files_expired()[:BATCH]), list(_samples_expired()[:BATCH])
    for run in with_files:
        with transaction.atomic():
            lock_feed(run.feed_id)
            # Asked again under the lock, since someone may have just retried it.
            files = File.objects.filter(result__run__in=_files_expired().filter(pk=run.pk))
            gone = purge.disown_files(run, list(files.values_list("archive_path", flat=True)), "they had expired")
        purge.delete_unless_owned(run, gone)
    for run in with_samples:
        purge.forget_message(run)
        purge.delete_unless_owned(run, purge.disown_rejects(list(run.results.all())))
    return BATCH in (len(with_files), len(with_samples))


def expire_the_rest() -> None:
    if settings.KEEP_REJECTS:
        Erasure.objects.filter(finished_at__lt=_ago(settings.KEEP_REJECTS)).update(identifiers="")
    for customer in Customer.objects.all():
        purge.delete_strays(customer, _ago(STRAYS_AFTER))
        if expired := list(_uploads_expired(customer)):
            inbox(customer).delete(expired)
            Upload.objects.filter(customer=customer, name__in=expired).delete()


def _ago(period: timedelta) -> datetime:
    return timezone.now() - period


def _ended_before(period: timedelta | None, run: str = "") -> Q:
    return Q(**{f"{run}finished_at__lt": _ago(period)}) if period else Q(pk=None)


def _files_expired() -> QuerySet[Run]:
    was_sent, is_current = Q(status=RunStatus.DELIVERED), Q(delivery__delivered_run=F("pk"))
    # Earlier versions of a day stay as long as its latest, so that it can be reverted.
    sent = was_sent & _ended_before(settings.KEEP_FILES, "delivery__delivered_run__")
    unsent = ~was_sent & _ended_before(settings.KEEP_REJECTS)
    may_go_on = Q(
        status__in=[RunStatus.HELD, RunStatus.FAILED], delivery__latest_run=F("pk"), generated_at__isnull=False
    )
    awaits_pull = is_current & Q(delivery__status=DeliveryStatus.READY)
    later = Run.objects.filter(was_sent, feed=OuterRef("feed"), pk__gt=OuterRef("pk"))[SNAPSHOTS_KEPT - 1 :]
    is_newest_snapshot = was_sent & Q(delivery__moment__isnull=False) & ~Exists(later)
    needed = Run.objects.filter(
        may_go_on | awaits_pull | is_newest_snapshot, feed__in=Feed.current(), pk=OuterRef("pk")
    )
    has_files = Exists(File.objects.filter(result__run=OuterRef("pk")).exclude(archive_path=""))
    return Run.objects.filter(has_files, sent | unsent, ~Exists(needed)).order_by("pk")


def _samples_expired() -> QuerySet[Run]:
    has_samples = Exists(Result.objects.filter(~Q(rejects_path="") | Q(comparison__isnull=False), run=OuterRef("pk")))
    quotes = Q(side__in=purge.QUOTING_SIDES) & ~Q(message=purge.NO_DETAILS)
    return Run.objects.filter(_ended_before(settings.KEEP_REJECTS), has_samples | quotes).order_by("pk")


def _uploads_expired(customer: Customer) -> Iterator[str]:
    """Only what came in through Feedport. Files that are put in the inbox by other means are their owner's."""
    uploads = list(Upload.objects.filter(customer=customer))
    if not uploads:
        return
    stored = {entry.name: entry.modified for entry in inbox(customer).entries("")}
    readers = list(_inbox_readers(customer))
    for upload in uploads:
        modified = stored.get(upload.name, 0)
        reading = [(start, by_day) for start, by_day in readers if upload.name.startswith(start)]
        is_past = all(
            by_day and any(name.startswith(start) and time > modified for name, time in stored.items())
            for start, by_day in reading
        )
        period = settings.KEEP_FILES if reading else settings.KEEP_REJECTS
        if is_past and period and max(upload.uploaded_at.timestamp(), modified) < _ago(period).timestamp():
            yield upload.name


def _inbox_readers(customer: Customer) -> Iterator[tuple[str, bool]]:
    """How each source's file names start, and whether it is read only a day at a time, with nothing joined."""
    fed = set()
    for feed in Feed.current().filter(customer=customer).select_related("version", "latest"):
        for version in filter(None, {feed.version, feed.latest}):
            sources = version.declared["sources"]
            fed |= set(sources)
            by_day = feed.window == "day" and len(sources) == 1
            yield from ((_start(one["path"]), by_day) for one in sources.values() if "path" in one)
    waiting = Source.current(customer).exclude(name__in=fed)
    yield from ((_start(source.declared["path"]), False) for source in waiting if "path" in source.declared)


def _start(path: str) -> str:
    return re.split(r"[*?{]", path.removeprefix("./"))[0]
