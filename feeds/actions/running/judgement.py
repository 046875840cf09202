"""Whether what a run made may leave."""

from collections.abc import Sequence

from feeds.actions.running.lanes import others_in_lane
from feeds.actions.running.oddities import odd_volumes
from feeds.base.errors import Failure, FeedportError, Side
from feeds.base.units import to_share
from feeds.definition.frozen import Frozen
from feeds.definition.settings import Content
from feeds.models import Purpose, Result, Run, RunStatus


def check_rejects(results: Sequence[Result], frozen: Frozen) -> None:
    content = frozen.content
    for result in results:
        tally = result.tally
        total = tally.records + tally.rejected_records
        if tally.rejected_records > to_share(content.allow_rejects) * total:
            example = result.findings[0].samples[0]
            allowed = f", and the feed allows {content.allow_rejects}" if to_share(content.allow_rejects) else ""
            records = frozen.connection.profile.count(total, result.type)
            were = "was" if tally.rejected_records == 1 else "were"
            raise Failure(
                Side.SOURCE if tally.records or example.column else Side.MAPPING,
                f"{tally.rejected_records:,} of {records} {were} rejected{allowed}. For example, {example.describe()}",
                "Mend the rows or the mapping, then re-export.",
            )


def check_complete(run: Run, results: Sequence[Result], frozen: Frozen) -> None:
    """No share of rejects is allowed where the partner would remove them from what it has."""
    # A dry run reads all rows, even for a feed that will never send a full again.
    is_full = not run.is_delta and not (run.is_dry and run.feed.watermark and frozen.content.window == "changes")
    if frozen.connection.profile.full_removes and is_full and run.rejected_records:
        result = next(result for result in results if result.tally.rejected_records)
        raise Failure(
            Side.SOURCE,
            f"A full removes what it omits, so it cannot go with {run.rejected_records:,} rejected. "
            f"For example, {result.findings[0].samples[0].describe()}",
            "Mend the rows or the mapping, then re-export. `allow_rejects` applies only to changes here.",
        )


def is_skipped(run: Run, results: Sequence[Result], frozen: Frozen) -> bool:
    """Whether there is nothing to send, and nothing that the partner should stop having."""
    content, profile = frozen.content, frozen.connection.profile
    earlier = earlier_delivery(run, content)
    counted = [result for result in results if not profile.is_companion(result.type)] or results
    if any(result.tally.records for result in counted) or (earlier and earlier.records):
        return False
    if run.changes_since or content.on_empty == "skip":
        return True
    return run.purpose == Purpose.BACKFILL and content.on_empty == "hold" and not run.released_by


def suspicion(
    run: Run, results: Sequence[Result], content: Content, doubt: FeedportError | None
) -> FeedportError | None:
    """Why a person must look before this is sent. `doubt` is what the sources found."""
    if run.released_by:
        return None
    if doubt:
        return doubt
    earlier = earlier_delivery(run, content)
    before = {result.type: result.tally.records for result in earlier.results.all()} if earlier else {}
    for result in results:
        now, then = result.tally.records, before.get(result.type, 0)
        noun = run.version.frozen.connection.profile.noun(result.type)
        if now * 2 < then:
            message = f"It has shrunk by more than half, from {then:,} {noun}s to {now:,}."
            return FeedportError(message, "Check the source and re-export, or release it if this is right.")
        if not now and content.on_empty == "hold" and not run.changes_since:
            message = f"There are no {noun}s{f' for {run.date}' if content.window == 'day' else ''}."
            return FeedportError(message, "Re-export once the rows have arrived, or release it to send it empty.")
    # A backfill would be held on every feast day, and a correction for what has been accepted already.
    is_accepted = run.purpose == Purpose.BACKFILL or (run.delivery and run.delivery.oddity)
    if run.feed.schedule.on_odd_volume == "hold" and not is_accepted and (odd := " ".join(odd_volumes(run, results))):
        return FeedportError(odd, "Check the source and re-export, or release it if this is right.")
    return None


def earlier_delivery(run: Run, content: Content) -> Run | None:
    """The delivered run whose place this one would take."""
    if run.feed.lane and not run.is_delta:
        fulls = others_in_lane(run).filter(status=RunStatus.DELIVERED, changes_since=None, is_partial=False)
        return fulls.order_by("started_at").last()
    if run.delivery and run.delivery.delivered_run:
        return run.delivery.delivered_run
    if content.window != "all":
        return None
    last = run.feed.deliveries.exclude(delivered_run=None).order_by("moment").last()
    return last.delivered_run if last else None
