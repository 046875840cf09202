"""Makes a run's files and archives them."""

import tempfile
from dataclasses import asdict, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from feeds.actions.erasure.asking import erased_people
from feeds.actions.running import lanes
from feeds.actions.running.comparing import compare_with_delivered
from feeds.actions.running.lease import Lease
from feeds.actions.storage import archive
from feeds.base.errors import FeedportError
from feeds.base.host import Host
from feeds.base.units import to_duration, to_zone
from feeds.definition.frozen import Frozen
from feeds.definition.settings import Document
from feeds.engine.generate import Output, Progress, generate
from feeds.engine.parts import Packing
from feeds.engine.plan import Plan
from feeds.engine.report import Tally
from feeds.engine.window import Window
from feeds.models import File, Result, Run
from feeds.partners.route import Occasion
from feeds.sources.base import Session
from feeds.sources.unmapped import without_mapping


def generate_files(lease: Lease, frozen: Frozen, host: Host) -> FeedportError | None:
    """Returns any doubt that the sources have about their rows."""
    started = lanes.start_time(lease.run)
    with lease.holding() as run:
        run.changes_since = _changes_since(run, frozen)
        run.change(started_at=started, changes_since=run.changes_since, is_partial=lanes.is_partial(run, frozen))
        if run.is_partial:
            run.note("Other feeds send rows that this one lacks, so all its records go as changes, not as a full.")
        run.results.all().delete()
    made, profile = [], frozen.connection.profile
    with Session(frozen.sources, host) as session:
        for document in frozen.content.documents:
            title = profile.title_of(document.type)
            lease.show(f"{title}: reading {document.source}", always=True)
            output = _generate(run, frozen, document, session, partial(_show_progress, lease, title))
            made.append(_archive(run, frozen, document, output))
    with lease.holding():
        for result, files in made:
            result.save()
            File.objects.bulk_create(files)
            records = profile.count(result.tally.records, result.type, "valid")
            run.note(f"Read {result.tally.read:,} rows, and made {records}.")
            if result.tally.erased:
                run.note(f"{result.tally.erased:,} of the rows that were filtered out are those of erased people.")
        for text in dict.fromkeys(remark.text for remark in session.remarks.values() if remark.text):
            run.note(text)
        run.change(
            records=sum(result.tally.records for result, _ in made),
            rejected_records=sum(result.tally.rejected_records for result, _ in made),
        )
    if run.compared_with:
        lease.show("Comparing with what was delivered", always=True)
        compare_with_delivered(run, run.compared_with)
    return next((remark.doubt for remark in session.remarks.values() if remark.doubt), None)


def rehearse(run: Run, frozen: Frozen, host: Host) -> list[Result]:
    """What a run would make now. Nothing is stored."""
    with Session(frozen.sources, host) as session:
        return [_result(run, one, _generate(run, frozen, one, session)) for one in frozen.content.documents]


def plan_for(frozen: Frozen, document: Document, occasion: Occasion, since: datetime | None = None) -> Plan:
    profile, zone = frozen.connection.profile, to_zone(frozen.timezone)
    changes = Window(since) if since and document.changed else None
    window = Window.of_day(occasion.date, zone) if frozen.content.window == "day" else changes
    stamps, style = profile.stamps(document.type, occasion), profile.time_style_by(frozen.connection.route)
    return Plan(
        document, frozen.schema_of(document), zone, window, style, stamps, largest_record=profile.largest_record
    )


def _changes_since(run: Run, frozen: Frozen) -> datetime | None:
    """None asks for every record: with no live success yet, there is nothing to have changed since."""
    if run.compared_with:
        return run.compared_with.changes_since
    if frozen.content.window != "changes" or run.is_test or run.is_dry:
        return None
    if run.delivery and run.delivery.delivered_run:
        return run.delivery.delivered_run.changes_since
    return run.feed.watermark and run.feed.watermark - to_duration(frozen.content.overlap)


def _generate(run: Run, frozen: Frozen, document: Document, session: Session, show: Progress | None = None) -> Output:
    names = frozen.names(document, run.occasion)
    plan = plan_for(frozen, document, run.occasion, run.changes_since)
    read = session.reader(document.source)
    if not document.fields:
        plan, read = without_mapping(plan, frozen.sources[document.source], read, session)
    asks_to_forget = document.type == frozen.connection.profile.forget_type
    output = generate(
        plan if asks_to_forget else replace(plan, erased=erased_people(run.customer)),
        read,
        Path(tempfile.mkdtemp(dir=session.host.scratch)),
        Packing(names.is_gzipped, frozen.part_size if names.has_parts else None),
        show,
    )
    if plan.window and plan.window.end and output.tally.read == output.tally.outside and not run.released_by:
        frozen.sources[document.source].check_arrived(session, plan.request)
    left_out = session.left_out(document.source, plan.request)
    output.tally.read += left_out
    output.tally.filtered += left_out
    return output


def _show_progress(lease: Lease, title: str, tally: Tally) -> None:
    lease.show(f"{title}: {tally.read:,} rows read, {tally.records:,} records valid")


def _result(run: Run, document: Document, output: Output) -> Result:
    return Result(
        customer=run.customer,
        run=run,
        type=document.type,
        counts=asdict(output.tally),
        found=[asdict(finding) for finding in output.findings],
        filled=output.filled,
        fingerprint=output.fingerprint,
    )


def _archive(run: Run, frozen: Frozen, document: Document, output: Output) -> tuple[Result, list[File]]:
    # A folder for each attempt, so that a worker that has lost its lease overwrites nothing.
    folder = f"{run.feed}/{run.date}/run-{run.pk}-{run.attempts}/{document.type}"
    names = frozen.names(document, run.occasion)
    result = _result(run, document, output)
    result.rejects_path = archive(output.rejects.path, f"{folder}/rejects.jsonl.gz") if output.rejects else ""
    files = [
        File(
            customer=run.customer,
            result=result,
            name=names.of_part(number),
            archive_path=archive(part.path, f"{folder}/part-{number}.jsonl{'.gz' if names.is_gzipped else ''}"),
            records=part.records,
            raw_size=part.raw_size,
            size=part.size,
            sha256=part.sha256,
        )
        for number, part in enumerate(output.parts)
    ]
    return result, files
