"""Files in the customer's inbox."""

from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from feeds.base.settings import RelativePath
from feeds.sources.base import Session, Source

if TYPE_CHECKING:
    from feeds.engine.rows import Reader
    from feeds.sources.file_reader import FileReader
    from feeds.sources.typed import Raw


class Files(Source):
    title = "Files"
    path: RelativePath = Field(
        min_length=1,
        description="A file in the customer's inbox. `*` stands for any text, `**` for any folders.",
    )

    def open(self, session: Session) -> "Reader":
        return self._reader(session).read

    def column_names(self, session: Session) -> list[str]:
        return self._reader(session).column_names()

    def raw_rows(self, session: Session, columns: Sequence[str]) -> "Generator[Raw, None, None]":
        return self._reader(session).raw_rows(columns)

    def _reader(self, session: Session) -> "FileReader":
        from feeds.sources.file_reader import FileReader

        return FileReader(self, session.host.inbox)
