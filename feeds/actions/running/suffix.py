"""Settles a run's file names, where the partner's rule is that a correction is a new version."""

from dataclasses import replace

from feeds.actions.running.lease import Lease
from feeds.base.host import Host
from feeds.definition.frozen import Frozen
from feeds.models import File, Run
from feeds.partners.naming import Names
from feeds.partners.suffixes import suffix_above


def settle_suffix(lease: Lease, frozen: Frozen, host: Host) -> None:
    """Take a suffix above all that were ever sent or are there now. It is saved, so a retry keeps it."""
    run, documents = lease.run, frozen.content.documents
    schemes = [frozen.names(document, run.occasion) for document in documents]
    taken = {name for names in schemes for name in (*_sent(run, names), *_stored(frozen, host, names))}
    suffix = suffix_above(found for names in schemes for name in taken if (found := names.suffix_of(name)))
    with lease.holding():
        for result, document in zip(run.results.all(), documents, strict=True):
            names = frozen.names(document, replace(run.occasion, suffix=suffix))
            for number, file in enumerate(result.files.all()):
                file.name = names.of_part(number)
                file.save(update_fields=["name"])
        run.change(suffix=suffix)


def _sent(run: Run, names: Names) -> list[str]:
    """A partner may move a file away once it has read it, and an API lists nothing."""
    files = File.objects.filter(
        result__run__feed__connection=run.feed.connection_id,
        result__run__writing_since__isnull=False,
        name__startswith=names.before_suffix,
    )
    paths = run.fresh_delivery().paths
    return [*files.values_list("name", flat=True), *(name for _, name in paths)]


def _stored(frozen: Frozen, host: Host, names: Names) -> list[str]:
    if not frozen.connection.destination:
        return []
    with frozen.connection.destination.open(host) as store:
        return [entry.name for entry in store.entries(names.before_suffix)]
