"""Timing whole commands in turn, and printing tables."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import httpx

from tests.support.command import Feedport
from tests.support.servers import free_port, is_listening, wait_for

HERE = Path(__file__).parent
DATA = HERE / ".data"
NO_TELEMETRY = {"RUNTIME__DLTHUB_TELEMETRY": "false", "DO_NOT_TRACK": "1"}


@dataclass(frozen=True)
class Options:
    runs: int
    scale: float
    seed: int

    def count(self, full):
        return max(round(full * self.scale), 1)


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def cost_of(command, env=None):
    """Wall time from start to exit, and the peak memory of the largest process."""
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile() as output:
        # GNU time, because a child of this process would start out with our memory on its account.
        timed = ["/usr/bin/time", "-f", "%M", "-o", peak.name, *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(timed, env=(env or os.environ) | NO_TELEMETRY, stdout=output, stderr=output, check=False)
        seconds = time.perf_counter() - start
        output.seek(0)
        if done.returncode:
            sys.exit(f"{command} failed:\n{output.read().decode()[-3000:]}")
        return Cost(seconds, int(peak.read()) / 1024)


def in_turn(contenders, runs):
    """The median cost of each function. They take turns, so that a drift of the machine touches all alike."""
    costs = {name: [] for name in contenders}
    for _ in range(runs):
        for name, contender in contenders.items():
            costs[name].append(contender())
    return {
        name: Cost(median(cost.seconds for cost in taken), max(cost.megabytes for cost in taken))
        for name, taken in costs.items()
    }


def seconds_of(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def table(title, header, rows):
    """Markdown, a row at a time as each is measured."""
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(f'{cell:,.2f}' if isinstance(cell, float) else str(cell) for cell in row)} |", flush=True)


@contextmanager
def scratch():
    DATA.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        yield Path(folder).resolve()


@contextmanager
def fresh_feedport():
    with scratch() as folder:
        yield Feedport(folder)


def feedport_cost(feedport, *arguments):
    return cost_of([sys.executable, HERE.parent / "manage.py", *arguments], feedport.env)


def peer(script, *arguments):
    """The command for a script in `peers/`, which has an environment of its own."""
    python = DATA / "peers/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", DATA / "peers"], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", HERE / "requirements.txt"], check=True)
    return [python, HERE / "peers" / script, *arguments]


def inside(feedport, step, *arguments):
    """Run a function of `inside.py` in a Feedport."""
    command = [sys.executable, "-m", "benchmarks.inside", step, json.dumps(arguments)]
    env = feedport.env | {"DJANGO_SETTINGS_MODULE": "portal.settings"}
    return json.loads(subprocess.check_output(command, env=env, cwd=HERE.parent))


@contextmanager
def portal(feedport):
    """The web server, and a client of it that is signed in as an admin."""
    port, headers = free_port(), inside(feedport, "signed_in")
    with feedport.start("gunicorn", "portal.wsgi", "-c", "python:portal.gunicorn", "-b", f"127.0.0.1:{port}") as server:
        wait_for(lambda: is_listening(port))
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=300) as client:
            client.server = server
            yield client
