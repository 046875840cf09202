"""Finds an erased person in what earlier runs made, and purges it."""

import time
from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from feeds.actions.actor import FEEDPORT
from feeds.actions.deliveries.archived import archived_lines, rejects_of
from feeds.actions.deliveries.backfill import re_export_all
from feeds.actions.deliveries.states import lock_feed
from feeds.actions.erasure.asking import connections_that_forget, uncorrected
from feeds.actions.upkeep import purge
from feeds.base.errors import Failure
from feeds.models import Erasure, Result, Run, RunStatus, Trace
from feeds.models.fields import decrypt

if TYPE_CHECKING:
    from feeds.engine.person_search import PersonSearch

BATCH_SECONDS = 2
# A run that began just after the asking may have read the list before it was committed.
MARGIN = timedelta(minutes=1)
WHY = "a person was erased"


def search_some() -> bool:
    end = time.monotonic() + BATCH_SECONDS
    for erasure in Erasure.objects.filter(finished_at=None).order_by("pk"):
        asked = erasure.asked_at + MARGIN
        # A later run that sends archived files again has their `started_at`.
        runs = Run.objects.filter(Q(created_at__lte=asked) | Q(started_at__lte=asked), customer=erasure.customer)
        while run := runs.filter(pk__gt=erasure.searched_to).order_by("pk").first():
            if time.monotonic() > end:
                return True
            if run.status == RunStatus.RUNNING:  # its files are not all there yet
                break
            erasure.unsearched += not _search(erasure, run) and run.status == RunStatus.DELIVERED
            erasure.searched_to = run.pk
            erasure.save(update_fields=["unsearched", "searched_to"])
        else:
            _finish(erasure)
    return False


def search_before_sending(run: Run) -> None:
    """A retry, release or resend must not send a person whom the search has yet to reach."""
    for erasure in Erasure.objects.filter(customer=run.customer_id, finished_at=None):
        _search(erasure, run)
        run.refresh_from_db(fields=["generated_at", "journal"])


def _search(erasure: Erasure, run: Run) -> bool:
    """Whether the run's files could all tell."""
    records = rejects = 0
    could_tell, paths, quoting = True, [], []
    quotes_them = False
    for result, search in _searches(erasure, run):
        could_tell &= not search.is_blind
        quotes_them |= search.is_quoted_in(run.message)
        for file in result.files.all():
            count = _count(search, file.archive_path)
            could_tell &= count is not None
            records += count or 0
            if count:
                paths.append(file.archive_path)
        count = _count_rejects(search, result)
        rejects += count
        if count:
            quoting.append(result)
    with transaction.atomic():
        lock_feed(run.feed_id)
        if records or rejects:
            was_sent = bool(records) and (run.status == RunStatus.DELIVERED or run.writing_since is not None)
            found = {"records": records, "rejects": rejects, "was_sent": was_sent}
            Trace.objects.get_or_create(customer=run.customer, erasure=erasure, run=run, defaults=found)
        if quoting or quotes_them or any(one.lower() in run.message.lower() for one in decrypt(erasure.identifiers)):
            purge.forget_message(run)
        gone = purge.disown_files(run, paths, WHY) + purge.disown_rejects(quoting)
    purge.delete_unless_owned(run, gone)
    return could_tell


def _searches(erasure: Erasure, run: Run) -> Iterator[tuple[Result, "PersonSearch"]]:
    from feeds.engine.person_search import PersonSearch
    from feeds.engine.plan import Plan

    frozen = run.version.frozen
    # Columns that have been named as a person's since were a person's then too.
    named = {document.type: document.person for document in run.feed.settings.documents}
    for result, then in zip(run.results.all(), frozen.content.documents, strict=False):
        if then.type != frozen.connection.profile.forget_type:
            document = then.model_copy(update={"person": [*then.person, *named.get(then.type, [])]})
            yield result, PersonSearch(Plan(document, {}, run.customer.zone), decrypt(erasure.identifiers))


def _count(search: "PersonSearch", path: str) -> int | None:
    try:
        return search.count(archived_lines(path))
    except Failure as failure:
        if failure.retry:  # the archive is out of reach, which says nothing about the file
            raise
        return None


def _count_rejects(search: "PersonSearch", result: Result) -> int:
    try:
        return sum(map(search.is_in_reject, rejects_of(result)))
    except Failure as failure:
        if failure.retry:
            raise
        return 0


def _finish(erasure: Erasure) -> None:
    purge.delete_strays(erasure.customer, timezone.now() + MARGIN)
    Result.objects.filter(customer=erasure.customer, comparison__isnull=False).update(comparison=None)
    # A partner that pulls is served from the archive, and has just lost these files.
    re_export_all(FEEDPORT, [one for one in uncorrected(erasure) if one.feed.is_pulled])
    kept = erasure.identifiers if connections_that_forget(erasure.customer) else ""
    Erasure.objects.filter(pk=erasure.pk).update(finished_at=timezone.now(), identifiers=kept)
