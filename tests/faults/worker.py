"""Feedport's own Celery app, which says where it is, so that a kill or a freeze can land in each stage.

Before and after one function of each stage, the worker calls FAULTS_GATE and waits for the answer.
"""

import json
import os
import signal
from contextlib import closing
from functools import wraps
from http.client import HTTPConnection
from importlib import import_module
from pkgutil import resolve_name

import django

from portal.celery import app

__all__ = ["app"]

FUNCTIONS = {
    "claim": ["feeds.actions.running.lease:_start"],
    "attempt": ["feeds.actions.running.work:attempt"],
    "read": ["feeds.sources.files.reader:FileReader._entries"],
    "map": ["feeds.engine.render:Rendering.__init__"],
    "validate": ["feeds.engine.checking:Checker.check"],
    "compress": ["feeds.engine.parts:PartWriter.write"],
    "archive": ["feeds.storage.disk:DiskArea.move_in"],
    "deliver": [
        "feeds.destinations.s3.store:S3Store.put",
        "feeds.destinations.s3.store:S3Store.delete",
        "feeds.destinations.folder:LocalFolder.put",
        "feeds.partners.lexer.upload:_put",
        "feeds.partners.boxalino.api:Api.load",
    ],
    "verify": ["feeds.destinations.s3.store:S3Store.verify", "feeds.destinations.folder:LocalFolder.verify"],
    "notify": ["feeds.partners.boxalino.api:Api.sync"],
    "record": ["feeds.actions.running.outcomes:record_delivered"],
}
doing = {}


def wrap(path, around):
    """Make `around(function, *arguments)` stand in for a function."""
    module, _, dotted = path.partition(":")
    inner, _, name = dotted.rpartition(".")
    owner = resolve_name(f"{module}:{inner}")
    function = getattr(owner, name)
    setattr(owner, name, wraps(function)(lambda *given, **named: around(function, *given, **named)))


def gated(stage):
    def around(function, *given, **named):
        if stage == "claim":
            run = given[0]
            doing.update(run=run.pk, attempt=run.attempts + 1, feed=run.feed.name, day=str(run.date))
        try:
            report(stage, "before")
            result = function(*given, **named)
            report(stage, "after")
            return result
        finally:
            if stage == "attempt":
                doing.clear()

    return around


def report(stage, when):
    if doing:
        with closing(HTTPConnection(os.environ["FAULTS_GATE"])) as gate:
            gate.request("POST", "/", json.dumps(doing | {"pid": os.getpid(), "stage": stage, "when": when}).encode())
            gate.getresponse().read()


def crash_on_poison(check, *given):
    """Stands in for a crash inside a native library."""
    checked = check(*given)
    if os.environ["FAULTS_POISON"] in str(checked.lines.to_pylist()):
        os.kill(os.getpid(), signal.SIGKILL)
    return checked


def renew_whoever_has_it(renew, lease, **changes):
    type(lease.run).objects.filter(pk=lease.run.pk).update(**changes)
    if type(lease.run).objects.filter(pk=lease.run.pk, lease=lease.token).exists():
        renew(lease)


django.setup()
import_module("feeds.actions.running.generation")  # once, rather than in each child that replaces a killed one
if os.environ.get("FAULTS_GATE"):
    for stage, paths in FUNCTIONS.items():
        for path in paths:
            wrap(path, gated(stage))
if os.environ.get("FAULTS_POISON"):
    wrap(FUNCTIONS["validate"][0], crash_on_poison)
if os.environ.get("FAULTS_BREAK_LEASE"):
    wrap("feeds.actions.running.lease:Lease.renew", renew_whoever_has_it)
    wrap(
        "feeds.actions.running.rechecks:_recheck", lambda *_: None
    )  # or it would mend what the broken lease lets through
