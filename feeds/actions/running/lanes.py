"""Feeds in one lane, such as a full and its deltas, update the same records at the partner.

Their runs take turns (see `ready_runs`), and what was read earlier never arrives later.
"""

import time
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from feeds.actions.actor import FEEDPORT
from feeds.actions.deliveries.runs import open_run
from feeds.actions.deliveries.states import move
from feeds.base.errors import Failure, Side
from feeds.definition.frozen import Frozen
from feeds.definition.settings import Document
from feeds.models import Feed, Purpose, Run, RunStatus
from feeds.models.runs import UNFINISHED

SECOND = timedelta(seconds=1)


def others_in_lane(run: Run) -> QuerySet[Run]:
    if not run.feed.lane or run.is_dry:
        return Run.objects.none()
    return Run.objects.filter(feed__lane=run.feed.lane).exclude(pk=run.pk).exclude(delivery=None)


def start_time(run: Run) -> datetime:
    """Now, but in a later second than any other run of the lane, since names tell runs apart by the second."""
    last = others_in_lane(run).exclude(started_at=None).order_by("-started_at").first()
    if not last or not last.started_at:
        return timezone.now()
    earliest = last.started_at.replace(microsecond=0) + SECOND
    # Waiting, rather than naming a time to come, keeps the watermark behind the read.
    time.sleep(min(max((earliest - timezone.now()).total_seconds(), 0), 1))
    return max(timezone.now(), earliest)


def wait_for_unknown_outcome(run: Run) -> None:
    if not run.is_in_doubt and (other := others_in_lane(run).filter(is_in_doubt=True, status__in=UNFINISHED).first()):
        message = f"The outcome of {other} of {other.feed} is unknown, and nothing may pass it."
        raise Failure(Side.PARTNER, message, "This can go once that run is settled or cancelled.", retry=True)


def give_way_to_newer(run: Run) -> bool:
    """If newer data has arrived since this run's files were made, end it, and have the source read again."""
    if not run.generated_at or run.is_in_doubt:
        return False
    may_have_arrived = Q(status=RunStatus.DELIVERED) | Q(is_in_doubt=True)
    newer = others_in_lane(run).filter(may_have_arrived, is_test=run.is_test, started_at__gt=run.started_at).first()
    if not newer:
        return False
    move(run, RunStatus.SUPERSEDED, f"Not sent: {newer} of {newer.feed} has newer data, which this would undo.")
    if run.purpose != Purpose.RESEND:
        successor = open_run(FEEDPORT, run.fresh_delivery(), Purpose(run.purpose))
        successor.change(failed_attempts=run.failed_attempts)  # or a run that can never succeed would never fail
        run.note(f"The source is read again by {successor}.")
    return True


def is_partial(run: Run, frozen: Frozen) -> bool:
    """Whether all of this feed's records are only some of those that the lane sends."""
    if run.changes_since or not run.feed.lane or not frozen.connection.profile.full_removes:
        return False
    for feed in Feed.current().filter(lane=run.feed.lane).exclude(pk=run.feed_id).select_related("version", "latest"):
        version = feed.version or feed.latest
        assert version
        # What a full sends is the whole, whatever its deltas read.
        if (feed.window, frozen.content.window) == ("changes", "all") or _covers(frozen, version.frozen):
            continue
        if frozen.content.window == "all":
            message = f"{feed} sends other rows of the same records, and this full would remove them."
            raise Failure(Side.MAPPING, message, "Send them all in one feed, from a `query` source if need be.")
        return True
    return False


def _covers(ours: Frozen, theirs: Frozen) -> bool:
    return all(
        our.source == their.source and our.where in (None, their.where)
        for our, their in zip(_selecting(ours), _selecting(theirs), strict=False)
    )


def _selecting(frozen: Frozen) -> list[Document]:
    profile = frozen.connection.profile
    return [document for document in frozen.content.documents if not profile.is_companion(document.type)]
