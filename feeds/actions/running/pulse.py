"""Shows that a worker lives while it is busy with one long job."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

from feeds.actions.actor import FEEDPORT
from feeds.actions.scheduling.heartbeats import note_worker, this_worker

logger = logging.getLogger(__name__)


@contextmanager
def pulsing(renew: Callable[[], object]) -> Iterator[None]:
    """Call `renew` from another thread, several times in each lease, for as long as the block lasts."""
    done = threading.Event()
    thread = threading.Thread(target=_pulse, args=[renew, done], daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _pulse(renew: Callable[[], object], done: threading.Event) -> None:
    while not done.wait(settings.LEASE.total_seconds() / 4):
        try:
            with FEEDPORT.scope():
                renew()
            if this_worker.slots:  # a command that does a run itself is no worker
                note_worker()
        except DatabaseError:
            logger.warning("A lease could not be renewed.")
        finally:
            connection.close()
