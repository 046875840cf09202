"""Taking an empty database back to the tables of an earlier release, so that its backup fits, and forward again."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.apps.registry import Apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from feeds.base.errors import Refused

Migrations = set[tuple[str, str]]  # each as its app and its name


def applied_migrations() -> Migrations:
    """Without those of apps that are gone, which the database goes on listing."""
    loader = MigrationLoader(connection)
    return set(loader.applied_migrations) & set(loader.graph.nodes)


@contextmanager
def tables_as_of(migrations: Migrations) -> Iterator[Apps]:
    """Gives the models of that time. What the block stores is migrated as an upgrade would, or else dropped."""
    if migrations == applied_migrations():
        yield _models_after(migrations)
        return
    try:
        # Afresh, since not every migration can be undone.
        _drop_tables()
        MigrationExecutor(connection).migrate(_latest(migrations))
        yield _models_after(migrations)
        _upgrade()
    except BaseException:
        _drop_tables()
        _upgrade()
        raise


def _upgrade() -> None:
    try:
        call_command("migrate", verbosity=0, skip_checks=True)
    except Exception as error:  # a migration can raise anything
        fix = "Keep the backup, and report this as a fault."
        raise Refused(f"The rows could not be brought up to this release: {error}", fix) from error


def _latest(migrations: Migrations) -> list[tuple[str, str]]:
    """Those that no other follows. Given an earlier one as well, Django would go back to it."""
    nodes = MigrationLoader(None).graph.node_map
    return sorted(key for key in migrations if not any(child.key in migrations for child in nodes[key].children))


def _models_after(migrations: Migrations) -> Apps:
    return MigrationLoader(None).project_state(_latest(migrations)).apps


def _drop_tables() -> None:
    """Only Feedport's own, since the database may hold others."""
    models = _models_after(applied_migrations()).get_models()
    recorder = MigrationExecutor(connection).recorder
    with connection.schema_editor() as editor:
        for model in models:
            editor.delete_model(model)
        recorder.flush()
