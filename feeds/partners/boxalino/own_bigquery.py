"""The route through the customer's own Google Cloud project: bucket, then table, then sync."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from feeds.base.checks import Check, Outcome
from feeds.base.errors import Refused
from feeds.base.host import Host
from feeds.base.settings import Json
from feeds.destinations.base import Destination, Endpoint
from feeds.destinations.gcs import GCS
from feeds.destinations.gcs.sign_in import Project
from feeds.partners.boxalino.docs import mode_of, table_name
from feeds.partners.boxalino.expiry import remove_expired
from feeds.partners.boxalino.routes import EXPIRY_HELP, Expiry, SyncRoute
from feeds.partners.files_route import upload
from feeds.partners.route import Journal, Occasion, Parcel, Shipment
from feeds.partners.rules import FeedFacts, Item, Trial

if TYPE_CHECKING:
    from feeds.partners.boxalino.api import Api

DATASETS = "live datasets"  # the step in which a test run looks for them


class OwnBigQuery(SyncRoute):
    title = "Through the customer's own Cloud Storage and BigQuery"
    destination_kinds = ("gcs",)
    project: Project = Field(description="The Google Cloud project that holds the datasets.")
    expire_after: Expiry | None = Field(None, description=EXPIRY_HELP)
    bigquery_url: Endpoint | None = Field(None, description="Only for an emulator other than the bucket's.")

    def _dataset(self, occasion: Occasion) -> str:
        return f"{self.account}{'_dev' * occasion.is_test}_{mode_of(occasion)}"

    @property
    def _live_datasets(self) -> list[str]:
        return [f"{self.account}_F", f"{self.account}_D"]

    def whereabouts(self, occasion: Occasion) -> Json:
        return {"project": self.project, "dataset": self._dataset(occasion)}

    def check(self, feed: FeedFacts) -> None:
        super().check(feed)
        self._own_bucket(feed.destination)

    def _own_bucket(self, bucket: Destination | None) -> GCS:
        if not isinstance(bucket, GCS) or (bucket.account and not bucket.impersonate):
            fix = "Give the connection a `gcs` destination with the customer's own service account."
            raise Refused("BigQuery loads from the customer's own Cloud Storage bucket.", fix)
        if self.bigquery_url and (bucket.impersonate or not bucket.endpoint_url):  # real tokens must stay with Google
            raise Refused("`bigquery_url` goes only with a bucket in an emulator.", "Leave it empty.")
        return bucket

    def connection_checks(self, destination: Destination | None, host: Host) -> Iterable[Check]:
        from feeds.partners.boxalino.bigquery import open_warehouse

        yield from super().connection_checks(destination, host)
        try:
            bucket = self._own_bucket(destination)
        except Refused as error:
            yield Check.failed("Datasets", error)
            return
        with open_warehouse(bucket, self.project, self.bigquery_url, host) as warehouse:
            missing = warehouse.missing(datasets := [f"{self.account}_dev_F", *self._live_datasets])
        if missing:
            fix = "Create each in the bucket's location. Only deltas need the one that ends in _D."
            yield Check("Datasets", Outcome.WARNING, f"{self.project} lacks {', '.join(missing)}.", fix)
        else:
            yield Check("Datasets", Outcome.PASSED, f"{self.project} has {', '.join(datasets)}.")

    def load(self, parcel: Parcel, shipment: Shipment, api: "Api", journal: Journal) -> None:
        from feeds.partners.boxalino.bigquery import open_warehouse

        bucket, occasion, doc = shipment.destination, shipment.occasion, parcel.record_type
        assert isinstance(bucket, GCS)
        with bucket.open(shipment.host) as store:
            upload(store, parcel.files, journal)
        dataset, table = self._dataset(occasion), table_name(doc, occasion)
        with open_warehouse(bucket, self.project, self.bigquery_url, shipment.host) as warehouse:
            journal.before_write()
            rows = warehouse.load(parcel.files[0], doc, dataset, table)
            if occasion.is_test and journal.recall(DATASETS) is None:
                journal.record(DATASETS, {"missing": warehouse.missing(self._live_datasets)})
        journal.note(f"Loaded {rows:,} row{'s' * (rows != 1)} into {dataset}.{table}.")

    def deliver(self, shipment: Shipment, journal: Journal) -> None:
        super().deliver(shipment, journal)
        remove_expired(shipment, self.expire_after, journal)

    def checklist(self, trials: Sequence[Trial]) -> Iterable[Item]:
        yield from super().checklist(trials)
        needed = self._live_datasets[: 1 + any(trial.feed.window == "changes" for trial in trials)]
        looks = [trial.journal[DATASETS]["missing"] for trial in trials if trial.journal]
        missing = [dataset for dataset in needed if all(dataset in absent for absent in looks)]
        lacking = (
            f"No test run has found {' and '.join(missing)} in {self.project}. Create what is missing and run one."
        )
        yield Item("The live datasets", not missing, lacking if missing else f"{self.project} has {', '.join(needed)}.")

    def questions(self, feeds: Sequence[FeedFacts]) -> Iterable[str]:
        yield from super().questions(feeds)
        yield f"Can Boxalino's service account read {' and '.join(self._live_datasets)}, in their location?"

    def hand_over(self, feeds: Sequence[FeedFacts]) -> Iterable[str]:
        yield from super().hand_over(feeds)
        yield (
            f"The tables are in the project {self.project}: in {' and '.join(self._live_datasets)}, and for tests in "
            f"{self.account}_dev_F. Please tell us which location they need, and which service account and roles."
        )
