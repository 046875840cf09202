"""The three ways to Boxalino, and their settings. Those that need a client load it when they deliver."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from feeds.base.checks import Check
from feeds.base.errors import Failure, Refused, Side, at
from feeds.base.host import Host
from feeds.base.settings import Json, Secret
from feeds.base.units import Duration, Size, Zone, to_bytes, to_duration
from feeds.destinations.base import Destination
from feeds.partners.boxalino.docs import docs_of_sync, main_doc
from feeds.partners.boxalino.expiry import remove_expired
from feeds.partners.boxalino.schemas import fields_of
from feeds.partners.files_route import FilesRoute
from feeds.partners.route import ApiUrl, Journal, Occasion, Parcel, Route, Shipment
from feeds.partners.rules import FeedFacts, Item, Trial

if TYPE_CHECKING:
    from feeds.partners.boxalino.api import Api

HOST = "https://boxalino-di-{}-krceabfwya-ew.a.run.app"
LARGEST_LOAD = 30_000_000  # under Boxalino's 32 MB, however that is counted
WORD = r"^[A-Za-z0-9_-]{1,200}$"


def _check_expiry(text: str) -> str:
    if to_duration(text) < timedelta(days=2):
        raise ValueError("Keep files for at least 2d, so that the last daily full is still there.")
    return text


Expiry = Annotated[Duration, AfterValidator(_check_expiry)]
EXPIRY_HELP = "Remove this feed's files from the destination once they are this old, such as 30d. By default, never."


class BoxalinoRoute(Route):
    time_zone: Zone = Field("UTC", description="The zone that times in records are written in. They carry none.")

    def check(self, feed: FeedFacts) -> None:
        for document in feed.documents:
            moments = [field.name for field in fields_of(document.type) if field.kind == "ts"]
            if self.time_zone != "UTC" and (mapped := [name for name in moments if name in document.mapping.fields]):
                message = f"BigQuery reads `{mapped[0]}` of {document.type} as UTC, not {self.time_zone}."
                raise Refused(message, "Send this doc through a connection whose `time_zone` is UTC.")

    def questions(self, feeds: Sequence[FeedFacts]) -> Iterable[str]:
        yield f"Times in records have no zone, and are in {self.time_zone}. Is that what Boxalino expects?"

    def hand_over(self, feeds: Sequence[FeedFacts]) -> Iterable[str]:
        yield f"Times in records are in {self.time_zone}."


class FilesOnly(BoxalinoRoute, FilesRoute):
    title = "Files only: something else loads and syncs them"
    expire_after: Expiry | None = Field(None, description=EXPIRY_HELP)

    def deliver(self, shipment: Shipment, journal: Journal) -> None:
        super().deliver(shipment, journal)
        remove_expired(shipment, self.expire_after, journal)


class SyncRoute(BoxalinoRoute):
    """Loads every doc, then asks Boxalino to sync."""

    account: str = Field(pattern=WORD, description="The account's name at Boxalino.")
    api_key: Secret = Field(description="An API key with the ADMIN role.")
    api_secret: Secret = Field(description="That key's secret.")
    threshold: int | None = Field(None, gt=0, description="Have Boxalino refuse a full with fewer products than this.")
    sync_timeout: Duration = Field("5m", description="How long to wait for the answer to a sync.")
    settle_after: Duration = Field(
        "65m", description="How long a sync that got no answer may still be running. Only then is it sent again."
    )
    bundle_type: str | None = Field(None, pattern=WORD, description="The sync type of doc_bundle, from Boxalino.")
    voucher_type: str | None = Field(None, pattern=WORD, description="The sync type of doc_voucher, from Boxalino.")
    full_url: ApiUrl = Field(HOST.format("full"), description="Boxalino's host for fulls.")
    delta_url: ApiUrl = Field(HOST.format("delta"), description="Boxalino's host for deltas.")
    process_url: ApiUrl = Field(HOST.format("process"), description="Boxalino's host for checks.")

    @field_validator("sync_timeout")
    @classmethod
    def _check_timeout(cls, text: str) -> str:
        if not timedelta(seconds=1) <= to_duration(text) <= timedelta(hours=1):
            raise ValueError("Choose a time between 1s and 1h.")
        return text

    def sync_type(self, docs: Sequence[str]) -> str:
        main = main_doc(docs)
        if not main:
            raise Refused(f"{docs[0]} is synced only beside doc_product or doc_content.", "Add one of them.")
        if set(docs) != set(needed := docs_of_sync(main)):
            raise Refused(f"A sync of {main} takes exactly these docs: {', '.join(needed)}.")
        name = main.removeprefix("doc_")
        if not (found := {"bundle": self.bundle_type, "voucher": self.voucher_type}.get(name, name)):
            fix = f"Ask Boxalino for it and set the route's `{name}_type`, or use the `files` route."
            raise Refused(f"Boxalino publishes no sync type for {main}.", fix)
        return found

    def check(self, feed: FeedFacts) -> None:
        super().check(feed)
        with at("documents"):
            self.sync_type([document.type for document in feed.documents])

    def connection_checks(self, destination: Destination | None, host: Host) -> Iterable[Check]:
        from feeds.partners.boxalino.probe import try_credentials

        yield try_credentials(self, host)

    def deliver(self, shipment: Shipment, journal: Journal) -> None:
        from feeds.partners.boxalino.api import Api
        from feeds.partners.boxalino.sync import sync

        parcels = {parcel.record_type: parcel for parcel in shipment.parcels}
        if empty := [doc for doc, parcel in parcels.items() if not parcel.files[0].size]:
            message = f"{empty[0]} has no records, and an empty doc stops Boxalino's sync. Nothing was sent."
            raise Failure(Side.SOURCE, message, "Check its source and filter, then re-export.")
        api = Api(self, shipment.occasion, shipment.host, self.sync_type(list(parcels)))
        for doc in docs_of_sync(main_doc(parcels) or ""):
            if journal.recall(f"load {doc}") is None:
                self.load(parcels[doc], shipment, api, journal)
                journal.record(f"load {doc}", {})
        sync(api, to_duration(self.settle_after), journal)

    @abstractmethod
    def load(self, parcel: Parcel, shipment: Shipment, api: "Api", journal: Journal) -> None:
        """Get one doc into its table. It is called again if it fails."""

    def whereabouts(self, occasion: Occasion) -> Json:
        """Headers that say where the tables are, when they are not in Boxalino's own project."""
        return {}

    def checklist(self, trials: Sequence[Trial]) -> Iterable[Item]:
        waiting = [trial.feed.name for trial in trials if not (trial.journal or {}).get("sync", {}).get("is_done")]
        missing = f"Boxalino has not yet synced a test run of {', '.join(waiting)}."
        evidence = f"Boxalino synced a test run of every feed to the dev index of {self.account}."
        yield Item("Synced to the dev index", not waiting, missing if waiting else evidence)

    def hand_over(self, feeds: Sequence[FeedFacts]) -> Iterable[str]:
        yield from super().hand_over(feeds)
        yield (
            f"Each export for the account {self.account} ends in one /sync, after all its docs have loaded. "
            "Test runs go to the dev index. We need an API key with the ADMIN role."
        )


class Direct(SyncRoute):
    title = "Straight to Boxalino"
    needs_destination = False
    chunk_size: Size = Field("16MB", description="The most that one upload holds. A larger doc goes in chunks.")
    doc_header: Literal["prefixed", "bare"] = Field(
        "prefixed", description="Whether a load names its doc `doc_product`, as Boxalino's client does, or `product`."
    )

    @field_validator("chunk_size")
    @classmethod
    def _check_chunk_size(cls, size: str) -> str:
        if not 1000 <= to_bytes(size) <= LARGEST_LOAD:
            raise ValueError("Choose a size between 1KB and 30MB.")
        return size

    def notices(self, feed: FeedFacts) -> Iterable[str]:
        if feed.destination:
            yield "The `direct` route writes nothing to the connection's destination."

    def load(self, parcel: Parcel, shipment: Shipment, api: "Api", journal: Journal) -> None:
        from feeds.partners.boxalino.direct import load

        doc = parcel.record_type if self.doc_header == "prefixed" else parcel.record_type.removeprefix("doc_")
        load(parcel, doc, to_bytes(self.chunk_size), api, journal)
