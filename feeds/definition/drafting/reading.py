"""What pages read from a source. Each method is called in a bounded child, and writes what it finds to a file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from feeds.base.host import Host
from feeds.base.settings import Json
from feeds.definition.drafting.preview import Preview
from feeds.definition.drafting.previewing import make_preview
from feeds.definition.drafting.sample import take_sample
from feeds.engine.plan import Plan
from feeds.engine.report import shorten
from feeds.engine.rows import Request
from feeds.sources.base import Session, Source
from feeds.sources.unmapped import without_mapping


@dataclass(frozen=True)
class Reading:
    name: str
    sources: Mapping[str, Source]  # with secrets, and with those that it reads
    host: Host
    zone: ZoneInfo
    target: Path

    def columns(self) -> None:
        with Session(self.sources, self.host) as session:
            self._write(self.sources[self.name].column_types(session))

    def survey(self) -> None:
        with Session(self.sources, self.host) as session:
            survey = self.sources[self.name].survey(session)
        self._write(asdict(survey) | {"first_rows": [list(map(shorten, row)) for row in survey.first_rows]})

    def sample(self, columns: Sequence[str], keys: Sequence[str]) -> None:
        with Session(self.sources, self.host) as session:
            take_sample(session.reader(self.name), Request(tuple(columns), self.zone), keys).save(self.target)

    def preview_unmapped(self, plan: Plan) -> Preview:
        """Its sample is not kept, since the schema decides what is read."""
        source = self.sources[self.name]
        with Session(self.sources, self.host) as session:
            plan, read = without_mapping(plan, source, session.reader(self.name), session)
            take_sample(read, Request(plan.request.columns, self.zone), []).save(self.target)
        return make_preview(plan, self.target)

    def _write(self, found: Json) -> None:
        self.target.write_text(json.dumps(found))
