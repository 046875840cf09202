"""Calls a function in a child process that is killed when it takes too long or holds too much memory.

Pages use this for users' expressions and files: DuckDB's own limits neither stop one long function call nor bound
one huge string. Children are kept between calls, because starting one takes longer than a preview may.
"""

import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

import django
import psutil

from feeds.base.errors import FeedportError, Refused

T = TypeVar("T")

MAX_CHILDREN = 2  # for each web process, so that one person's slow call does not stop another's
MAX_MEMORY = 1_000_000_000
SECONDS_TO_START = 60
SECONDS_TO_WAIT = 10
SECONDS_IDLE = 900
SECONDS_BETWEEN_LOOKS = 0.01


class Overrun(Refused):
    """The call was stopped at a limit."""


class _Child:
    def __init__(self) -> None:
        self._line, theirs = Pipe()
        with theirs:
            self._process = psutil.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                env={
                    **os.environ,
                    "DJANGO_SETTINGS_MODULE": "portal.settings",
                    "PYTHONPATH": os.pathsep.join(sys.path),
                },
                start_new_session=True,
            )
        self.idle_since = time.monotonic()

    @property
    def is_usable(self) -> bool:
        """A child leaves by itself when it is idle for long, so one that is about to is not used."""
        return self._process.poll() is None and time.monotonic() - self.idle_since < SECONDS_IDLE - 5

    @property
    def memory(self) -> int:
        return self._process.memory_info().rss

    def call(self, what: str, seconds: float, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        try:
            self._line.send((seconds, function, arguments))
            self._receive(what, SECONDS_TO_START)  # the function's modules are loaded, and its time starts
            return self._receive(what, seconds)
        except (EOFError, OSError, psutil.Error):
            raise Overrun(f"{what} stopped unexpectedly.", "Simplify it, or try again.") from None

    def _receive(self, what: str, seconds: float) -> Any:
        deadline = time.monotonic() + seconds
        while not self._line.poll(SECONDS_BETWEEN_LOOKS):
            if self.memory > MAX_MEMORY:
                raise Overrun(f"{what} needs over {MAX_MEMORY // 10**6:,} MB of memory, so it was stopped.")
            if time.monotonic() > deadline:
                raise Overrun(f"{what} took over {seconds:g} seconds, so it was stopped.")
        return self._line.recv()

    def end(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if self._process.poll() is None:
                os.killpg(self._process.pid, signal.SIGKILL)  # with any children of its own
        self._process.wait()
        self._line.close()


_places = threading.BoundedSemaphore(MAX_CHILDREN)
_idle: list[_Child] = []


def call_bounded(what: str, seconds: float, function: Callable[..., T], *arguments: object) -> T:
    """The call is pickled, and must not use the database. Its errors for people come back as `Refused`."""
    if not _places.acquire(timeout=SECONDS_TO_WAIT):
        raise Refused("Feedport is busy reading for other people.", "Try again in a moment.")
    try:
        child = _take_child()
        try:
            result, refusal, bug = child.call(what, seconds, function, arguments)
        except BaseException:
            child.end()
            raise
        child.idle_since = time.monotonic()
        _idle.append(child)
    finally:
        _places.release()
    if bug:
        raise RuntimeError(f"In the child process:\n{bug}")
    if refusal:
        raise Refused(*refusal)
    returned: T = result
    return returned


def _take_child() -> _Child:
    with suppress(IndexError):
        while child := _idle.pop():
            # Memory that an earlier call left behind must not count against this one.
            if child.is_usable and child.memory < MAX_MEMORY / 2:
                return child
            child.end()
    return _Child()


def _serve(line: Connection) -> None:
    with suppress(EOFError, ConnectionError):
        while line.poll(SECONDS_IDLE):
            seconds, function, arguments = line.recv()
            line.send("started")
            signal.alarm(int(seconds) + 5)  # ends this process if the parent has died meanwhile
            outcome: tuple[object, ...]
            try:
                outcome = function(*arguments), None, None
            except FeedportError as error:
                outcome = None, (error.message, error.fix), None
            except Exception:
                outcome = None, None, traceback.format_exc()
            signal.alarm(0)
            line.send(outcome)


if __name__ == "__main__":
    django.setup()
    _serve(Connection(int(sys.argv[1])))
