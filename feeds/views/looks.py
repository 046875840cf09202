"""How each status looks. Every one has a shape and a word of its own, so colour is never the only sign."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Look:
    label: str
    icon: str
    tone: Literal["good", "warn", "bad", "busy", "quiet"]


LOOKS = {
    # Deliveries, worst first. A dashboard cell shows the worst of its day.
    "failed": Look("Failed", "x", "bad"),
    "partly_replaced": Look("Partly replaced", "split", "bad"),
    "late": Look("Late", "alarm-clock", "bad"),
    "damaged": Look("Missing or changed at the destination", "file-x", "bad"),
    "held": Look("Held", "hand", "warn"),
    "retrying": Look("Trying again", "rotate-cw", "warn"),
    "pending": Look("In progress", "loader", "busy"),
    "ready": Look("Ready to be collected", "package", "busy"),
    "changed": Look("Changed since delivery", "file-diff", "warn"),
    "odd": Look("Delivered, but unusual", "activity", "warn"),
    "with_rejects": Look("Delivered with rejects", "list-x", "warn"),
    "delivered": Look("Delivered", "check", "good"),
    "collected": Look("Collected", "check-check", "good"),
    "skipped": Look("Skipped", "minus", "quiet"),
    "cancelled": Look("Cancelled", "ban", "quiet"),
    "superseded": Look("Superseded", "chevrons-right", "quiet"),
    # Runs
    "queued": Look("Queued", "hourglass", "busy"),
    "running": Look("Running", "loader", "busy"),
    "waiting": Look("Waiting to try again", "rotate-cw", "warn"),
    "valid": Look("Valid", "check", "good"),
    # Connections
    "draft": Look("Draft", "pencil", "quiet"),
    "testing": Look("Testing", "flask-conical", "busy"),
    "live": Look("Live", "radio", "good"),
    "paused": Look("Paused", "pause", "warn"),
    "retired": Look("Retired", "archive", "quiet"),
    # Anything else, with a label of its own
    "good": Look("Passed", "check", "good"),
    "warn": Look("Needs a look", "triangle-alert", "warn"),
    "bad": Look("Failed", "x", "bad"),
    "quiet": Look("Not yet", "circle-dashed", "quiet"),
}
