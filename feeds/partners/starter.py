"""Starting points for feeds, which are offered when a source's columns fit."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.sources.shop import Shop

SHOP = "shop"


def helper_name(source: str, job: str) -> str:
    """Of a source that a starter adds beside the one that it reads."""
    return f"{source[:50]}-{job}"


class Columns:
    """A source's column names, which match whatever their case or outer spaces.

    `chosen` has the columns that a person has pointed out, by the names that they stand for.
    """

    def __init__(self, names: Iterable[str], chosen: Mapping[str, str] | None = None) -> None:
        self.names = list(names)
        self._by_key = {name.strip().casefold(): name for name in self.names}
        self._by_key |= {name.casefold(): column for name, column in (chosen or {}).items()}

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
    asks: Sequence[tuple[str, ...]] = ()  # columns that a person may point out where no name matches
    needs_shop: bool = False  # whether it reads the shop's details, from the helper source `SHOP`

    def missing(self, columns: Iterable[str]) -> list[str]:
        return _absent(self.needs, Columns(columns))

    def unrecognised(self, columns: Iterable[str]) -> list[str]:
        return _absent(self.asks, Columns(columns))

    def start(
        self, source: str, columns: Sequence[str], chosen: Mapping[str, str] | None = None, shop: Shop | None = None
    ) -> Start:
        present = Columns(columns, chosen)
        if missing := _absent(self.needs, present):
            raise Refused(f"'{self.title}' needs columns that {source} lacks: {', '.join(missing)}.")
        start = self.build(source, present)
        if not self.needs_shop:
            return start
        if not shop:
            raise Refused(f"'{self.title}' needs the shop's language and currency.")
        return replace(start, sources={helper_name(source, SHOP): shop.declared()} | start.sources)


def _absent(wanted: Sequence[str | tuple[str, ...]], present: Columns) -> list[str]:
    spellings = [(one,) if isinstance(one, str) else one for one in wanted]
    return [choices[0] for choices in spellings if not present.find(*choices)]
