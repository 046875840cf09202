"""A run that takes too much memory or time fails, and its process ends. Celery then starts another.

Nothing gentler stops work inside DuckDB or Arrow, or gives its memory back.
"""

import contextvars
import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from feeds.actions.running.lease import Lease
from feeds.actions.running.outcomes import ask_for_recheck, record_failure
from feeds.base import watchdog
from feeds.base.errors import Failure, Side

logger = logging.getLogger(__name__)
SECONDS_BETWEEN_LOOKS = 0.1
SECONDS_TO_RECORD = 60
# A worker's child is, and so is `feedport export`.
is_replaceable = threading.Event()


@contextmanager
def enforced(lease: Lease | None) -> Iterator[None]:
    """A chore has no lease, and no run to fail."""
    if not is_replaceable.is_set():
        yield
        return
    done = threading.Event()
    with watchdog.watching(settings.RUN_MEMORY_MB, settings.RUN_SECONDS):
        threading.Thread(target=contextvars.copy_context().run, args=[_watch, lease, done], daemon=True).start()
        try:
            yield
        finally:
            done.set()


def _watch(lease: Lease | None, done: threading.Event) -> None:
    import psutil

    process, end = psutil.Process(), time.monotonic() + settings.RUN_SECONDS
    while not done.wait(SECONDS_BETWEEN_LOOKS):
        if process.memory_info().rss > settings.RUN_MEMORY_MB * 10**6:
            _stop(lease, f"needed more than {settings.RUN_MEMORY_MB:,.0f} MB of memory", "FEEDPORT_RUN_MEMORY_MB")
        if time.monotonic() > end:
            _stop(lease, f"took longer than {settings.RUN_SECONDS:,g} seconds", "FEEDPORT_RUN_SECONDS")


def _stop(lease: Lease | None, what: str, variable: str) -> None:
    try:
        watchdog.set_limits(settings.RUN_MEMORY_MB * 4, SECONDS_TO_RECORD)
        logger.error("The %s %s, so its process ends.", "run" if lease else "chore", what)
        if not lease:
            return
        fix = f"Check the mapping's expressions and the source's query. An operator can raise {variable}."
        with lease.holding() as run:
            record_failure(run, Failure(Side.FEEDPORT, f"The run {what}, and was stopped.", fix))
            ask_for_recheck(run)
    finally:
        os._exit(1)
