"""What the table browser and the join builder ask of sources. Each function is called in a bounded child."""

import json
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, fields
from zoneinfo import ZoneInfo

from feeds.base.host import Host
from feeds.engine.rows import Request
from feeds.sources.base import Session, Source
from feeds.sources.databases.base import Database
from feeds.sources.databases.link import link_for
from feeds.sources.query import Query
from feeds.sources.query.joins import Chain, Effect


@dataclass(frozen=True)
class Catalogue:
    tables: dict[str, bool]  # each name, and whether it is a view
    columns: list[tuple[str, str, str]]  # of the table that was asked for: name, type in the database, our type


def catalogue(source: Database, host: Host, table: str | None) -> Catalogue:
    with Session({}, host) as session:
        tables = {found.label: found.is_view for found in link_for(source, session).tables}
        if table not in tables:
            return Catalogue(tables, [])
        description = source.model_copy(update={"table": table, "query": None}).open(session).description
    return Catalogue(tables, [(column.name, column.stored.lower(), column.type) for column in description.columns])


def join_effects(chain: Chain, sources: Mapping[str, Source], host: Host, zone: ZoneInfo) -> list[Effect]:
    """Counted over all the rows of each source."""
    request, effects = Request(tuple(field.name for field in fields(Effect)), zone), []
    with Session(sources, host) as session:
        for position in range(len(chain.joins)):
            with closing(Query(kind="query", sql=chain.counting_sql(position)).open(session)(request)) as batches:
                row = next(batches).select(request.columns).to_pylist()[0]
            effects.append(
                Effect(**{key: json.loads(one) if isinstance(one, str) else one for key, one in row.items()})
            )
    return effects
