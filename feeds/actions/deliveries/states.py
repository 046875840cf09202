"""A run's states, and every change between them. Call these with the feed locked.

A run has a status, which follows `MOVES`. Three marks say how far it has got with the partner:

- `Run.writing_since`: from just before its first write, for good. While running, it cannot be cancelled or paused.
- `Run.is_in_doubt`: the partner may or may not have acted on a step. Nothing in its lane may pass it.
- `Delivery.is_partly_replaced`: the partner may have some old files and some new. It outlasts the run, until one is
  delivered or the old files prove to be whole.

A run that leaves the partner in such a state does not fail, but waits and goes on: see `must_finish`.
"""

import uuid
from collections.abc import Iterable

from django.conf import settings
from django.utils import timezone

from feeds.actions.deliveries.status import refresh_status
from feeds.base.errors import Failure, FeedportError
from feeds.models import Delivery, DeliveryStatus, Feed, Run, RunStatus

S = RunStatus
SET_ASIDE = {S.CANCELLED, S.SUPERSEDED}  # by a person, or by newer data
MOVES: dict[str, set[RunStatus]] = {
    S.QUEUED: {S.RUNNING, S.QUEUED, *SET_ASIDE},  # asked for again, it stays
    S.RUNNING: {S.DELIVERED, S.VALID, S.SKIPPED, S.HELD, S.WAITING, S.FAILED, S.QUEUED, *SET_ASIDE},  # queued: lost
    S.WAITING: {S.RUNNING, S.QUEUED, *SET_ASIDE},  # queued: retried early
    S.HELD: {S.QUEUED, *SET_ASIDE},  # released
    S.FAILED: {S.QUEUED, *SET_ASIDE},  # retried
    S.DELIVERED: set(),
    S.VALID: set(),
    S.SKIPPED: set(),
    S.CANCELLED: set(),
    S.SUPERSEDED: set(),
}
OPEN_TO_SUPERSEDE = (S.QUEUED, S.WAITING, S.HELD)


class IllegalMove(Exception):
    """A fault in Feedport. What a person may not do is refused before it gets here."""


def lock_feed(feed_id: int) -> None:
    """Every change to a feed's runs and deliveries takes this lock first, so they take turns."""
    Feed.objects.select_for_update(no_key=True).values_list("pk").get(pk=feed_id)


def locked_feed(feed_id: int) -> Feed:
    """The same lock, and the feed as it stands under it."""
    return Feed.objects.select_for_update(no_key=True).get(pk=feed_id)


def move(run: Run, status: RunStatus, note: str, why: FeedportError | None = None, **changes: object) -> None:
    """Save a run in another status, with any other `changes` to it, and bring `run.delivery` up to date."""
    if status not in MOVES[run.status]:
        raise IllegalMove(f"{run} cannot go from {run.status} to {status}.")
    run.status = status
    run.change(status=status, **_on_entering(run, why), **changes)
    run.note(note)
    if not run.delivery_id:
        return
    delivery = run.fresh_delivery()
    if status == S.DELIVERED:
        refresh_status(delivery, delivered_run=run, is_partly_replaced=False, collected_at=None)
    else:
        refresh_status(delivery)


def _on_entering(run: Run, why: FeedportError | None) -> dict[str, object]:
    now = timezone.now()
    if run.status == S.RUNNING:
        lease = {"lease": uuid.uuid4(), "lease_until": now + settings.LEASE}
        return lease | {"step": "Starting", "attempts": run.attempts + 1}
    fields: dict[str, object] = {"lease": None, "lease_until": None, "step": ""}
    fields["finished_at"] = None if run.is_unfinished else now
    if run.status == S.DELIVERED:
        fields["is_in_doubt"] = False
    if run.status not in SET_ASIDE:  # those keep the reason for which they stood still
        # A message can quote data, and PostgreSQL's text holds no NUL.
        fields["message"] = why.message.replace("\0", "\\0") if why else ""
        fields["fix"] = why.fix.replace("\0", "\\0") if why else ""
        fields["side"] = why.side if isinstance(why, Failure) else ""
    return fields


def mark_writing(run: Run, delivery: Delivery, paths: Iterable[list[str | None]], *, replaces: bool) -> None:
    """Record what is about to be written, so that whatever happens next, a later run can clear it up."""
    _require_running(run)
    if not run.writing_since:
        run.change(writing_since=timezone.now())
    new = [path for path in paths if path not in delivery.paths]
    refresh_status(delivery, paths=delivery.paths + new, is_partly_replaced=delivery.is_partly_replaced or replaces)


def mark_still_whole(run: Run) -> None:
    """The files that the run set out to replace are as they were."""
    _require_running(run)
    Delivery.objects.filter(pk=run.delivery_id or 0).update(is_partly_replaced=False)


def mark_in_doubt(run: Run, *, is_in_doubt: bool) -> None:
    """The journal saves this in one write with the step that raised or settled the doubt."""
    run.is_in_doubt = is_in_doubt


def must_finish(run: Run, delivery: Delivery | None, *, may_be_half_sent: bool) -> bool:
    """Whether giving up now could leave the partner with half of something."""
    is_half_replaced = bool(delivery and delivery.is_partly_replaced and run.generated_at)
    return run.is_in_doubt or is_half_replaced or (may_be_half_sent and not run.is_test)


def supersede_earlier_moments(delivery: Delivery) -> None:
    """An `all` or `changes` feed has succeeded, so older data must never follow."""
    earlier = delivery.feed.deliveries.filter(moment__lt=delivery.moment)
    earlier.filter(is_partly_replaced=True).update(is_partly_replaced=False)
    # What nobody has collected stays owed, until the partner collects something later.
    earlier.filter(settled_at=None).exclude(status=DeliveryStatus.READY).update(settled_at=timezone.now())
    for older in earlier.filter(latest_run__status__in=[*OPEN_TO_SUPERSEDE, S.FAILED]):
        assert older.latest_run
        move(older.latest_run, S.SUPERSEDED, f"Superseded by {delivery.latest_run}.")


def _require_running(run: Run) -> None:
    if run.status != S.RUNNING:
        raise IllegalMove(f"{run} is {run.status}, so it cannot be writing.")
