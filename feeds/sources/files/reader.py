"""Finds the files that a request needs, and reads them in the order of their names."""

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING

from feeds.base.errors import Failure, Side, SourceNotReady
from feeds.base.host import Entry
from feeds.engine.rows import FAULTS, FILE, ROW, Batches, Request, column_key
from feeds.sources.base import Session
from feeds.sources.files import Files
from feeds.sources.files.cabinet import Cabinet, Piece
from feeds.sources.files.formats.base import OpenFile
from feeds.sources.files.paths import Pattern
from feeds.sources.typed import Raw, Typer

if TYPE_CHECKING:  # one plain file needs neither
    from feeds.sources.files.outlines import Outlines
    from feeds.sources.files.repeats import NewestWins, RepeatWatch

LIKELY_FILES = 2
RECENT_DAYS = 32


class FileReader:
    def __init__(self, source: Files, session: Session, optional: Sequence[str] | None = None) -> None:
        """`optional` takes the place of the source's setting."""
        self._source = source
        self._session = session
        self._pattern = Pattern(source.path)
        self._cabinet = Cabinet(source if optional is None else _lacking(source, optional), session)
        self._lock = threading.Lock()
        self._outlines: dict[Request, Outlines] = {}

    def newest_file(self) -> OpenFile:
        return self._cabinet.opened(max(self._entries(None), key=self._age))

    def column_names(self) -> list[str]:
        return self.newest_file().names()

    def raw_rows(self, columns: Sequence[str]) -> Generator[Raw, None, None]:
        """The newest file first, since a survey may stop early. Older ones may lack its columns."""
        cabinet = Cabinet(_lacking(self._source, columns), self._session)
        for entry in sorted(self._entries(None), key=self._age, reverse=True):
            yield from cabinet.raw(cabinet.pieces(entry), columns)
            cabinet.release(entry)

    def read(self, request: Request) -> Batches:
        day = request.window.start.astimezone(request.zone).date() if request.window and request.window.end else None
        source = self._source
        if not day and self._pattern.is_dated and not source.can_list and source.repeats != "newest_file_only":
            message = f"This needs all of '{source.path}', but a web server cannot list its files."
            fix = "Read it in a `day` feed, or set `repeats: newest_file_only` if each file is a whole copy."
            raise Failure(Side.SOURCE, message, fix)
        entries = self._entries(day)
        with self._blaming_changes(entries):
            if len(entries) == 1 and self._cabinet.opened(entries[0]).part_count == 1:
                yield from self._cabinet.typed(Piece(entries[0], 0), request.columns, Typer(source, request))
                self._cabinet.check_unchanged(entries)
            else:
                yield from self._read_several(entries, request, day)

    def check_arrived(self, request: Request) -> None:
        from feeds.sources.arrival import check_day_is_past

        if not self._pattern.is_dated:  # or else the day's own file was there
            check_day_is_past(self._source.path, self._entries(None), self.read, request)

    def _entries(self, day: date | None) -> list[Entry]:
        """A day's own files must be there. Its neighbours' are read too, for the rows and records at its edges."""
        pattern = self._pattern.on(day) if day else self._all_days()
        if not (found := set(self._cabinet.matching(pattern))):
            message = f"No file in {self._cabinet.place} matches '{pattern.path}'."
            raise SourceNotReady(message, "Put the file there, or correct the source's path.")
        if self._source.repeats == "newest_file_only":
            return [max(found, key=self._age)]
        if day and self._pattern.is_dated:
            for neighbour in (day - timedelta(days=1), day + timedelta(days=1)):
                found.update(entry for entry in self._cabinet.matching(self._pattern.on(neighbour)) if entry.size)
        return sorted(found, key=lambda entry: (self._pattern.date_in(entry.name), entry.name))

    def _all_days(self) -> Pattern:
        """Where files cannot be listed, only the latest can be found, by asking for one day after another."""
        if self._source.can_list or not self._pattern.is_dated:
            return self._pattern
        today = datetime.now(UTC).date()
        recent = [self._pattern.on(today - timedelta(days=back)) for back in range(-1, RECENT_DAYS)]
        return next(filter(self._cabinet.matching, recent), recent[2])

    def _age(self, entry: Entry) -> tuple[object, ...]:
        return self._pattern.date_in(entry.name), entry.modified, entry.name

    def _read_several(self, entries: list[Entry], request: Request, day: date | None) -> Batches:
        with self._lock:
            outlines, pieces = self._choose(entries, request, day)
            guard = self._guard(outlines, entries, pieces, request)
        names = [*dict.fromkeys(map(column_key, request.columns)), FILE, ROW, FAULTS]
        for piece in pieces:
            for rows in outlines.rows(piece):
                yield (guard.see(piece.entry, rows) if guard else rows).select(names)
        if not pieces:  # no rows, but their columns and types
            yield next(outlines.rows(Piece(max(entries, key=self._age), 0))).select(names)[:0]
        if guard and (remark := guard.remark()):
            self._session.remark(self._source, request, remark)
        self._cabinet.check_unchanged({piece.entry for piece in pieces})

    def _choose(self, entries: list[Entry], request: Request, day: date | None) -> "tuple[Outlines, list[Piece]]":
        from feeds.sources.files.outlines import Outlines

        if request not in self._outlines:
            needed = [*request.columns, *request.record_keys, *self._source.key, *filter(None, [request.time_column])]
            columns = tuple({column_key(name): name for name in reversed(needed)}.values())
            self._outlines[request] = Outlines(self._cabinet, replace(request, columns=columns))
        outlines = self._outlines[request]
        if not request.window or not request.time_column:
            return outlines, [piece for entry in entries for piece in self._cabinet.pieces(entry)]
        if day and self._pattern.is_dated:
            return outlines, outlines.choose(entries, likely=self._cabinet.matching(self._pattern.on(day)))
        return outlines, outlines.choose(entries, likely=sorted(entries, key=self._age)[-LIKELY_FILES:])

    def _guard(
        self, outlines: "Outlines", entries: list[Entry], pieces: list[Piece], request: Request
    ) -> "NewestWins | RepeatWatch | None":
        from feeds.sources.files.repeats import NewestWins, RepeatWatch, may_repeat

        if self._source.repeats == "newest_wins" and pieces and len(entries) > 1:
            by_age = sorted(outlines.known or pieces, key=lambda piece: self._age(piece.entry))
            return NewestWins(outlines, by_age, pieces, self._source.key)
        # The engine's second look, at times alone, says nothing about repeats.
        is_look = request.time_column and set(map(column_key, request.columns)) == {column_key(request.time_column)}
        if self._source.repeats == "hold" and not is_look and may_repeat(pieces, outlines.known):
            return RepeatWatch(self._cabinet, request)
        return None

    @contextmanager
    def _blaming_changes(self, entries: list[Entry]) -> Iterator[None]:
        """A file that is still arriving looks damaged, but is worth another try."""
        try:
            yield
        except Failure as failure:
            if not failure.retry:
                self._cabinet.check_unchanged(entries)
            raise


def _lacking(source: Files, columns: Sequence[str]) -> Files:
    return source.model_copy(update={"optional": list(columns)})
