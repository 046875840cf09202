"""A backup is one zip file: a manifest, every row as JSON Lines, and the files. It holds no key."""

import io
import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.apps.registry import Apps
from django.conf import settings
from django.core import serializers
from django.core.management.color import no_style
from django.core.serializers import jsonl
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection, models, transaction
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.storage import area, outboxes
from feeds.actions.upkeep.keys import holds_secrets
from feeds.actions.upkeep.tables import Migrations, applied_migrations, tables_as_of
from feeds.base.errors import Failure, Refused
from feeds.base.settings import Json
from feeds.models import Customer
from feeds.models.fields import decrypt, encrypt
from feeds.storage.area import Area

FORMAT = 1
MANIFEST, ROWS = "manifest.json", "rows.jsonl"
# Migrations fill the first two, and nobody should be signed in by a backup.
LEFT_OUT = ("auth", "contenttypes", "sessions")


@dataclass(frozen=True)
class Contents:
    rows: int
    files: int


def back_up(actor: Actor, target: IO[bytes], *, with_files: bool = True) -> Contents:
    """Feedport may be running: the rows are those of one moment, and files are copied after them."""
    actor.require(Right.ADMINISTER)
    manifest = {
        "format": FORMAT,
        "made_at": timezone.now().isoformat(),
        "migrations": sorted(f"{app}.{name}" for app, name in applied_migrations()),
        "key_check": encrypt("Feedport") if holds_secrets() else None,
    }
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as backup:
        backup.writestr(MANIFEST, json.dumps(manifest))
        with _one_moment(), io.TextIOWrapper(backup.open(ROWS, "w", force_zip64=True), "utf-8") as lines:
            rows = sum(model._base_manager.count() for model in _models())
            for model in _models():
                serializers.serialize("jsonl", model._base_manager.order_by("pk").iterator(), stream=lines, cls=_Exact)
        files = sum(_add_files(backup, folder, place) for folder, place in _areas().items()) if with_files else 0
    audit(actor, "made", "a backup", None)
    return Contents(rows, files)


def restore_backup(actor: Actor, path: Path) -> Contents:
    """Fill an empty Feedport, of the same release or a later one. If this fails, it is empty enough to try again."""
    actor.require(Right.ADMINISTER)
    refuse_unless_empty()
    try:
        with zipfile.ZipFile(path) as backup:
            manifest = json.loads(backup.read(MANIFEST))
            _check(manifest)
            if damaged := backup.testzip():  # before anything is written
                raise zipfile.BadZipFile(damaged)
            files = _restore_files(backup)
            with tables_as_of(_migrations(manifest)) as of_then, transaction.atomic(), backup.open(ROWS) as lines:
                rows = _restore_rows(lines, of_then)
            audit(actor, "restored", f"the backup of {manifest['made_at']}", None)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError):
        raise Refused(f"{path} is damaged, or is not a backup of Feedport.", "Try another copy.") from None
    return Contents(rows, files)


def refuse_unless_empty() -> None:
    if Customer.objects.exists() or apps.get_model(settings.AUTH_USER_MODEL)._base_manager.exists():
        raise Refused("This Feedport has customers or people already.", "Restore into an empty home or database.")


def _check(manifest: Json) -> None:
    if manifest["format"] != FORMAT or not _migrations(manifest) <= applied_migrations():
        raise Refused("This backup is from a newer release of Feedport.", "Upgrade this one, then restore it.")
    try:
        if manifest["key_check"]:
            decrypt(manifest["key_check"])
    except Failure:
        fix = "Put its .keys file beside it, or that key in FEEDPORT_ENCRYPTION_KEYS."
        raise Refused("The credentials in this backup were encrypted with a key that is not here.", fix) from None


def _models(registry: Apps = apps) -> list[type[models.Model]]:
    return [model for model in registry.get_models() if model._meta.app_label not in LEFT_OUT]


def _migrations(manifest: Json) -> Migrations:
    return {(app, name) for app, name in (label.split(".", 1) for label in manifest["migrations"])}


def _areas() -> dict[str, Area]:
    areas = {"archive": area("archive"), "inbox": area("inbox"), "outbox": outboxes()}
    return {folder: place for folder, place in areas.items() if place}


@contextmanager
def _one_moment() -> Iterator[None]:
    # Not `atomic`, which on SQLite would keep every writer waiting.
    begin = "begin deferred" if connection.vendor == "sqlite" else "begin isolation level repeatable read"
    with connection.cursor() as cursor:
        cursor.execute(begin)
        try:
            yield
        finally:
            cursor.execute("rollback")


class _Exact(DjangoJSONEncoder):
    def default(self, o: Any) -> Any:
        # Django's own would cut times to the millisecond.
        return o.isoformat() if isinstance(o, datetime) else super().default(o)


def _add_files(backup: zipfile.ZipFile, folder: str, place: Area) -> int:
    count = 0
    # Oldest first, so that the newest file is still the newest once restored.
    for entry in sorted(place.entries(""), key=lambda entry: entry.modified):
        try:
            content = place.open(entry.name)
        except FileNotFoundError:  # cleared away since it was listed
            continue
        with content, backup.open(f"{folder}/{entry.name}", "w", force_zip64=True) as copy:
            shutil.copyfileobj(content, copy, 1 << 20)
        count += 1
    return count


def _restore_files(backup: zipfile.ZipFile) -> int:
    areas = _areas()
    paths = [path for path in backup.namelist() if path not in (MANIFEST, ROWS)]
    if "outbox" not in areas and any(path.startswith("outbox/") for path in paths):
        raise Refused("This backup holds files of folder destinations.", "Set FEEDPORT_OUTBOX to a folder for them.")
    for path in paths:
        folder, _, name = path.partition("/")
        with backup.open(path) as content:
            areas[folder].save(name, content)
    return len(paths)


def _restore_rows(lines: IO[bytes], registry: Apps) -> int:
    class Rows(jsonl.Deserializer):
        _get_model_from_node = staticmethod(registry.get_model)  # Django's own knows only today's models

    tables = [model._meta.db_table for model in _models(registry)]
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables))
    count = 0
    for row in Rows(lines):
        row.save(force_insert=True)
        count += 1
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), _models(registry)):
            cursor.execute(statement)
    return count
