"""The database is the truth. A message only tells a worker to look at it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import transaction

logger = logging.getLogger(__name__)
_working_here = ContextVar("working_here", default=False)


def wake_workers(count: int = 1) -> None:
    if count and not _working_here.get():
        transaction.on_commit(lambda: _send(count))


@contextmanager
def without_waking() -> Iterator[None]:
    """For a caller that will do the work itself, or wakes workers once for many runs."""
    token = _working_here.set(True)
    try:
        yield
    finally:
        _working_here.reset(token)


def _send(count: int) -> None:
    from kombu.exceptions import OperationalError

    from portal.celery import app

    try:
        for _ in range(count):
            app.send_task("feeds.tasks.work", expires=120, retry=False)
    except (OperationalError, OSError):
        logger.warning("The broker cannot be reached. The next tick will wake the workers.")
