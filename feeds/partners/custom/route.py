"""Files in a destination, and then a marker that tells the partner that they are complete."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import Field

from feeds.base.errors import Invalid, at
from feeds.base.units import Size
from feeds.destinations.base import Outgoing, Store, Verdict
from feeds.partners.files_route import FilesRoute, upload
from feeds.partners.naming import Names
from feeds.partners.route import Journal, Parcel, Shipment
from feeds.partners.rules import FeedFacts

PART_FIELD = re.compile(r"[-_.]?\{part(:[^}]*)?\}")
FOLDER_AND_STEM = re.compile(r"((?:\{[^}]*\}|[^{])*/)?((?:\{[^}]*\}|[^{.])*)")
NOT_SEEN = (Verdict.MISSING, Verdict.UNKNOWN)
MARKER_NAMES = {"success": "_SUCCESS", "manifest": "manifest.json"}


class CustomRoute(FilesRoute):
    correction: Literal["replace", "new_version"] = Field(
        "replace", description="Whether a correction replaces the files, or comes beside them under the next {version}."
    )
    part_size: Size = Field("100MB", description="The most that a part holds before compression, if names have {part}.")
    marker: Literal["none", "success", "manifest"] = Field(
        "none", description="What is written last: nothing, an empty file, or a list of the files with their checksums."
    )
    marker_naming: str | None = Field(
        None, description="The marker's name. By default, `_SUCCESS` or `manifest.json` beside the files."
    )

    def other_names(self, names: Names) -> list[Names]:
        if self.marker == "none":
            return []
        return [Names(self.marker_naming or _beside(names.scheme, MARKER_NAMES[self.marker]), names.values)]

    def check(self, feed: FeedFacts) -> None:
        for document in feed.documents:
            for marker in self.other_names(document.names):
                with at("marker_naming"):
                    marker.check()
                needed = document.names.fields & {"date", "time", "version"}
                is_a_file = any(marker.of_part(0) in other.names for other in feed.documents)
                if marker.has_parts or is_a_file or not needed <= marker.fields:
                    fields = "".join(f", {{{name}}}" for name in sorted(needed))
                    raise Invalid((("marker_naming",), f"Give the marker a name of its own{fields} and no {{part}}."))

    def put_files(self, store: Store, shipment: Shipment, leftovers: list[str], journal: Journal) -> None:
        markers = self._markers(shipment)
        # An earlier marker would vouch for a mixture of old and new parts.
        if stale := [marker.name for marker in markers if store.verify(marker) not in NOT_SEEN]:
            journal.before_write()
            store.delete(stale)
        super().put_files(store, shipment, leftovers, journal)
        if markers:
            upload(store, markers, journal)
            journal.note(f"Wrote {', '.join(marker.name for marker in markers)} last.")

    def expected_files(self, shipment: Shipment) -> list[Outgoing]:
        return [*shipment.files, *self._markers(shipment)]

    def hand_over(self, feeds: Sequence[FeedFacts]) -> Iterator[str]:
        if self.correction == "replace":
            yield "A correction replaces the files under the same names, and removes any parts that are left over."
        else:
            yield "A correction comes under the next version (a to z, then za). Read only the highest of each day."
        for feed in feeds:
            markers = {name.of_part(0) for document in feed.documents for name in self.other_names(document.names)}
            yield from (f"Read a delivery only once its marker is there, named like {one}." for one in sorted(markers))

    def _markers(self, shipment: Shipment) -> list[Outgoing]:
        """Documents whose markers have the same name share one."""
        covered: dict[str, list[Parcel]] = {}
        for parcel in shipment.parcels:
            for names in self.other_names(parcel.names):
                covered.setdefault(names.of_part(0), []).append(parcel)
        sending = shipment.files[0].sending
        return [
            Outgoing.of(name, _manifest(shipment, parcels) if self.marker == "manifest" else b"", sending)
            for name, parcels in covered.items()
        ]


def _beside(scheme: str, name: str) -> str:
    """In the files' folder. If their own names tell deliveries apart, the marker's starts as theirs do."""
    match = FOLDER_AND_STEM.match(PART_FIELD.sub("", scheme))
    assert match
    folder, stem = match[1] or "", match[2]
    return f"{folder}{stem}.{name}" if "{" in stem else folder + name


def _manifest(shipment: Shipment, parcels: Sequence[Parcel]) -> bytes:
    occasion = shipment.occasion
    files = [
        {"name": file.name, "type": parcel.record_type, "records": records, "bytes": file.size, "sha256": file.sha256}
        for parcel in parcels
        for file, records in zip(parcel.files, parcel.records, strict=True)
    ]
    made = {"feed": occasion.feed, "date": str(occasion.date), "exported_at": f"{occasion.started:%Y-%m-%dT%H:%M:%SZ}"}
    return json.dumps(made | {"files": files}, ensure_ascii=False).encode() + b"\n"
