"""The plainest route: put the files in the destination, verify them, and remove leftovers last."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace

from feeds.base.errors import Failure, Side
from feeds.destinations.base import Outgoing, Store, Verdict
from feeds.partners.route import Journal, Route, Shipment

PARALLEL_UPLOADS = 4


class FilesRoute(Route):
    title = "Files in a destination"

    def deliver(self, shipment: Shipment, journal: Journal) -> None:
        assert shipment.destination
        with shipment.destination.open(shipment.host) as store:
            # Listed first, so that a missing right shows before anything has changed.
            self.put_files(store, shipment, find_leftovers(store, shipment), journal)

    def put_files(self, store: Store, shipment: Shipment, leftovers: list[str], journal: Journal) -> None:
        upload(store, shipment.files, journal)
        if leftovers:
            _remove(store, leftovers, journal)
        with suppress(Failure):  # an upload clears up after earlier ones of its own name only
            store.sweep(sorted(set(shipment.earlier_names) - {file.name for file in shipment.files}))

    def expected_files(self, shipment: Shipment) -> list[Outgoing]:
        return shipment.files

    def inspect(self, shipment: Shipment) -> list[str]:
        assert shipment.destination
        with shipment.destination.open(shipment.host) as store:
            verdicts = {file.name: store.verify(file) for file in self.expected_files(shipment)}
            # Only what is listed: a name that an earlier run wrote has usually been removed since.
            extra = find_leftovers(store, replace(shipment, earlier_names=[]))
        changed = [f"{name} is {verdict}." for name, verdict in verdicts.items() if verdict.is_bad]
        return changed + [f"{name} should not be there." for name in extra]


def upload(store: Store, files: Sequence[Outgoing], journal: Journal) -> None:
    """Put and verify files, several at a time. Those that an earlier attempt finished are not sent again."""
    running: dict[Future[Verdict], Outgoing] = {}

    def collect() -> None:
        finished = wait(running, return_when=FIRST_COMPLETED).done
        if any(done.exception() for done in finished):
            finished = wait(running).done  # what did arrive is recorded before the failure is raised
        for done in sorted(finished, key=lambda done: bool(done.exception())):
            file = running.pop(done)
            journal.verified(file, done.result())
            journal.record(f"put {file.name}", {})

    with ThreadPoolExecutor(PARALLEL_UPLOADS) as threads:
        for file in files:
            if len(running) == PARALLEL_UPLOADS:
                collect()
            was_put = journal.recall(f"put {file.name}") is not None
            journal.before_write()
            running[threads.submit(_put, store, file, was_put)] = file
        while running:
            collect()


def _put(store: Store, file: Outgoing, was_put: bool) -> Verdict:
    if was_put and not (verdict := store.verify(file)).is_bad:
        return verdict
    store.put(file)
    if (verdict := store.verify(file)).is_bad:
        message = f"{file.name} is {verdict} at the destination after its upload."
        raise Failure(Side.DESTINATION, message, "Check whether something else writes there.", retry=True)
    return verdict


def find_leftovers(store: Store, shipment: Shipment) -> list[str]:
    """Files that the partner would count beside the new ones."""
    if not shipment.replaces:
        return []
    found = set(shipment.earlier_names)
    for names in (parcel.names for parcel in shipment.parcels if parcel.names.has_parts):
        found.update(entry.name for entry in store.entries(names.prefix) if entry.name in names)
    return sorted(found - {file.name for file in shipment.files})


def _remove(store: Store, leftovers: list[str], journal: Journal) -> None:
    if not store.can_delete:
        journal.note(f"Earlier files cannot be taken back. Ask the partner to discard: {', '.join(leftovers[:20])}.")
        return
    journal.before_write()
    try:
        store.delete(leftovers)
    except Failure as error:
        message = f"Leftovers of the earlier delivery remain: {', '.join(leftovers[:20])}. {error.message}"
        raise Failure(error.side, message, error.fix, retry=error.retry) from error
    journal.note(f"Removed leftovers: {', '.join(leftovers[:20])}{', …' if len(leftovers) > 20 else ''}.")
