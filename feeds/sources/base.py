"""The small interface that every source has."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from feeds.base.host import Host
from feeds.base.settings import Settings
from feeds.engine.column_types import ColumnType

if TYPE_CHECKING:  # settings are read by every page, which should not wait for Arrow to load
    from feeds.engine.rows import Reader


class Source(Settings, ABC):
    title: ClassVar[str]
    kind: str
    columns: dict[str, ColumnType] = Field(
        {}, description="Column types. A column that is not listed is text, unless its format has types."
    )

    @abstractmethod
    def open(self, session: "Session") -> "Reader":
        """A function that gives rows, as often as it is called and from any thread, until the session ends."""

    def inputs(self, others: Iterable[str]) -> list[str]:
        """Which of the customer's other sources this one reads."""
        return []


class Session(ExitStack):
    """The sources of one run. Each is opened once, so that all documents see the same data."""

    def __init__(self, sources: Mapping[str, Source], host: Host) -> None:
        super().__init__()
        self.host = host
        self._sources = sources
        self._readers: dict[str, Reader] = {}

    def reader(self, name: str) -> "Reader":
        if name not in self._readers:
            self._readers[name] = self._sources[name].open(self)
        return self._readers[name]
