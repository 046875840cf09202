"""A process beside this one, which kills it when it stays past a limit.

A thread cannot be relied on for that: while a library such as the validator holds Python's lock, no thread runs.
"""

import math
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

SECONDS_BETWEEN_LOOKS = 0.1
SECONDS_OF_GRACE = 1  # for a process that is able to stop itself, and to say why

_watchdogs: list[subprocess.Popen[bytes]] = []  # kept from one block to the next, and ended by this process's end


@contextmanager
def watching(megabytes: float, seconds: float) -> Iterator[None]:
    if not _watchdogs or _watchdogs[0].poll() is not None:
        command = [sys.executable, "-P", __file__, str(os.getpid())]
        _watchdogs[:] = [subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)]
    set_limits(megabytes, seconds)
    try:
        yield
    finally:
        set_limits(math.inf, math.inf)


def set_limits(megabytes: float, seconds: float) -> None:
    """In place of the block's earlier ones, and counted from now."""
    with suppress(BrokenPipeError):
        _watchdogs[0].stdin.write(f"{megabytes} {seconds}\n".encode())  # type: ignore[union-attr]


def _watch(pid: int) -> None:
    import psutil

    orders, megabytes, end, last_within = open(0, "rb", buffering=0), math.inf, math.inf, math.inf  # noqa: SIM115
    with orders, suppress(psutil.NoSuchProcess, ProcessLookupError):
        process = psutil.Process(pid)
        while True:
            if select.select([orders], [], [], SECONDS_BETWEEN_LOOKS if end < math.inf else None)[0]:
                if not (line := orders.readline()):
                    return
                megabytes, seconds = map(float, line.split())
                last_within = time.monotonic()
                end = last_within + seconds
            elif process.memory_info().rss <= megabytes * 10**6 and time.monotonic() < end:
                last_within = time.monotonic()
            elif time.monotonic() > last_within + SECONDS_OF_GRACE:
                limit = "FEEDPORT_RUN_MEMORY_MB" if time.monotonic() < end else "FEEDPORT_RUN_SECONDS"
                print(f"Process {pid} is past {limit}, so it is killed. Check the schema.", file=sys.stderr, flush=True)
                process.send_signal(signal.SIGKILL)
                return


if __name__ == "__main__":
    _watch(int(sys.argv[1]))
