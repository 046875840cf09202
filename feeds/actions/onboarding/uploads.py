"""Putting a file in a customer's inbox, from a page or the API."""

from os import SEEK_END
from typing import IO

from django.db import transaction
from django.utils import timezone

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.storage import inbox
from feeds.base.errors import Refused
from feeds.base.settings import check_relative_path
from feeds.models import Customer, Upload
from feeds.sources.limits import MAX_UPLOAD_SIZE

MAX_NAME_BYTES = 250


def upload(actor: Actor, customer: Customer, name: str, content: IO[bytes]) -> Upload:
    """Create or replace the inbox's file `name`, such as `orders/june.csv`."""
    actor.require(Right.EXPORT, customer)
    _check_name(name)
    if content.seek(0, SEEK_END) > MAX_UPLOAD_SIZE:
        fix = "Pack it with gzip or split it, or let the source read it from a bucket."
        raise Refused(f"'{name}' is over the {MAX_UPLOAD_SIZE // 10**9} GB that an upload may hold.", fix)
    content.seek(0)
    try:
        inbox(customer).save(name, content)
    except (IsADirectoryError, NotADirectoryError, FileExistsError):
        raise Refused(f"'{name}' would be both a file and a folder in the inbox.", "Choose another name.") from None
    with transaction.atomic():
        facts = {"uploaded_at": timezone.now()}
        kept, _ = Upload.objects.update_or_create(customer=customer, name=name, defaults=facts)
        audit(actor, "uploaded", name, customer)
    return kept


def remove(actor: Actor, kept: Upload) -> None:
    actor.require(Right.CONFIGURE, kept.customer)
    inbox(kept.customer).delete([kept.name])
    with transaction.atomic():
        audit(actor, "removed the upload", kept.name, kept.customer)
        Upload.objects.filter(pk=kept.pk).delete()


def _check_name(name: str) -> None:
    try:
        check_relative_path(name)
    except ValueError as error:
        raise Refused(f"{name!r} cannot be a file's name.", str(error)) from None
    if len(name.encode()) > MAX_NAME_BYTES or any(not step or step.startswith(".") for step in name.split("/")):
        fix = f"Use up to {MAX_NAME_BYTES} letters, as in orders/june.csv, and start no part with a dot."
        raise Refused(f"'{name[:MAX_NAME_BYTES]}' cannot be a file's name.", fix)
