"""Boxalino Data Integration, which takes full exports and deltas, and applies them in the order of their start."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from feeds.base.errors import Invalid, at
from feeds.base.settings import Json, Registry
from feeds.engine.time_style import TimeStyle
from feeds.partners.base import LARGEST_BIGQUERY_ROW, Correction, Partner
from feeds.partners.boxalino.docs import ALL_COMPANIONS, TITLES, Doc, docs_of_sync, main_doc, mode_of
from feeds.partners.boxalino.routes import BoxalinoRoute
from feeds.partners.boxalino.starters import STARTERS
from feeds.partners.route import Occasion, Route
from feeds.partners.rules import DocumentFacts, FeedFacts, Item, Trial

NAMING = "{type}_{mode}_{time}.json"


class Boxalino(Partner):
    def stamps(self, record_type: str, occasion: Occasion) -> Json:
        if record_type == "doc_communication_planning":  # the one doc with no technical fields
            return {}
        return {"creation_tm": f"{occasion.started:%Y-%m-%d %H:%M:%S}", "client_id": 0, "src_sys_id": 0}

    def name_values(self, record_type: str, occasion: Occasion) -> Json:
        return super().name_values(record_type, occasion) | {"mode": mode_of(occasion)}

    def time_style_by(self, route: Route) -> TimeStyle:
        assert isinstance(route, BoxalinoRoute)
        return replace(self.time_style, zone=route.time_zone)

    def lane(self, record_types: Sequence[str]) -> str:
        return main_doc(record_types) or min(record_types)

    def schedule(self, window: str) -> Json:
        return {"run_at": "03:00"} | ({"every": "1h"} if window == "changes" else {})

    def check(self, feed: FeedFacts) -> None:
        if feed.on_empty == "send":
            raise Invalid((("on_empty",), "An empty doc stops Boxalino's sync. Choose `hold` or `skip`."))
        with at("documents"):
            main_doc(document.type for document in feed.documents)
        for position, document in enumerate(feed.documents):
            _check_name(document)
            if document.type in ALL_COMPANIONS and document.mapping.changed:
                text = f"{document.type} goes whole with every delta, since an empty doc stops the sync. Remove this."
                raise Invalid((("documents", position, "changed"), text))

    def notices(self, feed: FeedFacts) -> Iterable[str]:
        docs = [document.type for document in feed.documents]
        main = main_doc(docs)
        if main and (missing := [doc for doc in docs_of_sync(main) if doc not in docs]):
            yield f"Boxalino syncs {main} only together with {', '.join(missing)}, which this feed does not make."
        for document in feed.documents:
            if document.type == main and document.mapping.where and feed.window == "all":
                yield f"{main}: a full removes from Boxalino every record that `where` leaves out."

    def checklist(self, trials: Sequence[Trial]) -> Iterable[Item]:
        windows = {trial.feed.window for trial in trials if _has(trial.feed, "doc_product")}
        if windows:
            missing = "Deltas remove no product, and Boxalino expects a full each day. Add a feed with `window: all`."
            is_met = "all" in windows
            yield Item("A daily full of the products", is_met, "A feed sends all products." if is_met else missing)

    def questions(self, feeds: Sequence[FeedFacts]) -> Iterable[str]:
        yield "Does the test data look right in the dev index?"
        if any(_has(feed, "doc_product") for feed in feeds):
            yield "Which `status` value marks a product as inactive?"

    def hand_over(self, feeds: Sequence[FeedFacts]) -> Iterable[str]:
        for feed in feeds:
            docs = ", ".join(document.type for document in feed.documents)
            how = "in full (mode F)" if feed.window == "all" else "as deltas (mode D), after a first full"
            yield f"The feed {feed.name} sends {docs} {how}."
        yield (
            "The docs of one export share one mode and one tm, which is the export's start in UTC. "
            "A retry keeps its tm, and a correction is a new export with a new one. An empty delta is not sent."
        )


def _has(feed: FeedFacts, doc: str) -> bool:
    return any(document.type == doc for document in feed.documents)


def _check_name(document: DocumentFacts) -> None:
    folder, _, name = document.names.scheme.rpartition("/")
    if name.replace("{time:%Y%m%d%H%M%S}", "{time}") != NAMING or "{" in folder.replace("{feed}", ""):
        text = f"Boxalino reads the doc, mode and time from the name. Use {NAMING}, in a fixed folder if you like."
        raise Invalid((("naming",), text))


PARTNER = Boxalino(
    title="Boxalino",
    summary="Search and personalisation. Takes the catalogue, orders, users and content, as fulls and deltas.",
    record_types={name: Doc(name) for name in TITLES},
    routes=Registry(
        "route",
        files="feeds.partners.boxalino.routes:FilesOnly",
        direct="feeds.partners.boxalino.routes:Direct",
        bigquery="feeds.partners.boxalino.own_bigquery:OwnBigQuery",
    ),
    starters=STARTERS,
    naming=NAMING,
    correction=Correction.NEW_TIMESTAMP,
    time_style=TimeStyle(separator=" ", suffix=""),
    windows=("all", "changes"),  # an old day, sent again, would put old states over new ones
    full_removes=True,
    largest_record=LARGEST_BIGQUERY_ROW,
)
