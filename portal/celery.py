"""The Celery app. `upkeep` has a queue of its own, so that ticks never wait behind exports."""

import os

from celery import Celery
from celery.signals import beat_init, setup_logging
from django.conf import settings
from kombu import Queue

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")


def _broker() -> dict[str, object]:
    if settings.REDIS_URL:
        options = {"socket_connect_timeout": 2, "socket_timeout": 10, "max_retries": 0}
        # A lost message costs nothing. An acknowledgement that fails would keep its worker from taking any other.
        options["ack_emulation"] = False
        # Or else a busy worker would hold back a message that an idle one is waiting for.
        return {"broker_url": settings.REDIS_URL, "broker_transport_options": options, "worker_disable_prefetch": True}
    folder = settings.HOME / "broker"
    folder.mkdir(exist_ok=True)
    folders = {"data_folder_in": folder, "data_folder_out": folder, "control_folder": folder / "control"}
    return {
        "broker_url": "filesystem://localhost",
        "broker_transport_options": {name: str(path) for name, path in folders.items()} | {"polling_interval": 0.2},
    }


app = Celery("feedport", include=["feeds.tasks"])
app.conf.update(
    _broker(),
    task_queues=[Queue("exports", routing_key="exports"), Queue("upkeep", routing_key="upkeep")],
    task_default_queue="upkeep",
    task_routes={"feeds.tasks.work": {"queue": "exports"}},
    task_ignore_result=True,
    broker_connection_max_retries=None,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    # In kB. What earlier runs left in a process must not count against the next one's limit.
    worker_max_memory_per_child=int(settings.RUN_MEMORY_MB * 1000 / 2),
    beat_schedule_filename=str(settings.HOME / "beat"),
    beat_schedule={"tick": {"task": "feeds.tasks.tick", "schedule": settings.TICK, "options": {"expires": 60}}},
)


@beat_init.connect
def _tick_at_once(**_: object) -> None:
    app.send_task("feeds.tasks.tick", expires=60)


@setup_logging.connect
def _leave_logging_to_django(**_: object) -> None:
    """Celery sets up no handlers of its own while this signal has a receiver."""
