"""Lets one stage of a pass prepare its next batches while the following stage works."""

import sys
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TypeVar

T = TypeVar("T")


def in_own_thread(items: Generator[T, None, None], depth: int = 2) -> Generator[T, None, None]:
    with closing(items), ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(depth))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item


@contextmanager
def quick_thread_switches() -> Iterator[None]:
    """Validation holds the GIL, which the other stages need for a moment between their Arrow calls."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(0.00002)
    try:
        yield
    finally:
        sys.setswitchinterval(before)
