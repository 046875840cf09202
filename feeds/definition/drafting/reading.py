"""What pages read from a source. Each function writes what it finds to a file, and is called in a bounded child."""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from feeds.base.host import Host
from feeds.base.settings import Json
from feeds.definition.drafting.sample import take_sample
from feeds.engine.report import shorten
from feeds.engine.rows import Request, column_key
from feeds.engine.values import natural_type
from feeds.sources.base import Session, Source


@dataclass(frozen=True)
class Reading:
    name: str
    sources: Mapping[str, Source]  # with secrets, and with those that it reads
    host: Host
    zone: ZoneInfo
    target: Path

    def columns(self) -> None:
        """Each column's name with the type that a run gives it."""
        source = self.sources[self.name]
        declared = {column_key(name): kind for name, kind in source.columns.items()}
        with Session(self.sources, self.host) as session:
            names = source.column_names(session)
            with closing(source.raw_rows(session, names)) as batches:
                first = next(batches, None)
        own = {name: natural_type(values.type) for name, values in first.columns.items()} if first else {}
        self._write({name: declared.get(column_key(name)) or own.get(name, "text") for name in names})

    def survey(self) -> None:
        with Session(self.sources, self.host) as session:
            survey = self.sources[self.name].survey(session)
        self._write(asdict(survey) | {"first_rows": [list(map(shorten, row)) for row in survey.first_rows]})

    def sample(self, columns: Sequence[str], keys: Sequence[str]) -> None:
        with Session(self.sources, self.host) as session:
            take_sample(session.reader(self.name), Request(tuple(columns), self.zone), keys).save(self.target)

    def _write(self, found: Json) -> None:
        self.target.write_text(json.dumps(found))
