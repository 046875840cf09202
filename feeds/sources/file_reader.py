"""Finds a source's files and reads them, one after the other, as typed rows."""

import re
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING

from feeds.base.errors import Failure, Side, SourceNotReady
from feeds.base.host import Entry, Shelf
from feeds.engine.rows import Batches, Request
from feeds.sources.formats import names_in, read_file
from feeds.sources.typed import Raw, Typer

if TYPE_CHECKING:
    from feeds.sources.files import Files

WILDCARDS = {"**/": "(?:[^./][^/]*/)*", "*": "[^/]*", "?": "[^/]"}


class FileReader:
    def __init__(self, source: "Files", shelf: Shelf) -> None:
        self._source = source
        self._shelf = shelf
        self._entries = self._find()

    def _find(self) -> list[Entry]:
        pieces = re.split(r"(\*\*/|\*|\?)", self._source.path.removeprefix("./"))
        pattern = re.compile("".join(WILDCARDS.get(piece) or re.escape(piece) for piece in pieces))
        found = [entry for entry in self._shelf.entries(pieces[0]) if pattern.fullmatch(entry.name)]
        # Upload tools and Excel keep their unfinished work under hidden names.
        shown = [entry for entry in found if not entry.name.rpartition("/")[2].startswith((".", "~$"))]
        if not shown:
            raise SourceNotReady(
                f"No file in the customer's inbox matches '{self._source.path}'.",
                "Put the file there, or correct the source's path.",
            )
        return sorted(shown, key=lambda entry: entry.name)

    def column_names(self) -> list[str]:
        entry = self._entries[-1]
        with self._shelf.fetch(entry.name) as path:
            return names_in(path, entry.name)

    def raw_rows(self, columns: Sequence[str]) -> Generator[Raw, None, None]:
        for entry in self._entries:
            with self._shelf.fetch(entry.name) as path:
                yield from read_file(path, entry.name, columns)

    def read(self, request: Request) -> Batches:
        typer = Typer(self._source, request)
        for entry in self._entries:
            with self._shelf.fetch(entry.name) as path:
                for raw in read_file(path, entry.name, request.columns):
                    yield typer.typed(raw, entry.name)
            if entry not in self._shelf.entries(entry.name):
                message = f"{entry.name} changed while it was being read."
                raise Failure(Side.SOURCE, message, "Try again once it is complete.", retry=True)
