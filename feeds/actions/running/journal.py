"""Records a route's steps as it delivers a run's files, so that a later attempt can go on or clear up."""

from feeds.actions.deliveries import states
from feeds.actions.running.judgement import earlier_delivery
from feeds.actions.running.lease import Lease
from feeds.base.settings import Json
from feeds.definition.frozen import Frozen
from feeds.destinations.base import Outgoing, Verdict
from feeds.models import Delivery, File, Run
from feeds.partners.route import Shipment


class RunJournal:
    def __init__(self, lease: Lease, frozen: Frozen, shipment: Shipment) -> None:
        self._lease = lease
        self._frozen = frozen
        self._shipment = shipment
        self._has_begun = False
        self.replaced: Run | None = None  # whose files were whole until this attempt began to write

    def before_write(self) -> None:
        if self._has_begun:
            self._lease.renew()
            return
        with self._lease.holding() as run:
            delivery, address = run.fresh_delivery(), self._frozen.address(run.customer.slug)
            self.replaced = self._about_to_replace(run, delivery)
            paths = [[address, file.name] for file in self._shipment.files]
            states.mark_writing(run, delivery, paths, replaces=bool(self.replaced))
        self._has_begun = True

    def _about_to_replace(self, run: Run, delivery: Delivery) -> Run | None:
        if not self._shipment.replaces or delivery.is_partly_replaced:
            return None
        earlier = earlier_delivery(run, self._frozen.content)
        if not earlier or earlier.delivery_id == delivery.pk:
            return earlier
        names = {file.name for file in self._shipment.files}
        return earlier if File.objects.filter(result__run=earlier, name__in=names).exists() else None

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
        if in_doubt is not None:
            states.mark_in_doubt(run, is_in_doubt=in_doubt)
        self._lease.renew(journal=run.journal, is_in_doubt=run.is_in_doubt)
