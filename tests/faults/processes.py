"""Processes that the run starts, kills and starts again."""

import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import psutil

from tests.support.servers import ROOT, running


class Service(ExitStack):
    def __init__(self, name, command, folder):
        super().__init__()
        self.name, self.command, self.log = name, command, folder / f"{name}.log"

    def __enter__(self):
        self.start()
        return self

    def start(self):
        log = self.enter_context(self.log.open("a"))
        process = running(self.command, signal.SIGKILL, cwd=ROOT, stdout=log, stderr=subprocess.STDOUT)
        self.process = self.enter_context(process)

    def restart(self):
        self.close()
        self.start()


def celery(name, folder, *arguments, app="portal"):
    return Service(name, [sys.executable, "-m", "celery", "--quiet", "--app", app, *arguments], folder)


def worker(name, folder, queue, *arguments, app="portal"):
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    return celery(name, folder, "worker", "-Q", queue, "-n", name, *quiet, *arguments, app=app)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
