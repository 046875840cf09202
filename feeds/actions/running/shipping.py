"""Hands a run's archived files to its route, and records the route's steps."""

from functools import partial

from django.utils import timezone

from feeds.actions.deliveries.status import refresh_status
from feeds.actions.destinations.connection_tests import record_test_run
from feeds.actions.running.announcement import announce
from feeds.actions.running.judgement import earlier_delivery
from feeds.actions.running.lease import Lease
from feeds.actions.running.suffix import settle_suffix
from feeds.actions.storage import host_for, open_archived
from feeds.base.errors import Failure
from feeds.base.host import Host
from feeds.base.settings import Json
from feeds.definition.frozen import Frozen
from feeds.destinations.base import Outgoing, Verdict
from feeds.models import Delivery, File, Run, Version
from feeds.partners.base import Correction
from feeds.partners.route import Parcel, Shipment


def ship(lease: Lease, frozen: Frozen, host: Host) -> None:
    run = lease.run
    lease.show("Delivering", always=True)
    if frozen.correction == Correction.NEW_VERSION and not run.suffix:
        settle_suffix(lease, frozen, host)
    shipment = shipment_of(run, frozen, host)
    journal = RunJournal(lease, frozen, shipment)
    try:
        frozen.connection.route.deliver(shipment, journal)
    except Failure:
        journal.settle_whether_replaced()
        raise
    if message := frozen.connection.route.announcement(shipment):
        announce(message, run.customer, journal)
    if run.is_test:
        with lease.holding():
            record_test_run(run, frozen.connection)


def inspect(run: Run) -> list[str]:
    """How the destination differs from what a run delivered."""
    frozen = run.version.frozen_with_secrets()
    with host_for(run.customer) as host:
        return frozen.connection.route.inspect(shipment_of(run, frozen, host))


def sweep(delivery: Delivery) -> None:
    """Remove what killed uploads left, in each destination that the delivery's runs wrote to."""
    written = delivery.runs.exclude(writing_since=None).values("version")
    with host_for(delivery.customer) as host:
        for version in Version.objects.filter(pk__in=written):
            if destination := version.frozen_with_secrets().connection.destination:
                address = destination.address(delivery.customer.slug)
                try:
                    with destination.open(host) as store:
                        store.sweep([name for place, name in delivery.paths if place == address])
                except Failure as error:
                    if error.retry:  # a missing right is for the connection test to report
                        raise


def shipment_of(run: Run, frozen: Frozen, host: Host) -> Shipment:
    parcels = [
        Parcel(
            result.type,
            [_outgoing(file, run) for file in result.files.all()],
            frozen.names(document, run.occasion),
            [file.records for file in result.files.all()],
        )
        for result, document in zip(run.results.all(), frozen.content.documents, strict=True)
    ]
    address = frozen.address(run.customer.slug)
    paths = run.fresh_delivery().paths
    earlier_names = [name for place, name in paths if place == address]
    replaces = frozen.correction == Correction.REPLACE
    return Shipment(run.occasion, parcels, frozen.connection.destination, host, replaces, earlier_names)


def _outgoing(file: File, run: Run) -> Outgoing:
    return Outgoing(file.name, file.size, file.sha256, partial(open_archived, file.archive_path), str(run.pk))


class RunJournal:
    def __init__(self, lease: Lease, frozen: Frozen, shipment: Shipment) -> None:
        self._lease = lease
        self._frozen = frozen
        self._shipment = shipment
        self._has_begun = False
        self._replaced: Run | None = None

    def before_write(self) -> None:
        with self._lease.holding() as run:
            if not self._has_begun:
                self._begin(run)
        self._has_begun = True

    def _begin(self, run: Run) -> None:
        """Record what is about to be written, so that whatever happens next, a later run can clear it up."""
        run.writing_since = run.writing_since or timezone.now()
        run.save()
        delivery = run.fresh_delivery()
        intended = [[self._frozen.address(run.customer.slug), file.name] for file in self._shipment.files]
        delivery.paths += [path for path in intended if path not in delivery.paths]
        earlier = earlier_delivery(run, self._frozen.content)
        if self._shipment.replaces and earlier and not delivery.is_partly_replaced:
            names = {file.name for file in self._shipment.files}
            if earlier.delivery_id == delivery.pk or File.objects.filter(result__run=earlier, name__in=names).exists():
                delivery.is_partly_replaced, self._replaced = True, earlier
        delivery.save(update_fields=["paths", "is_partly_replaced"])
        refresh_status(delivery)

    def settle_whether_replaced(self) -> None:
        """A destination that refused every write still holds the earlier delivery, whole."""
        try:
            is_intact = self._replaced and not self._lease.run.journal and not inspect(self._replaced)
        except Failure:
            return
        if is_intact:
            with self._lease.holding() as run:
                Delivery.objects.filter(pk=run.delivery_id or 0).update(is_partly_replaced=False)

    def note(self, text: str) -> None:
        with self._lease.holding() as run:
            run.note(text)

    def verified(self, file: Outgoing, verdict: Verdict) -> None:
        with self._lease.holding() as run:
            File.objects.filter(result__run=run, name=file.name).update(verified=verdict)
        self._lease.show(f"Delivered {file.name}")

    def recall(self, step: str) -> Json | None:
        outcome: Json | None = self._lease.run.journal.get(step)
        return outcome

    def record(self, step: str, outcome: Json, *, in_doubt: bool | None = None) -> None:
        run = self._lease.run
        run.journal[step] = outcome
        run.is_in_doubt = run.is_in_doubt if in_doubt is None else in_doubt
        self._lease.renew(journal=run.journal, is_in_doubt=run.is_in_doubt)
