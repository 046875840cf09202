"""A version's settings: all that decides which bytes a run makes, and where they go."""

from collections.abc import Mapping
from typing import TypeVar

from feeds.base.errors import Refused, at, suggest
from feeds.base.settings import Json, Name, Settings, with_secrets
from feeds.base.units import Zone, to_bytes
from feeds.definition.settings import ConnectionSettings, Content, Document
from feeds.partners.base import Correction
from feeds.partners.naming import Names
from feeds.partners.route import Occasion
from feeds.sources import AnySource
from feeds.sources.base import Source

S = TypeVar("S", bound=Settings)


class Frozen(Settings):
    timezone: Zone
    connection: ConnectionSettings
    content: Content
    sources: dict[Name, AnySource]

    @property
    def naming(self) -> str:
        return self.content.naming or self.connection.naming or self.connection.profile.naming

    @property
    def part_size(self) -> int | None:
        size = self.content.part_size or self.connection.profile.part_size
        return to_bytes(size) if size else None

    @property
    def correction(self) -> Correction:
        return self.connection.profile.correction

    def schema_of(self, document: Document) -> Json:
        """What the document's records are held to."""
        profile = self.connection.profile
        return profile.contract(document.schema_for(profile), document.fields, self.sources[document.source].columns)

    def names(self, document: Document, occasion: Occasion) -> Names:
        return Names(self.naming, self.connection.profile.name_values(document.type, occasion))

    def address(self, customer: str) -> str | None:
        return (self.connection.destination or self.connection.route).address(customer)


def freeze(timezone: str, connection: ConnectionSettings, content: Content, sources: Mapping[str, Source]) -> Frozen:
    used: dict[str, Source] = {}
    for position, document in enumerate(content.documents):
        with at("documents", position, "source"):
            used |= sources_behind(document.source, sources)
    return Frozen(timezone=timezone, connection=connection, content=narrow(content, Content), sources=used)


def sources_behind(name: str, sources: Mapping[str, Source], through: tuple[str, ...] = ()) -> dict[str, Source]:
    """A source and all that it reads."""
    if name not in sources:
        raise Refused(f"There is no source '{name}'.", suggest(name, sources))
    if name in through:
        raise Refused(f"The source '{name}' reads itself, through {' and '.join(through)}.")
    found = {name: sources[name]}
    for inner in sources[name].inputs(other for other in sources if other != name):
        found |= sources_behind(inner, sources, (*through, name))
    return found


def narrow(settings: Settings, base: type[S]) -> S:
    """The part of some settings that one of their base classes declares."""
    declared = {key: value for key, value in settings.declared().items() if key in base.model_fields}
    return base.model_validate(with_secrets(declared, settings.secrets()))
