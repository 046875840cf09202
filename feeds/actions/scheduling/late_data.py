"""Looks at a day's source again, and compares fingerprints. A look makes no run and archives nothing."""

import logging
from collections.abc import Iterator, Sequence

from django.conf import settings
from django.db import transaction
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When
from django.utils import timezone

from feeds.actions.actor import FEEDPORT, Actor, Right
from feeds.actions.alerts.raising import notify
from feeds.actions.audit import audit
from feeds.actions.deliveries.runs import open_run
from feeds.actions.deliveries.states import lock_feed
from feeds.actions.deliveries.status import deciding_run
from feeds.actions.running.judgement import check_rejects
from feeds.actions.running.pulse import pulsing
from feeds.actions.running.turns import take_turn, too_busy_sources
from feeds.actions.scheduling.look_times import is_awaited, next_look
from feeds.actions.storage import host_for
from feeds.base.errors import Failure, FeedportError, SourceNotReady
from feeds.definition.frozen import Frozen
from feeds.models import AlertKind, Delivery, DeliveryStatus, Feed, Purpose, Result, Run, Stage
from feeds.models.deliveries import AT_REST
from feeds.partners.base import Partner

logger = logging.getLogger(__name__)
CANDIDATES = 50


def changed_days(feeds: QuerySet[Feed] | None = None) -> QuerySet[Delivery]:
    """Each is corrected by a re-export."""
    busy = [status for status in DeliveryStatus if status not in AT_REST]  # as `not in`, which tempts no index
    return rare_among(Feed.current() if feeds is None else feeds, ~Q(change="")).exclude(status__in=busy)


@transaction.atomic
def leave_as_delivered(actor: Actor, delivery: Delivery) -> None:
    """Stop saying that a day has changed, until it changes again."""
    actor.require(Right.EXPORT, delivery.customer)
    if changed_days().filter(pk=delivery.pk).update(change=""):
        audit(actor, "left a changed day as it was delivered", delivery, delivery.customer)


def look_at_next() -> bool:
    delivery = _claim()
    if not delivery:
        return False
    ours = Delivery.objects.filter(pk=delivery.pk)
    try:
        with pulsing(lambda: ours.update(looking_until=timezone.now() + settings.LEASE)):
            _look(delivery)
    finally:
        ours.update(looking_until=None)
    return True


def _due() -> QuerySet[Delivery]:
    """Days that are still owed come first."""
    due = rare_among(Feed.current().filter(connection__stage=Stage.LIVE), Q(look_at__lte=timezone.now()))
    return due.order_by(Case(When(settled_at=None, then=0), default=1), "look_at")


def rare_among(feeds: QuerySet[Feed], rare: Q) -> QuerySet[Delivery]:
    """Found by the index of the rare condition, where SQLite would otherwise read every feed's history."""
    is_theirs = Exists(feeds.filter(pk=OuterRef("feed")))
    return Delivery.objects.filter(is_theirs, pk__in=Delivery.objects.filter(rare).values("pk"))


def _claim() -> Delivery | None:
    if not _due().exists():
        return None
    with transaction.atomic():
        take_turn()
        for candidate in _due().select_related("feed__version")[:CANDIDATES]:
            if candidate.feed.version and not too_busy_sources(candidate.feed.version, in_background=True):
                lock_feed(candidate.feed_id)
                if delivery := _due().filter(pk=candidate.pk).first():
                    # Planned before it is made, so that a look that kills its worker is not made again at once.
                    delivery.look_at = next_look(delivery, deciding_run(delivery))
                    delivery.looking_until = timezone.now() + settings.LEASE
                    delivery.save(update_fields=["look_at", "looking_until"])
                    return delivery
    return None


def _look(delivery: Delivery) -> None:
    from feeds.actions.running.generation import rehearse

    run, feed = deciding_run(delivery), delivery.feed
    if not is_awaited(run) and not feed.schedule.look_back_days:
        return
    try:
        frozen = _settings_to_look_with(run)
        with host_for(delivery.customer) as host:
            results = rehearse(run, frozen, host)
    except SourceNotReady:
        return
    except FeedportError as error:
        side = error.side if isinstance(error, Failure) else "mapping"  # the message can quote rows
        logger.warning("%s could not be looked at again, because of a problem on the %s side.", delivery, side)
        return
    with transaction.atomic():
        lock_feed(feed.pk)
        fresh = Delivery.objects.get(pk=delivery.pk)
        if (fresh.latest_run_id, fresh.status) == (delivery.latest_run_id, delivery.status):
            (_mend if is_awaited(run) else _compare)(fresh, run, results, frozen)


def _settings_to_look_with(run: Run) -> Frozen:
    """A delivered day keeps its mapping, so that an edit does not make every day seem changed."""
    assert run.feed.version
    current = run.feed.version.frozen_with_secrets()
    if is_awaited(run) or run.version == run.feed.version:
        return current
    delivered = run.version.frozen_with_secrets()
    return delivered.model_copy(update={"sources": delivered.sources | current.sources})


def _mend(delivery: Delivery, run: Run, results: Sequence[Result], frozen: Frozen) -> None:
    is_same = [_print(result) for result in run.results.all()] == [_print(result) for result in results]
    if not is_same and _would_pass(results, frozen):
        open_run(FEEDPORT, delivery, Purpose(run.purpose)).note(f"The source has changed since {run}.")


def _compare(delivery: Delivery, run: Run, results: Sequence[Result], frozen: Frozen) -> None:
    pairs = list(zip(run.results.all(), results, strict=True))
    if run.records and not any(result.tally.records + result.tally.rejected_records for result in results):
        return  # the source keeps only recent days, as a file that is overwritten each night does
    seen = [run.pk, *map(_print, results)]
    change = " ".join(_differences(pairs, frozen.connection.profile))
    if seen == delivery.last_seen and not delivery.change:  # nothing new since a person chose to leave it
        change = ""
    is_safe = _would_pass(results, frozen) and all(now.tally.records * 2 >= then.tally.records for then, now in pairs)
    has_new_records = any(then.fingerprint != now.fingerprint for then, now in pairs)
    # Whoever reverted a day prefers the older files to the source.
    corrects = delivery.feed.schedule.on_change == "correct" and not delivery.runs.filter(purpose=Purpose.REVERT)
    if change and has_new_records and is_safe and corrects:
        open_run(FEEDPORT, delivery, Purpose.RE_EXPORT).note(f"This day has changed: {change}")
    elif change and not delivery.change:
        notify(delivery, AlertKind.CHANGED, f"This day has changed: {change}")
    Delivery.objects.filter(pk=delivery.pk).update(change=change, last_seen=seen, looked_at=timezone.now())


def _differences(pairs: Sequence[tuple[Result, Result]], profile: Partner) -> Iterator[str]:
    for then, now in pairs:
        if more := now.tally.records - then.tally.records:
            counted = profile.count(abs(more), now.type, "more" if more > 0 else "fewer")
            yield f"{counted} than {'was' if then.tally.records == 1 else 'were'} delivered."
        elif now.fingerprint != then.fingerprint:
            yield f"{profile.count(now.tally.records, now.type)} as before, but with other values."
        if (rejected := now.tally.rejected_records - then.tally.rejected_records) > 0:
            yield f"{profile.count(rejected, now.type, 'more')} would be rejected."


def _print(result: Result) -> str:
    return f"{result.fingerprint}/{result.tally.rejected_records}"


def _would_pass(results: Sequence[Result], frozen: Frozen) -> bool:
    try:
        check_rejects(results, frozen)
    except Failure:
        return False
    return True
