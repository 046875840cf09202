"""Taking rows of data out of what runs made. Counts, checksums and the timeline stay.

A file is first disowned in the database and then deleted, so that a crash between the two leaves only a stray.
"""

import re
from collections.abc import Sequence
from datetime import datetime

from feeds.actions.storage import the_archive
from feeds.base.errors import Side
from feeds.models import Customer, File, Result, Run, RunStatus
from feeds.models.runs import UNFINISHED

NO_DETAILS = "The details quoted the customer's data, and are no longer kept."
QUOTING_SIDES = (Side.SOURCE, Side.MAPPING, Side.PARTNER)
RUN_FOLDER = re.compile(r"/run-(\d+)-\d+/")
MAY_SEND_AGAIN = (*UNFINISHED, RunStatus.HELD, RunStatus.FAILED)


def disown_files(run: Run, paths: Sequence[str], why: str) -> list[str]:
    """Call it with the feed locked. Returns the paths to delete."""
    files = File.objects.filter(result__run=run, archive_path__in=paths).exclude(archive_path="")
    if files.update(archive_path=""):
        # Its next attempt, if it has one, reads the source again.
        Run.objects.filter(pk=run.pk, status__in=MAY_SEND_AGAIN).update(generated_at=None, journal={})
        run.note(f"Files were taken out of the archive: {why}.")
    return [path for path in paths if path]


def disown_rejects(results: Sequence[Result]) -> list[str]:
    paths = [result.rejects_path for result in results if result.rejects_path]
    for result in results:
        found = [one | {"samples": [sample | {"value": None} for sample in one["samples"]]} for one in result.found]
        Result.objects.filter(pk=result.pk).update(found=found, rejects_path="", comparison=None)
    return paths


def forget_message(run: Run) -> None:
    Run.objects.filter(pk=run.pk, side__in=QUOTING_SIDES).update(message=NO_DETAILS)


def delete_unless_owned(run: Run, paths: Sequence[str]) -> None:
    """A run that resends or reverts shares the files of the one that made them."""
    if paths:
        files = File.objects.filter(result__run__feed=run.feed_id, archive_path__in=paths)
        rejects = Result.objects.filter(run__feed=run.feed_id, rejects_path__in=paths)
        owned = {*files.values_list("archive_path", flat=True), *rejects.values_list("rejects_path", flat=True)}
        the_archive().delete([path for path in paths if path not in owned])


def delete_strays(customer: Customer, before: datetime) -> None:
    """Files that no run owns, such as those of an attempt whose worker was lost."""
    entries = list(the_archive().entries(f"{customer.slug}/"))
    # In this order, since a running run archives its files before it records them.
    running = set(Run.objects.filter(customer=customer, status=RunStatus.RUNNING).values_list("pk", flat=True))
    owned = set(File.objects.filter(customer=customer).values_list("archive_path", flat=True))
    owned |= set(Result.objects.filter(customer=customer).values_list("rejects_path", flat=True))
    strays = [
        entry.name
        for entry in entries
        if (folder := RUN_FOLDER.search(entry.name)) and int(folder[1]) not in running
        if entry.name not in owned and entry.modified <= before.timestamp()
    ]
    the_archive().delete(strays)
