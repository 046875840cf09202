"""The first command sets the database up."""

import fcntl
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection

from feeds.base.errors import Refused


def prepare_database() -> None:
    applied = _applied()
    if _shipped() <= applied:
        return
    # On a server, other machines may still run the older release, so the upgrade is the operator's step.
    if applied and connection.vendor != "sqlite":
        raise Refused("The database is older than this release of Feedport.", "Run `feedport prepare`.")
    with Path(settings.HOME, "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        call_command("migrate", verbosity=0, skip_checks=True)


def _shipped() -> set[tuple[str, str]]:
    """By their files' names, since loading them would slow every command."""
    return {
        (app.label, path.stem) for app in apps.get_app_configs() for path in Path(app.path).glob("migrations/0*.py")
    }


def _applied() -> set[tuple[str, str]]:
    connection.ensure_connection()
    try:
        with connection.cursor() as cursor:
            cursor.execute("select app, name from django_migrations")
            return set(cursor.fetchall())
    except DatabaseError:
        return set()
