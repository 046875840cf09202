"""Hands a run's archived files to its route, and looks at what it delivered."""

from functools import partial

from feeds.actions.deliveries.states import mark_still_whole
from feeds.actions.destinations.connection_tests import record_test_run
from feeds.actions.running.announcement import announce
from feeds.actions.running.journal import RunJournal
from feeds.actions.running.lease import Lease
from feeds.actions.running.suffix import settle_suffix
from feeds.actions.storage import host_for, open_archived
from feeds.base.errors import Failure
from feeds.base.host import Host
from feeds.definition.frozen import Frozen
from feeds.destinations.base import Outgoing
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
        # A destination that refused every write still holds the earlier delivery.
        if journal.replaced and not run.journal and _is_whole(journal.replaced):
            with lease.holding():
                mark_still_whole(run)
        raise
    if message := frozen.connection.route.announcement(shipment):
        announce(message, run.customer, journal)
    if run.is_test:
        with lease.holding():
            record_test_run(run, frozen.connection)


def _is_whole(run: Run) -> bool:
    try:
        return not inspect(run)
    except Failure:
        return False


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
