"""Celery's doors. Tasks carry nothing: what there is to do stands in the database."""

from typing import Any

from celery import shared_task
from celery.signals import celeryd_after_setup, worker_process_init
from django.conf import settings
from django.db.backends.signals import connection_created

from feeds.actions.actor import FEEDPORT
from feeds.actions.running import limits
from feeds.actions.running import work as working
from feeds.actions.scheduling import chores, heartbeats
from feeds.actions.scheduling import tick as ticking


@shared_task
def tick() -> None:
    with FEEDPORT.scope():
        ticking.tick()
        chores.do_upkeep()


@shared_task
def work() -> None:
    with FEEDPORT.scope():
        working.work()


@celeryd_after_setup.connect
def _introduce_worker(instance: Any, **_: object) -> None:
    """Before it forks, so that each of its processes knows."""
    connection_created.connect(_limit_transactions)
    if "exports" in instance.app.amqp.queues.consume_from:
        heartbeats.this_worker.name, heartbeats.this_worker.slots = instance.hostname, instance.concurrency


def _limit_transactions(connection: Any, **_: object) -> None:
    """A worker that freezes inside a transaction must lose its locks with its lease, or all others wait for it."""
    if connection.vendor == "postgresql":
        limit = f"{settings.LEASE.total_seconds():g}s"
        connection.connection.execute("select set_config('idle_in_transaction_session_timeout', %s, false)", [limit])


@worker_process_init.connect
def _limit_runs(**_: object) -> None:
    limits.is_replaceable.set()
