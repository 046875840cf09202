"""A source's files for the length of a session: listed once, fetched once, and read as typed rows."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from feeds.base.errors import Failure, Side
from feeds.base.host import Entry
from feeds.engine.rows import Batches
from feeds.sources.base import Session
from feeds.sources.files import Files
from feeds.sources.files.formats import open_file
from feeds.sources.files.formats.base import File, OpenFile
from feeds.sources.files.paths import Pattern
from feeds.sources.limits import check_size
from feeds.sources.typed import Raw, Typer


class Piece(NamedTuple):
    """What can be read alone: one part of one file."""

    entry: Entry
    part: int


class Cabinet:
    def __init__(self, source: Files, session: Session) -> None:
        self.source = source
        self.host = session.host
        store = source.store
        self._shelf = session.shared(("shelf", id(store)), lambda: store.shelf(self.host)) if store else self.host.inbox
        self.place = store.address("").partition("?")[0] if store else "the customer's inbox"
        self._lock = threading.RLock()
        self._listings: dict[Pattern, list[Entry]] = {}
        self._open: dict[Entry, tuple[ExitStack, OpenFile]] = {}
        session.callback(self._close)

    def _close(self) -> None:
        for stack, _ in self._open.values():
            stack.close()

    def matching(self, pattern: Pattern) -> list[Entry]:
        with self._lock:
            if pattern not in self._listings:
                self._listings[pattern] = self._list(pattern)
            return self._listings[pattern]

    def _list(self, pattern: Pattern) -> list[Entry]:
        return [entry for entry in self._shelf.entries(pattern.prefix) if pattern.matches(entry.name)]

    def opened(self, entry: Entry) -> OpenFile:
        with self._lock, ExitStack() as stack:
            if entry not in self._open:
                check_size(entry.name, entry.size, entry.size)
                path = stack.enter_context(self._shelf.fetch(entry.name))
                file = File(path, entry.name, self.source, self.host.scratch)
                if not file.path.stat().st_size:
                    raise file.empty()
                opened = stack.enter_context(closing(open_file(file)))
                self._open[entry] = stack.pop_all(), opened
            return self._open[entry][1]

    @contextmanager
    def glancing_at(self, entry: Entry) -> Iterator[None]:
        """A file that is fetched only for the block is not kept, so that a look at history fills no disk."""
        with self._lock:
            was_open = entry in self._open
            try:
                yield
            finally:
                if not was_open:
                    self.release(entry)

    def release(self, entry: Entry) -> None:
        if entry in self._open:
            self._open.pop(entry)[0].close()

    def pieces(self, entry: Entry) -> list[Piece]:
        return [Piece(entry, part) for part in range(self.opened(entry).part_count)]

    def raw(self, pieces: Iterable[Piece], columns: Sequence[str]) -> Iterator[Raw]:
        for entry, part in pieces:
            for raw in self.opened(entry).rows(columns, part):
                absent = {name: pa.nulls(len(raw.numbers), pa.string()) for name in columns if name not in raw.columns}
                yield replace(raw, columns={name: absent.get(name, raw.columns.get(name)) for name in columns})

    def typed(self, piece: Piece, columns: Sequence[str], typer: Typer) -> Batches:
        def again(names: Sequence[str]) -> Iterator[Raw]:
            return self.raw(self.pieces(piece.entry), names)

        for raw in self.raw([piece], columns):
            yield typer.typed(raw, piece.entry.name, again)

    def check_unchanged(self, entries: Iterable[Entry]) -> None:
        with self._lock:
            now = {entry for pattern in self._listings for entry in self._list(pattern)}
        for entry in entries:
            if entry not in now:
                message = f"{entry.name} changed while it was being read."
                raise Failure(Side.SOURCE, message, "Try again once it is complete.", retry=True)
