"""Files in and out."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.http import FileResponse, Http404
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema
from ninja.errors import HttpError

from feeds.actions.actor import Right
from feeds.actions.deliveries import archived
from feeds.actions.onboarding import uploads
from feeds.actions.onboarding.file_checks import SECONDS_TO_CHECK, Checked, standard_of
from feeds.actions.storage import scratch_root
from feeds.api.declarations import gives
from feeds.api.guards import CUSTOMER, Request, customer_at, needs
from feeds.engine.report import Finding
from feeds.models import File, Result, Upload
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
    owner = customer_at(customer)
    with _received(request) as path, path.open("rb") as content:
        uploads.upload(request.actor, owner, name, content)
        return Uploaded(name=name, size=path.stat().st_size)


@router.delete(CUSTOMER + "/inbox/{path:name}", response={204: None})
@needs(Right.CONFIGURE)
def remove_upload(request: Request, customer: str, name: str) -> None:
    uploads.remove(request.actor, get_object_or_404(Upload, customer__slug=customer, name=name))


class FileCheck(Schema):
    records: int = Field(alias="report.records")
    invalid: int = Field(alias="report.invalid")
    findings: list[Finding] = Field(alias="report.findings")
    unknown: list[Finding] = Field(alias="report.unknown", description="Keys that the partner does not know.")
    warnings: list[str]


@router.post("/partners/{partner}/check/{record_type}", response=FileCheck, openapi_extra=RAW_BODY)
@needs(Right.CONFIGURE)
def check_file(request: Request, partner: str, record_type: str, name: str = "file") -> Checked:
    """Check JSON Lines that were made elsewhere, gzipped or not. The body is the file, and `name` its path."""
    standard = standard_of(f"{partner}/{record_type}")
    with _received(request) as path:
        return standard.check(path, name, seconds=SECONDS_TO_CHECK)


@contextmanager
def _received(request: Request) -> Iterator[Path]:
    """The whole body, on the disk."""
    length = request.headers.get("Content-Length", "")
    if request.content_type == "multipart/form-data":
        raise HttpError(415, "Send the file itself as the body, not a form")
    if not length.isdecimal():  # Django would read such a body as empty
        raise HttpError(411, "Give the file's size as Content-Length")
    if int(length) > MAX_UPLOAD_SIZE:
        raise HttpError(413, f"A file has up to {MAX_UPLOAD_SIZE // 10**9} GB")
    scratch_root().mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="task-", dir=scratch_root()) as folder:
        with (path := Path(folder, "body")).open("wb") as content:
            shutil.copyfileobj(request, content, 1 << 20)
        if path.stat().st_size != int(length):
            raise HttpError(400, "The file was cut short, and has not been kept")
        yield path


@router.get("/files/{file}", openapi_extra=gives("application/octet-stream"))
@needs(Right.SEE_DATA)
def download_file(request: Request, file: int) -> FileResponse:
    """A run's file, byte for byte."""
    found = get_object_or_404(File, pk=file)
    if not found.archive_path:
        raise Http404
    return _attachment(archived.download_file(request.actor, found), found.name.rpartition("/")[2])


@router.get("/results/{result}/rejects", openapi_extra=gives("application/octet-stream"))
@needs(Right.SEE_DATA)
def download_rejects(request: Request, result: int) -> FileResponse:
    """Gzipped JSON Lines: each rejected record with its problems."""
    found = get_object_or_404(Result, pk=result)
    if not found.rejects_path:
        raise Http404
    return _attachment(archived.download_rejects(request.actor, found), f"rejects-{found.type}.jsonl.gz")


def _attachment(stored: IO[bytes], name: str) -> FileResponse:
    return FileResponse(stored, as_attachment=True, filename=name, content_type="application/octet-stream")
