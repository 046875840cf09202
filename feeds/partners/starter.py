"""Starting points for feeds, which are offered when a source's columns fit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from feeds.base.errors import Refused
from feeds.base.settings import Json


class Columns:
    """A source's column names, which match whatever their case or outer spaces."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._by_key = {name.strip().casefold(): name for name in self.names}

    def find(self, *choices: str) -> str | None:
        """The first of the choices that is there, as the source spells it."""
        return next(filter(None, (self._by_key.get(choice.casefold()) for choice in choices)), None)

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None


@dataclass(frozen=True)
class Start:
    """Settings, as a definition file would hold them."""

    feed: Json
    sources: dict[str, Json] = field(default_factory=dict)  # helper sources to add, by name
    columns: dict[str, str] = field(default_factory=dict)  # types that the source's own columns must have


@dataclass(frozen=True)
class Starter:
    title: str
    description: str  # what it sends, and what it assumes
    feed: str  # a name for the feed
    needs: Sequence[str | tuple[str, ...]]  # columns. Any one of a tuple will do
    build: Callable[[str, Columns], Start]

    def missing(self, columns: Iterable[str]) -> list[str]:
        present = Columns(columns)
        needs = [(need,) if isinstance(need, str) else need for need in self.needs]
        return [choices[0] for choices in needs if not present.find(*choices)]

    def fits(self, columns: Iterable[str]) -> bool:
        return not self.missing(columns)

    def start(self, source: str, columns: Sequence[str]) -> Start:
        if missing := self.missing(columns):
            raise Refused(f"'{self.title}' needs columns that {source} lacks: {', '.join(missing)}.")
        return self.build(source, Columns(columns))
