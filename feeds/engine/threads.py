"""Lets one stage of a pass prepare its next batches while the following stage works."""

import sys
import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def in_own_thread(items: Generator[T, None, None], depth: int = 2) -> Iterator[Generator[T, None, None]]:
    """The same items, a few ahead. Leaving the block closes `items`, once the thread has let go of them."""
    thread, turn = ThreadPoolExecutor(1), threading.Lock()

    def following() -> T | None:
        with turn:
            return next(items, None)

    def results() -> Generator[T, None, None]:
        coming = deque(thread.submit(following) for _ in range(depth))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(following))
            yield item

    with thread:
        try:
            yield results()
        finally:
            # A signal can cut short a thread's start or the wait for it, so only the lock shows that it has let go.
            thread.shutdown(wait=False, cancel_futures=True)
            with turn:
                items.close()


@contextmanager
def quick_thread_switches() -> Iterator[None]:
    """Validation holds the GIL, which the other stages need for a moment between their Arrow calls."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(0.00002)
    try:
        yield
    finally:
        sys.setswitchinterval(before)
