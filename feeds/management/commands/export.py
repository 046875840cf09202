import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, timedelta

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.deliveries import runs
from feeds.actions.lookup import find_feed
from feeds.actions.running import limits
from feeds.actions.running.work import work_on
from feeds.actions.wake import without_waking
from feeds.base.errors import Refused
from feeds.management.base import FeedportCommand, printable
from feeds.models import Feed, Run, RunStatus

FAILED, HELD = 1, 3
EXIT_STATUS: dict[str, int] = {
    RunStatus.DELIVERED: 0,
    RunStatus.VALID: 0,
    RunStatus.SKIPPED: 0,
    RunStatus.HELD: HELD,
}
FINDINGS_SHOWN = 10


class Command(FeedportCommand):
    help = "Run a feed here and now. Exit status: 0 delivered, skipped or valid; 1 failed; 3 held."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("feed", metavar="CUSTOMER/CONNECTION/FEED")
        parser.add_argument("--date", metavar="YYYY-MM-DD", help="the day; by default, yesterday")
        parser.add_argument("--from", dest="first", metavar="YYYY-MM-DD", help="the first day of a range")
        parser.add_argument("--to", dest="last", metavar="YYYY-MM-DD", help="its last day")
        parser.add_argument("--dry-run", action="store_true", help="generate and validate, and send nothing")
        parser.add_argument("--release", action="store_true", help="send it even if it would be held")

    def run(self, options: Namespace) -> int:
        feed = find_feed(options.feed)
        days = _days(options)
        for day in (days[0], days[-1]):
            runs.check_day(feed, day)
        statuses = [self._export(feed, day, options) for day in days]
        return FAILED if FAILED in statuses else max(statuses)

    def _export(self, feed: Feed, day: date | None, options: Namespace) -> int:
        with without_waking():
            if options.dry_run:
                run = runs.dry_run(COMMAND_LINE, feed, day)
            else:
                run = runs.export(COMMAND_LINE, feed, day, release=options.release)
        limits.is_replaceable.set()
        try:
            with _progress() as show:
                work_on(run, show)
        except KeyboardInterrupt:
            with suppress(Refused):
                runs.cancel(COMMAND_LINE, run)
            raise
        finally:
            limits.is_replaceable.clear()
        self.say("\n".join(_report(run)))
        return EXIT_STATUS.get(run.status, FAILED)


def _days(options: Namespace) -> list[date | None]:
    if not options.first and not options.last:
        return [_date(options.date) if options.date is not None else None]
    if options.date or not options.first or not options.last:
        raise Refused("Give either --date, or both --from and --to.")
    first, last = _date(options.first), _date(options.last)
    if first > last:
        raise Refused(f"--from {first} is after --to {last}.")
    return [first + timedelta(days=offset) for offset in range((last - first).days + 1)]


def _date(text: str) -> date:
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return date.fromisoformat(text)
    raise Refused(f"'{text}' is not a date.", "Write it as YYYY-MM-DD.")


@contextmanager
def _progress() -> Iterator[Callable[[str], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as status:
        yield lambda step: status.update(Text(printable(step)))


def _report(run: Run) -> Iterator[str]:
    subject = run.delivery or f"{run.feed} {run.date}"
    yield f"{subject}: {run.outcome.lower()} ({run.title.lower()}, {run})"
    for result in run.results.all():
        tally = result.tally
        yield (
            f"  {result.type}: {_records(tally.records)}. {tally.read:,} rows read = {tally.delivered:,} in records"
            f" + {tally.outside:,} outside the window + {tally.filtered:,} filtered out + {tally.rejected:,} rejected"
        )
        for finding in result.findings[:FINDINGS_SHOWN]:
            yield f"    {finding.field or 'rows'}, {finding.count:,} time{'s' * (finding.count != 1)}:"
            yield from (f"      {sample.describe()}" for sample in finding.samples[:3])
        if run.status in (RunStatus.DELIVERED, RunStatus.VALID):
            yield from (
                f"    {file.name}  {_records(file.records)}  {file.size:,} bytes" for file in result.files.all()
            )
        if result.rejects_path:
            yield f"    Rejects: archive/{result.rejects_path}"
    if run.message:
        yield f"  {f'On the {run.side} side: ' if run.side else ''}{run.message}"
        yield f"  {run.fix}"
    if run.is_dry and run.feed.connection.has_gone_live and (last := run.events.last()):
        yield f"  {last.text}"


def _records(number: int) -> str:
    return f"{number:,} record{'s' * (number != 1)}"
