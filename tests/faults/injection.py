"""Faults wait, armed, until a worker or a request comes by. Only those that land are counted."""

import json
import os
import random
import resource
import signal
import socket
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from tests.support.web import Reply, web_server

ON_THE_WIRE = ("cut a request", "cut an answer", "stall", "answer 429", "answer 500")
LONGEST_FREEZE = 60
SMALL_DISK = 100  # bytes that a file may have


class Armed:
    def __init__(self, seed):
        self.waiting, self.landed, self.chance, self._lock = [], Counter(), random.Random(seed), threading.Lock()

    def take(self, kinds, likelihood):
        """The likelihood spreads faults over a stage's calls, so that they do not all hit its first."""
        with self._lock:
            kind = next((kind for kind in self.waiting if kind in kinds), None)
            if kind and self.chance.random() < likelihood:
                self.waiting.remove(kind)
                self.landed[kind] += 1
                return kind
        return None


class Gate:
    """Answers the workers that say where they are, or harms them there."""

    def __init__(self, armed, query, staff):
        self.armed, self.query, self.staff = armed, query, staff
        self.frozen, self.short_of_disk, self.problems = set(), set(), set()

    def answer(self, asked):
        at = json.loads(asked.body)
        pid, stage = at["pid"], at["stage"]
        with suppress(ProcessLookupError):  # it can go with its parent
            if stage in ("attempt", "claim") and pid in self.short_of_disk:
                self.short_of_disk.remove(pid)
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
            kind = self.armed.take(self._possible(at), 0.6 if stage == "notify" else 0.3) or ""
            if kind.startswith("kill"):
                os.kill(pid, signal.SIGKILL)
            elif kind.startswith("freeze"):
                self._freeze(at, overtake=kind == "freeze until re-exported")
            elif kind == "fill the scratch disk":
                self.short_of_disk.add(pid)
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (SMALL_DISK, resource.RLIM_INFINITY))
            elif kind:
                self.staff.correct(at["feed"], at["day"])
        return Reply()

    def _possible(self, at):
        stage, is_before = at["stage"], at["when"] == "before"
        kinds = [f"kill in {stage}"]
        # A sync that leaves later than `settle_after` is beyond what Feedport promises, and here that is short.
        if not self.frozen_enough and not (stage == "notify" and is_before):
            kinds.append(f"freeze in {stage}")
            kinds += ["freeze until re-exported"] * (stage == "deliver" and is_before and at["feed"] == "bucket")
        kinds += ["fill the scratch disk"] * (stage in ("read", "compress") and is_before)
        return kinds + ["re-export during a run"] * (stage not in ("attempt", "claim", "record"))

    @property
    def frozen_enough(self):
        """Others must be left to take over."""
        return len(self.frozen) >= 3

    def _freeze(self, at, overtake):
        self.frozen.add(at["pid"])
        os.kill(at["pid"], signal.SIGSTOP)
        try:
            if not self._until(
                "attempts > %s or (attempts = %s and status <> 'running')", at, at["attempt"], at["attempt"]
            ):
                return
            if overtake and self._until("finished_at is not null", at):
                self._until(
                    "finished_at is not null", at | {"run": self.staff.correct(at["feed"], at["day"]) or at["run"]}
                )
        finally:
            self.frozen.discard(at["pid"])
            os.kill(at["pid"], signal.SIGCONT)

    def _until(self, condition, at, *values):
        if at["stage"] == "claim":  # its claim is never saved, so another worker's has the same number
            condition, values = "attempts >= %s or status = 'superseded'", [at["attempt"]]
        end, attempts = time.monotonic() + LONGEST_FREEZE, f"select attempts from feeds_run where id = {at['run']}"
        before = self.query(attempts)
        while not self.query(f"{attempts} and ({condition})", values):
            if time.monotonic() > end:
                if self.query(attempts) == before:  # one that keeps meeting other faults is not stuck
                    self.problems.add(f"run {at['run']} did not go on while its worker was frozen in {at['stage']}")
                return False
            time.sleep(0.25)
        return True


@contextmanager
def unreliable(armed, answer, behind=None):
    """A server that is `answer`, but for the faults. `behind` is the address of the real one, if there is one."""
    lasting = []

    def spoil(asked):
        if not lasting and (kind := armed.take(ON_THE_WIRE, 0.4)):
            # Some outlast boto3's own retries.
            lasting.extend([kind] * (1 if kind == "stall" or not behind else armed.chance.choice([1, 1, 1, 6])))
        try:
            kind = lasting.pop()
        except IndexError:
            return answer(asked)
        if kind == "stall":
            time.sleep(armed.chance.choice([0.2, 0.5, 1, 5]))
            return answer(asked)
        if kind == "answer 429":
            return Reply(429, b"", {"Retry-After": 1})
        if kind == "cut an answer" or (kind == "answer 500" and armed.chance.random() < 0.5):
            answer(asked)
        if kind == "answer 500":
            return Reply(500)
        if kind == "cut a request" and behind:
            _send_half(asked, behind)
        raise ConnectionAbortedError

    with quiet_server(spoil) as server:
        yield server


@contextmanager
def quiet_server(answer):
    with web_server(answer) as server:
        report = server.handle_error
        server.handle_error = lambda *about: isinstance(sys.exception(), ConnectionError) or report(*about)
        yield server


def _send_half(asked, url):
    headers = "".join(f"{name}: {value}\r\n" for name, value in asked.headers.items() if name != "Expect")
    request = f"{asked.method} {asked.path} HTTP/1.1\r\n{headers}\r\n".encode() + asked.body
    with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as connection:
        connection.sendall(request[: -max(len(asked.body) // 2, 10)])
