"""Files in and out."""

import shutil
import tempfile

from django.http import FileResponse, Http404
from django.shortcuts import get_object_or_404
from ninja import Router, Schema
from ninja.errors import HttpError

from feeds.actions import uploads
from feeds.actions.actor import Right
from feeds.actions.audit import audit
from feeds.actions.storage import host_for, open_archived
from feeds.api.access import CUSTOMER, Request, customer_at, needs
from feeds.api.declarations import gives
from feeds.models import File, Result
from feeds.sources.limits import MAX_UPLOAD_SIZE

router = Router(tags=["Files"])
RAW_BODY = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
}


class Uploaded(Schema):
    name: str
    size: int


@router.put(CUSTOMER + "/inbox/{path:name}", response=Uploaded, openapi_extra=RAW_BODY)
@needs(Right.EXPORT)
def upload(request: Request, customer: str, name: str) -> Uploaded:
    """Create or replace a file in the inbox, such as `orders/2024-06-13.csv`. The body is the file itself."""
    owner, length = customer_at(customer), request.headers.get("Content-Length", "")
    if request.content_type == "multipart/form-data":
        raise HttpError(415, "Send the file itself as the body, not a form")
    if not length.isdecimal():  # Django would read such a body as empty
        raise HttpError(411, "Give the file's size as Content-Length")
    if int(length) > MAX_UPLOAD_SIZE:
        raise HttpError(413, f"A file has up to {MAX_UPLOAD_SIZE // 10**9} GB")
    with host_for(owner) as host, tempfile.TemporaryFile(dir=host.scratch) as content:
        shutil.copyfileobj(request, content, 1 << 20)
        if content.tell() != int(length):
            raise HttpError(400, "The file was cut short, and has not been kept")
        content.seek(0)
        uploads.upload(request.actor, owner, name, content)
    return Uploaded(name=name, size=int(length))


@router.get("/files/{file}", openapi_extra=gives("application/octet-stream"))
@needs(Right.SEE_DATA)
def download_file(request: Request, file: int) -> FileResponse:
    """A run's file, byte for byte."""
    found = get_object_or_404(File, pk=file)
    return _download(request, found.result, found.archive_path, found.name.rpartition("/")[2])


@router.get("/results/{result}/rejects", openapi_extra=gives("application/octet-stream"))
@needs(Right.SEE_DATA)
def download_rejects(request: Request, result: int) -> FileResponse:
    """Gzipped JSON Lines: each rejected record with its problems."""
    found = get_object_or_404(Result, pk=result)
    return _download(request, found, found.rejects_path, f"rejects-{found.type}.jsonl.gz")


def _download(request: Request, result: Result, path: str, name: str) -> FileResponse:
    if not path:
        raise Http404
    stored = open_archived(path)
    audit(request.actor, "downloaded", f"{name} of {result.run}", result.customer)
    return FileResponse(stored, as_attachment=True, filename=name, content_type="application/octet-stream")
