"""Runs web, workers and beat side by side, and stops them together."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from celery.platforms import set_pdeathsig  # type: ignore[attr-defined]
from django.conf import settings

from feeds.actions.scheduling.heartbeats import silent
from feeds.base.errors import Refused

QUIET_WORKER = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
SECONDS_TO_STOP = 10


def check_port(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError):
        raise Refused(f"Port {port} cannot be used.", "Choose another with --port.") from None


@contextmanager
def in_home(*, alone: bool = False) -> Iterator[None]:
    with Path(settings.HOME, "up.lock").open("w") as lock:
        try:
            fcntl.flock(lock, (fcntl.LOCK_EX | fcntl.LOCK_NB) if alone else fcntl.LOCK_SH)
        except BlockingIOError:
            raise Refused("Feedport is running in this home.", "Stop it first.") from None
        yield


@in_home()
def serve(port: int, on_ready: Callable[[str], None]) -> None:
    check_port(port)
    address = f"http://127.0.0.1:{port}"
    celery = ["celery", "--quiet", "--app", "portal"]
    commands = {
        "web": [
            "gunicorn",
            "portal.wsgi",
            "--config",
            "python:portal.gunicorn",
            "--bind",
            f"127.0.0.1:{port}",
        ],
        "export worker": [*celery, "worker", "-Q", "exports", "-n", "exports@%h", "-c", "2", *QUIET_WORKER],
        "upkeep worker": [*celery, "worker", "-Q", "upkeep", "-n", "upkeep@%h", "-P", "solo", *QUIET_WORKER],
        "beat": [*celery, "beat"],
    }
    environment = {"FEEDPORT_URL": address, "C_FORCE_ROOT": "true", **os.environ}
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    processes = {
        name: subprocess.Popen([sys.executable, "-m", *command], env=environment, cwd=_import_root(), preexec_fn=_tie)
        for name, command in commands.items()
    }
    try:
        is_ready = False
        while not stopping.wait(0.2):
            if ended := [name for name, process in processes.items() if process.poll() is not None]:
                raise Refused(f"The {ended[0]} has stopped.", "Its last words are above.")
            # Until beat and a worker have spoken, every page would warn of an outage.
            if not is_ready and (is_ready := _answers(port) and not silent()):
                on_ready(address)
    finally:
        _stop(list(processes.values()))


def _tie() -> None:
    """On Linux, a child then ends even if `up` itself is killed."""
    set_pdeathsig("SIGKILL")


def _import_root() -> str:
    """Where `python -m` finds Feedport, whether it is installed or a checkout."""
    return str(Path(__file__).parents[2])


def _answers(port: int) -> bool:
    """An open port is not enough: it opens before the web workers start."""
    with suppress(OSError, HTTPException), closing(HTTPConnection("127.0.0.1", port, timeout=1)) as web:
        web.request("GET", "/healthz")
        return web.getresponse().status == 200
    return False


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    """A run that is cut short loses its lease, and starts again next time."""
    for number in (signal.SIGTERM, signal.SIGQUIT, signal.SIGKILL):
        for process in processes:
            process.send_signal(number)
        deadline = time.monotonic() + SECONDS_TO_STOP
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))
