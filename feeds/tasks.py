"""Celery's doors. Tasks carry nothing: what there is to do stands in the database."""

from celery import shared_task

from feeds.actions import tick as ticking
from feeds.actions.actor import FEEDPORT
from feeds.actions.running import work as working


@shared_task
def tick() -> None:
    with FEEDPORT.scope():
        ticking.tick()


@shared_task
def work() -> None:
    with FEEDPORT.scope():
        working.work()
