"""The small interface that every source has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from pydantic import Field

from feeds.base.errors import FeedportError
from feeds.base.host import Host
from feeds.base.settings import Settings
from feeds.engine.column_types import ColumnType

if TYPE_CHECKING:  # settings are read by every page, which should not wait for Arrow to load
    from feeds.engine.rows import Reader, Request
    from feeds.sources.survey import Survey
    from feeds.sources.typed import Raw

DEFAULT_MAX_RUNS = 4
T = TypeVar("T")


class Source(Settings, ABC):
    title: ClassVar[str]
    kind: str
    columns: dict[str, ColumnType] = Field(
        {}, description="Column types. A column that is not listed is text, unless its format has types."
    )
    empty: list[str] = Field([], description="Texts that stand for no value, such as `NULL` or `N/A`.")
    decimal_mark: Literal[".", ","] | None = Field(
        None, description="What comes before the cents. Needed only where a column leaves it open, as `1,234` does."
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        None,
        description="How dates are ordered. Needed only where a column leaves it open, as `03/04/2024` does.",
    )
    max_runs: int = Field(DEFAULT_MAX_RUNS, ge=1, le=100, description="How many runs may read it at once.")

    @abstractmethod
    def open(self, session: "Session") -> "Reader":
        """A function that gives rows, as often as it is called and from any thread, until the session ends."""

    @abstractmethod
    def column_names(self, session: "Session") -> list[str]:
        """As the source spells them, at the cost of a header."""

    @abstractmethod
    def raw_rows(self, session: "Session", columns: Sequence[str]) -> "Generator[Raw, None, None]":
        """Every row, as it is stored: before types, empty markers and any window."""

    def column_types(self, session: "Session") -> dict[str, str]:
        """Each column's name with the type that a run gives it."""
        from feeds.engine.rows import column_key
        from feeds.engine.values import natural_type

        names = self.column_names(session)
        with closing(self.raw_rows(session, names)) as batches:
            first = next(batches, None)
        own = {name: natural_type(values.type) for name, values in first.columns.items()} if first else {}
        declared = {column_key(name): kind for name, kind in self.columns.items()}
        return {name: declared.get(column_key(name)) or own.get(name, "text") for name in names}

    def survey(self, session: "Session") -> "Survey":
        """Read whole columns, and propose how to set the source up."""
        from feeds.sources.survey import survey

        return survey(self, session)

    def whole_records(self, session: "Session", keys: Sequence[str]) -> "Reader | None":
        """For a source of JSON, a reader that also has the column `WHOLE`, and whose files may lack these keys."""
        return None

    def check_arrived(self, session: "Session", request: "Request") -> None:
        """Called for a day with no rows. Raises `SourceNotReady` if its file may simply not have come."""

    def inputs(self, others: Iterable[str]) -> list[str]:
        """Which of the customer's other sources this one reads."""
        return []


@dataclass(frozen=True)
class Remark:
    """What a source has to say about the rows that it gave for one request."""

    text: str = ""  # for the run's timeline
    left_out: int = 0  # rows that it read, and kept from the engine
    doubt: FeedportError | None = None  # why a person must look before they are sent


class Session(ExitStack):
    """The sources of one run. Each is opened once, so that all documents see the same data."""

    def __init__(self, sources: Mapping[str, Source], host: Host) -> None:
        super().__init__()
        self.host = host
        self._sources = sources
        self._readers: dict[str, Reader] = {}
        self._shared: dict[object, Any] = {}
        self.remarks: dict[tuple[str, Request], Remark] = {}

    def source(self, name: str) -> Source:
        return self._sources[name]

    def shared(self, key: object, make: Callable[[], AbstractContextManager[T]]) -> T:
        """What several sources use, such as a connection. It is made once, and lasts as long as the session."""
        if key not in self._shared:
            self._shared[key] = self.enter_context(make())
        made: T = self._shared[key]
        return made

    def remark(self, source: Source, request: "Request", remark: Remark) -> None:
        """A request that is read again, as when the engine starts over, still has one remark."""
        self.remarks |= {(name, request): remark for name, known in self._sources.items() if known is source}

    def left_out(self, name: str, request: "Request") -> int:
        remark = self.remarks.get((name, request))
        return remark.left_out if remark else 0

    def reader(self, name: str) -> "Reader":
        if name not in self._readers:
            self._readers[name] = self._sources[name].open(self)
        return self._readers[name]
