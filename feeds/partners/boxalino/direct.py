"""Loads a doc straight into Boxalino: in one call, or in chunks through signed addresses."""

from collections.abc import Iterator
from typing import IO
from urllib.parse import unquote

from feeds.base.errors import Failure, Side
from feeds.destinations.base import Verdict
from feeds.partners.boxalino.api import Api
from feeds.partners.route import Journal, Parcel

ALWAYS_IN_CHUNKS = ("doc_product", "doc_order", "doc_user")  # Boxalino asks for this, whatever their size
TOO_LARGE = 413


def load(parcel: Parcel, doc: str, chunk_size: int, api: Api, journal: Journal) -> None:
    """`doc` is the doc's name as the header spells it."""
    [file], name = parcel.files, parcel.record_type
    if name not in ALWAYS_IN_CHUNKS and file.size <= chunk_size and journal.recall(f"chunks {name}") is None:
        journal.before_write()
        with file.open() as content:
            reply = api.load("/load", {"doc": doc}, content.read())
        if reply.status_code != TOO_LARGE:
            _raise(api.refusal(reply, f"the load of {name}"))
            journal.verified(file, Verdict.UNKNOWN)
            journal.note(f"Loaded {file.name}.")
            return
    progress = journal.recall(f"chunks {name}") or {"sent": 0, "are_measured": True}
    with file.open() as content:
        for number, chunk in enumerate(chunks_of(content, chunk_size), 1):
            if number > progress["sent"]:
                journal.before_write()
                is_measured = _put(chunk, {"doc": doc, "chunk": str(number)}, f"chunk {number} of {name}", api)
                progress = {"sent": number, "are_measured": progress["are_measured"] and is_measured}
                journal.record(f"chunks {name}", progress)
    journal.before_write()
    _raise(api.refusal(api.load("/load/bq", {"doc": doc}), f"the load of {name}"))
    journal.verified(file, Verdict.SAME_SIZE if progress["are_measured"] else Verdict.UNKNOWN)
    journal.note(f"Loaded {file.name} in {progress['sent']} chunk{'s' * (progress['sent'] != 1)}.")


def chunks_of(content: IO[bytes], size: int) -> Iterator[bytes]:
    """Whole lines, up to `size` bytes at a time. A longer line is a chunk of its own."""
    rest = b""
    while block := rest + content.read(size - len(rest)):
        if end := block.rfind(b"\n") + 1:
            block, rest = block[:end], block[end:]
        else:
            block, rest = block + content.readline(), b""
        yield block


def _put(chunk: bytes, headers: dict[str, str], what: str, api: Api) -> bool:
    """Whether the storage confirmed the size. A repeat keeps its number, so that no rows are loaded twice."""
    reply = api.load("/load/chunk", headers)
    # As Boxalino's own client reads it: the body may be a JSON string, and percent-encoded.
    address = unquote(reply.text).replace("\\", "").strip().strip('"')
    if not reply.is_success or not address.startswith(("https://", "http://")):
        _raise(api.refusal(reply, f"an address for {what}"))
        raise Failure(Side.PARTNER, f"Boxalino gave no address for {what}.", "The fault is on its side.", retry=True)
    stored = api.put(address, chunk)
    size = stored.headers.get("x-goog-stored-content-length")
    if stored.is_success and size in (None, str(len(chunk))):
        return size is not None
    how = f"kept {size} of {len(chunk)} bytes of" if stored.is_success else f"answered {stored.status_code} to"
    # Even a refusal can pass, since the next attempt gets a new address.
    raise Failure(Side.PARTNER, f"Boxalino's storage {how} {what}.", "The fault is on its side.", retry=True)


def _raise(failure: Failure | None) -> None:
    if failure:
        raise failure
