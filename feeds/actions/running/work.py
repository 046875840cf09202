"""A worker's loop, and one attempt at a run from its claim to its record."""

import logging
import time
from collections.abc import Callable

from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from feeds.actions.erasure.search import search_before_sending
from feeds.actions.running import judgement, lanes, limits, outcomes
from feeds.actions.running.lease import Lease, LeaseLost, claim, reclaim_lost_runs
from feeds.actions.running.oddities import emptied_fields, odd_volumes
from feeds.actions.running.rechecks import recheck_one
from feeds.actions.running.scratch import sweep_scratch
from feeds.actions.running.shipping import ship
from feeds.actions.running.turns import may_start_in_background
from feeds.actions.scheduling.chores import do_export_chore
from feeds.actions.scheduling.heartbeats import note_worker
from feeds.actions.storage import host_for
from feeds.actions.wake import wake_workers
from feeds.base.errors import Failure, Refused, Side
from feeds.base.host import Host
from feeds.base.logs import about
from feeds.definition.frozen import Frozen
from feeds.models import Run, RunStatus
from feeds.models.runs import UNDER_WAY

logger = logging.getLogger(__name__)
SHIFT_SECONDS = 30  # then the task ends, so that a worker that is asked to stop can


def work() -> None:
    """Do the most urgent run, then the next."""
    sweep_scratch()
    end = time.monotonic() + SHIFT_SECONDS
    while time.monotonic() < end:
        note_worker()
        if lease := claim(urgent_only=True):
            attempt(lease)
        elif not _work_in_background():
            return
    wake_workers()


def _work_in_background() -> bool:
    """A chore and a run in turn, so that neither starves the other."""
    with limits.enforced(None):
        has_worked = recheck_one() or do_export_chore(only_if=may_start_in_background)
    if lease := claim():
        attempt(lease)
    return has_worked or bool(lease)


def work_on(run: Run, watch: Callable[[str], None] | None = None) -> None:
    """Do one attempt at a run here, or follow the worker that has it."""
    while run.status in UNDER_WAY:
        reclaim_lost_runs()
        if lease := claim(run.pk):
            lease.watch = watch
            attempt(lease)
        else:
            if watch:
                watch(run.step or "Waiting for its turn")
            time.sleep(0.25)
        run.refresh_from_db()


def attempt(lease: Lease) -> None:
    run = lease.run
    with about(run=run.pk, feed=str(run.feed), attempt=run.attempts), limits.enforced(lease):
        logger.info("Started: %s of %s.", run.title.lower(), run.date)
        _attempt_and_record(lease)
        # Without the run's message, which can quote the customer's data.
        logger.info("Ended: %s%s.", run.status, f", on the {run.side} side" if run.side else "")


def _attempt_and_record(lease: Lease) -> None:
    run = lease.run
    try:
        with lease.kept_alive():
            try:
                _attempt(lease)
            except (LeaseLost, DatabaseError):
                raise
            except Exception as error:
                failure = _as_failure(error, run)
                with lease.holding():
                    outcomes.record_failure(run, failure)
    except LeaseLost:
        logger.warning("%s is no longer this worker's.", run)
        outcomes.ask_for_recheck(run)
    except DatabaseError:
        if run.writing_since:  # a worker that was cut off for long has lost its connection as well as its lease
            connection.close()
            outcomes.ask_for_recheck(run, outcomes.RECHECK_AFTER)
        raise


def _attempt(lease: Lease) -> None:
    run = lease.run
    if run.feed.lane:
        with lease.holding():
            lanes.wait_for_unknown_outcome(run)
            if lanes.give_way_to_newer(run):
                return
    if run.generated_at:
        search_before_sending(run)
    frozen = run.version.frozen_with_secrets()
    with host_for(run.customer, f"run-{lease.token}") as host:
        if run.generated_at or _generate_and_judge(lease, frozen, host):
            ship(lease, frozen, host)
            with lease.holding():
                outcomes.record_delivered(run)


def _generate_and_judge(lease: Lease, frozen: Frozen, host: Host) -> bool:
    """Whether there are now files that may be sent. If not, the run has ended."""
    from feeds.actions.running.generation import (
        generate_files,  # the engine is slow to load, and ticks need none
    )

    doubt = generate_files(lease, frozen, host)
    results = list(lease.run.results.all())
    judgement.check_rejects(results, frozen)
    judgement.check_complete(lease.run, results, frozen)
    with lease.holding() as run:
        if oddity := " ".join([*odd_volumes(run, results), *emptied_fields(run, results)]):
            run.note(f"Unusual: {oddity}")
        is_to_send = not run.is_dry and not judgement.is_skipped(run, results, frozen)
        run.change(oddity=oddity, generated_at=timezone.now() if is_to_send else None)
        if run.is_dry:
            outcomes.record_valid(run)
        elif not is_to_send:
            outcomes.record_skipped(run)
        elif why := judgement.suspicion(run, results, frozen.content, doubt):
            outcomes.record_held(run, why)
        return run.status == RunStatus.RUNNING


def _as_failure(error: Exception, run: Run) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, Refused):
        return Failure(Side.MAPPING, error.message, error.fix)
    if isinstance(error, OSError):
        message = f"The worker could not use its disk: {error.strerror or type(error).__name__}."
        return Failure(Side.FEEDPORT, message, "Check its free space and rights.", retry=True)
    if isinstance(error, MemoryError):
        return Failure(
            Side.FEEDPORT, "The run needs more memory than a worker has.", "Check the mapping's expressions."
        )
    logger.error("%s met a fault in Feedport.", run, exc_info=error)
    return Failure(Side.FEEDPORT, "Feedport met a fault of its own.", f"The worker's log has the details of {run}.")
