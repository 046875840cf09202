"""The File Upload API's two steps: ask for an address, then put the bytes there."""

from typing import TYPE_CHECKING

import httpx

from feeds.base.errors import Failure, Side
from feeds.base.http import explained, http_client, http_failure
from feeds.base.settings import Json
from feeds.destinations.base import Outgoing, Verdict
from feeds.partners.route import Journal, Shipment

if TYPE_CHECKING:
    from feeds.partners.lexer.routes import UploadApi

MAX_FILE_SIZE = 5 * 10**9
API, STORE = "Lexer's upload API", "Lexer's file store"


def upload_all(route: "UploadApi", shipment: Shipment, journal: Journal) -> None:
    if too_large := [file.name for file in shipment.files if file.size > MAX_FILE_SIZE]:
        raise Failure(Side.PARTNER, f"{too_large[0]} is over the 5 GB that {API} takes.", "Deliver by S3 or SFTP.")
    dataset = (shipment.occasion.is_test and route.test_dataset_id) or route.dataset_id
    addresses, token = shipment.host.addresses, route.token.get_secret_value().strip()
    with (
        http_client(addresses, Side.PARTNER, headers={"Auth-Api-Token": token}) as api,
        http_client(addresses, Side.PARTNER) as store,  # another host, which must never see the token
    ):
        for parcel in shipment.parcels:
            for file in parcel.files:
                if journal.recall(f"put {file.name}") is not None:
                    continue
                journal.before_write()
                # The address is a secret of unknown lifetime, so it is not recorded and a retry asks for a new one.
                upload_id, address = _ask(api, route.url, _request(file, parcel.record_type, dataset))
                journal.before_write()
                _put(store, address, file)
                journal.verified(file, Verdict.UNKNOWN)
                journal.record(f"put {file.name}", {"id": upload_id})
                journal.note(f"Lexer received {file.name} as upload {upload_id}. Its Hub shows whether it has loaded.")


def _request(file: Outgoing, record_type: str, dataset: str | None) -> Json:
    destination = {"destination_type": "dataset_load", "dataset_id": dataset, "record_type": record_type}
    return {"filename": file.name, "destination": destination} if dataset else {"filename": file.name}


def _ask(api: httpx.Client, url: str, request: Json) -> tuple[str, str]:
    with explained(Side.PARTNER, API):
        reply = api.post(url, json=request)
    if reply.status_code != 201:
        raise http_failure(reply, Side.PARTNER, API)
    try:
        answer = reply.json()
        return ascii(answer["id"]).strip("'")[:100], str(answer["url"])
    except (ValueError, LookupError, TypeError):
        raise Failure(Side.PARTNER, f"{API} gave no address for the file.", "Check `url`.", retry=True) from None


def _put(store: httpx.Client, address: str, file: Outgoing) -> None:
    with explained(Side.PARTNER, STORE):
        reply = store.put(address, content=file.blocks(), headers={"Content-Length": str(file.size)})
    if reply.status_code != 200:
        failure = http_failure(reply, Side.PARTNER, STORE)
        # Whatever was wrong with this address, such as its age, the next attempt gets another.
        raise Failure(failure.side, failure.message, "If this lasts, tell Lexer.", retry=True)
