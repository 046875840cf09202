"""Boxalino's docs, and the types that they are synced under."""

from collections.abc import Iterable
from functools import cached_property

from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.partners.base import RecordType
from feeds.partners.boxalino.schemas import RECORDS, json_schema
from feeds.partners.route import Occasion

TITLES = {
    "doc_product": "Products",
    "doc_attribute": "Product attributes",
    "doc_attribute_value": "Attribute values and categories",
    "doc_language": "Languages",
    "doc_order": "Orders",
    "doc_user": "Users",
    "doc_content": "Content",
    "doc_user_generated_content": "Reviews and other user-generated content",
    "doc_user_selection": "Baskets and wish lists",
    "doc_communication_history": "Communications sent",
    "doc_communication_planning": "Communications planned",
    "doc_bundle": "Bundles",
    "doc_voucher": "Vouchers",
}
# What a doc's sync needs beside it, in the order in which Boxalino's own plugin loads them.
COMPANIONS = {
    "doc_product": ("doc_attribute", "doc_attribute_value", "doc_language"),
    "doc_content": ("doc_language",),
}
ALL_COMPANIONS = COMPANIONS["doc_product"]


class Doc(RecordType):
    name: str

    def __init__(self, name: str) -> None:
        noun = f"{name.removeprefix('doc_').replace('_', ' ')} record"
        super().__init__(TITLES[name], RECORDS, is_companion=name in ALL_COMPANIONS, noun=noun)
        self.name = name

    @cached_property
    def schema(self) -> Json:
        return json_schema(self.name)


def main_doc(docs: Iterable[str]) -> str | None:
    """The doc that a feed is about. None when it has only companions."""
    mains = [doc for doc in docs if doc not in ALL_COMPANIONS]
    if len(mains) > 1:
        raise Refused(f"Boxalino syncs {' and '.join(mains)} apart.", "Give each a feed of its own.")
    return mains[0] if mains else None


def docs_of_sync(main: str) -> tuple[str, ...]:
    return (*COMPANIONS.get(main, ()), main)


def mode_of(occasion: Occasion) -> str:
    return "D" if occasion.is_delta else "F"


def tm_of(occasion: Occasion) -> str:
    return f"{occasion.started:%Y%m%d%H%M%S}"


def table_name(doc: str, occasion: Occasion) -> str:
    """Also the file's name, without `.json`."""
    return f"{doc}_{mode_of(occasion)}_{tm_of(occasion)}"
