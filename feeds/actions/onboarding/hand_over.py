"""What a partner needs to know to find and read a connection's files. It holds no secrets."""

import json
import re
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice

from feeds.actions.actor import Actor, Right
from feeds.actions.configuring.stages import hand_over_text, questions
from feeds.actions.deliveries.archived import archived_lines
from feeds.actions.destinations.connection_tests import audience_of
from feeds.actions.pull.days import days_back
from feeds.actions.pull.keys import url_of
from feeds.base.errors import Failure
from feeds.base.settings import Json
from feeds.definition.checks import example_occasion, facts_of
from feeds.definition.schedule import DAY, deadline, start_of_day
from feeds.destinations.base import Bucket
from feeds.models import Connection, Feed, File, RunStatus
from feeds.partners.base import Correction

SAMPLES, SAMPLE_CHARACTERS = 3, 2000
TIME_LETTERS = {"Y": "YYYY", "y": "YY", "m": "MM", "d": "DD", "H": "hh", "M": "mm", "S": "ss", "j": "DDD"}
WINDOWS = {"day": "One day's records", "all": "All records", "changes": "The records that have changed"}
CORRECTIONS = {
    Correction.REPLACE: "A correction replaces the files under the same names.",
    Correction.NEW_VERSION: "A correction is a new version, beside the earlier file.",
    Correction.NEW_TIMESTAMP: "A correction is a new export, under a new time.",
}


@dataclass(frozen=True)
class Section:
    title: str
    facts: dict[str, str]
    samples: tuple[str, ...] = ()


@dataclass(frozen=True)
class HandOver:
    title: str
    sections: list[Section]
    paragraphs: list[str]
    questions: list[str]

    @property
    def text(self) -> str:
        blocks = [self.title, *self.paragraphs]
        for section in self.sections:
            facts = [f"  {label}: {value}" for label, value in section.facts.items()]
            samples = [f"  Sample: {sample}" for sample in section.samples]
            blocks.append("\n".join([section.title, *facts, *samples]))
        if self.questions:
            blocks.append("\n- ".join(["Please confirm", *self.questions]))
        return "\n\n".join(blocks) + "\n"


def hand_over(actor: Actor, connection: Connection) -> HandOver:
    actor.require(Right.CONFIGURE, connection.customer)
    sections = [Section("Where the files are", _place(connection))]
    for feed in connection.current_feeds().select_related("latest", "customer"):
        sections += [_pulled(feed)] if feed.is_pulled else _documents(feed)
    title = f"{connection.customer.name}: data for {connection.profile.title}"
    return HandOver(title, sections, hand_over_text(connection), questions(connection))


def _place(connection: Connection) -> dict[str, str]:
    settings = connection.settings
    destination = settings.destination
    facts = (
        {"Delivery": destination.title, **destination.facts()} if destination else {"Delivery": settings.route.title}
    )
    if settings.reader:
        facts["Read it as"] = settings.reader
    if isinstance(destination, Bucket):
        folders = [destination.path_of(folder) for folder in audience_of(connection, settings).folders]
        if all(folders):  # a policy for a folder refuses a listing of the whole bucket
            facts["List with the prefix"] = ", ".join(folders)
    if settings.route.is_pulled:
        return facts | {"Corrections": "A corrected file is served in the earlier one's place, once you fetch again."}
    return facts | {"Corrections": CORRECTIONS[settings.profile.correction]}


def _pulled(feed: Feed) -> Section:
    assert feed.latest
    facts = {"Holds": WINDOWS[feed.window], "Feed URL": url_of(feed)}
    if days := days_back(feed):
        facts["Dates"] = f"Each is answered with the records of {days} day{'s' * (days != 1)} before"
    if set_up := feed.connection.profile.set_up(facts_of(feed.latest.frozen, feed.name)):
        facts |= {**set_up.answers, "Example record": json.dumps(set_up.example)}
    return Section(feed.name, facts)


def _documents(feed: Feed) -> list[Section]:
    assert feed.latest
    frozen, sections = feed.latest.frozen, []
    destination = frozen.connection.destination
    path_of = destination.path_of if destination else str
    runs = feed.runs.filter(version=feed.latest, status__in=[RunStatus.DELIVERED, RunStatus.VALID], records__gt=0)
    delivered = runs.filter(status=RunStatus.DELIVERED).order_by("pk").last()
    run = delivered or runs.order_by("pk").last()
    results = list(run.results.all()) if run else []
    for position, document in enumerate(frozen.content.documents):
        names = frozen.names(document, example_occasion(frozen, feed.name, feed.customer.today() - DAY))
        file = results[position].files.first() if results else None
        facts = {
            "Holds": WINDOWS[feed.window],
            "Schedule": _schedule(feed),
            "Paths": path_of(_readable(frozen.naming, names.values)),
            "Delivered file" if delivered and file else "For example": path_of(
                file.name if delivered and file else names.of_part(0)
            ),
            "Format": f"JSON Lines in UTF-8{', gzipped' * names.is_gzipped}",
        }
        title = feed.name if feed.name == document.type else f"{feed.name}: {document.type}"
        sections.append(Section(title, facts, _samples(file)))
    return sections


def _readable(scheme: str, values: Json) -> str:
    """A naming scheme as a partner would write it, such as sales/YYYYMMDD/part_NN.json.gz."""

    def spell(field: re.Match[str]) -> str:
        name, spec = field[1], field[2] or ""
        if name == "part":
            return "N" * int(spec.rstrip("d") or 1)
        if isinstance(value := values[name], date):
            spec = spec or ("%Y%m%d%H%M%S" if isinstance(value, datetime) else "%Y-%m-%d")
            return re.sub("%(.)", lambda code: TIME_LETTERS[code[1]], spec)
        return "<version>" if name == "version" else format(value, spec)

    return re.sub(r"\{(\w+)(?::([^}]*))?\}", spell, scheme)


def _schedule(feed: Feed) -> str:
    schedule, zone = feed.schedule, feed.customer.zone
    days = f"On {', '.join(day.title() for day in schedule.weekdays)}" if schedule.weekdays else "Every day"
    if schedule.every:
        return f"{days}, every {schedule.every}"
    start = start_of_day(schedule, feed.customer.today(), zone)
    due = deadline(schedule, start, zone).astimezone(zone)
    ago = f"{schedule.delay_days + 1} days before" if schedule.delay_days else "the day before"
    which = f", for {ago}" if feed.window == "day" else ""
    return f"{days}{which}. It starts at {schedule.run_at} and is due by {due:%H:%M}, {zone.key} time"


def _samples(file: File | None) -> tuple[str, ...]:
    if file:
        with suppress(Failure), closing(archived_lines(file.archive_path)) as lines:
            records = [line.decode().strip() for line in islice(lines, SAMPLES)]
            return tuple(one[:SAMPLE_CHARACTERS] + "…" * (len(one) > SAMPLE_CHARACTERS) for one in records)
    return ()
