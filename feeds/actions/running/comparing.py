"""Tells what the partner would see change, by comparing a dry run's files with those that were delivered."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

from feeds.actions.deliveries.archived import archived_lines
from feeds.definition.settings import Document
from feeds.engine.comparison import compare
from feeds.models import Result, Run


def compare_with_delivered(run: Run, delivered: Run) -> None:
    earlier = {result.type: result for result in delivered.results.all()}
    for result, document in zip(run.results.all(), run.version.frozen.content.documents, strict=True):
        before = earlier.get(result.type)
        if not before or all(file.archive_path for file in before.files.all()):
            found = compare(partial(_lines, before), partial(_lines, result), _id_field(document))
            Result.objects.filter(pk=result.pk).update(comparison=asdict(found))


def _lines(result: Result | None) -> Iterator[bytes]:
    """A result's records, without what the run stamped on them."""
    if not result:
        return
    frozen = result.run.version.frozen
    mapped = next(document.fields or {} for document in frozen.content.documents if document.type == result.type)
    stamps = [name for name in frozen.connection.profile.stamps(result.type, result.run.occasion) if name not in mapped]
    first_stamp = f",{json.dumps(stamps[0])}:".encode() if stamps else None
    for file in result.files.all():
        for line in archived_lines(file.archive_path):
            yield line.rpartition(first_stamp)[0] + b"}" if first_stamp else line


def _id_field(document: Document) -> str | None:
    """The field that holds what the rows are grouped by, such as the order's number."""
    keys = [(key.column, key.sql) for key in document.keys]
    return next((name for name, node in (document.fields or {}).items() if [(node.column, node.sql)] == keys), None)
