"""A stage's thread lets go of its work before that is closed."""

import threading
import time
from unittest.mock import patch

import pytest

from feeds.engine.threads import in_own_thread


def test_a_signal_while_the_thread_starts_still_closes_the_stage():
    start, is_working, closed = threading.Thread.start, threading.Event(), []

    def batches():
        try:
            is_working.set()
            time.sleep(0.1)
            yield 1
        finally:
            closed.append(True)

    def interrupted_start(thread):
        start(thread)
        is_working.wait()
        raise KeyboardInterrupt

    with (
        patch.object(threading.Thread, "start", interrupted_start),
        pytest.raises(KeyboardInterrupt),
        in_own_thread(batches()) as ahead,
    ):
        next(ahead)
    assert closed
