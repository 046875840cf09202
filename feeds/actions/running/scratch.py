"""Removes the scratch folders that killed workers left."""

import shutil
import time
from contextlib import suppress
from datetime import timedelta

from django.conf import settings

from feeds.actions.storage import is_abandoned, scratch_root
from feeds.models import Run, RunStatus


def sweep_scratch() -> None:
    folders = list(scratch_root().glob("*"))  # before the leases are read, since a folder comes after its lease
    in_use = {f"run-{token}" for token in Run.objects.filter(status=RunStatus.RUNNING).values_list("lease", flat=True)}
    for folder in folders:
        with suppress(FileNotFoundError):
            age = timedelta(seconds=time.time() - folder.stat().st_mtime)
            if folder.name.startswith("run-"):
                is_left = folder.name not in in_use
            elif folder.name.startswith("job-"):
                is_left = age > settings.LEASE and is_abandoned(folder)  # a new one may not be locked yet
            else:
                is_left = age > timedelta(days=1)
            if is_left:
                shutil.rmtree(folder, ignore_errors=True)
