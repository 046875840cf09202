"""Files in the customer's inbox."""

from typing import TYPE_CHECKING

from pydantic import Field

from feeds.base.settings import RelativePath
from feeds.sources.base import Session, Source

if TYPE_CHECKING:
    from feeds.engine.rows import Reader


class Files(Source):
    title = "Files"
    path: RelativePath = Field(
        min_length=1,
        description="A file in the customer's inbox. `*` stands for any text, `**` for any folders.",
    )

    def open(self, session: Session) -> "Reader":
        from feeds.sources.file_reader import FileReader

        return FileReader(self, session.host.inbox).read
