"""Clears old exports out of the customer's own bucket.

Feedport deletes them itself. A lifecycle rule would need rights over the whole bucket, and match others' files too.
"""

import re

from feeds.base.errors import Failure
from feeds.base.units import to_duration
from feeds.partners.route import Journal, Shipment


def remove_expired(shipment: Shipment, age: str | None, journal: Journal) -> None:
    """The export has arrived by now, so a failure here is only noted. The next export tries again."""
    if not age or not shipment.destination:
        return
    oldest = f"{shipment.occasion.started - to_duration(age):%Y%m%d%H%M%S}"
    try:
        with shipment.destination.open(shipment.host) as store:
            expired = [
                entry.name
                for stem in (file.name.rsplit("_", 2)[0] for file in shipment.files)
                for entry in store.entries(f"{stem}_")
                if (match := re.fullmatch(rf"{re.escape(stem)}_[FD]_(\d{{14}})\.json", entry.name))
                and match[1] < oldest
            ]
            if expired:
                journal.before_write()
                store.delete(expired)
                journal.note(f"Removed {len(expired):,} file{'s' * (len(expired) != 1)} older than {age}.")
    except Failure as error:
        journal.note(f"Files older than {age} could not be removed: {error}")
