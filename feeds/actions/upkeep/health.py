"""Whether each part that a delivery needs is there."""

import logging
from collections.abc import Callable, Iterable
from functools import partial

from feeds.actions.scheduling import heartbeats
from feeds.actions.storage import the_archive

logger = logging.getLogger(__name__)


def _database() -> bool:
    heartbeats.silent()
    return True


def _broker() -> bool:
    from portal.celery import app

    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)
    return True


def _storage() -> bool:
    the_archive().check()
    return True


def _is_heard(part: str) -> bool:
    return part not in [silence.part for silence in heartbeats.silent()]


PARTS: dict[str, Callable[[], bool]] = {
    "database": _database,
    "broker": _broker,
    "storage": _storage,
    "workers": partial(_is_heard, "workers"),
    "beat": partial(_is_heard, "beat"),
}


def readiness(parts: Iterable[str] = PARTS) -> dict[str, bool]:
    ready = {}
    for part in parts:
        try:
            ready[part] = PARTS[part]()
        except Exception as error:  # whatever it is, the answer is no
            logger.warning("The %s check failed: %s", part, type(error).__name__)
            ready[part] = False
    return ready
