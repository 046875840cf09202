"""The first steps of onboarding: a customer, a connection, and a source from an upload."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils.text import slugify

from feeds.actions.actor import Actor
from feeds.actions.configuring import configure
from feeds.actions.onboarding import drafts, samples
from feeds.actions.onboarding.uploads import upload
from feeds.base.errors import Refused
from feeds.base.settings import Json, Settings
from feeds.definition.settings import ConnectionSettings, CustomerSettings
from feeds.models import Connection, Customer, Feed, Source
from feeds.sources import SOURCES


def name_from(text: str, fallback: str) -> str:
    return slugify(text)[:50].strip("-_") or fallback


@transaction.atomic
def start(actor: Actor, customer: Customer | tuple[str, str], name: str, declared: Json) -> Connection:
    """A connection of a customer, or of a new one with this name and time zone. A name that is taken gets a number."""
    owner = customer if isinstance(customer, Customer) else _add_customer(actor, *customer)
    taken = set(Connection.objects.filter(customer=owner).values_list("name", flat=True))
    return configure.save_connection(actor, owner, drafts.free_name(name, taken), ConnectionSettings.parse(declared))


def _add_customer(actor: Actor, name: str, timezone: str) -> Customer:
    if Customer.objects.filter(name__iexact=name).exists():
        raise Refused(f"There is a customer called {name} already.", "Choose it from the list.")
    slug = drafts.free_name(name_from(name, "customer"), set(Customer.objects.values_list("slug", flat=True)))
    return configure.save_customer(
        actor, CustomerSettings.parse({"customer": slug, "name": name, "timezone": timezone})
    )


def free_source_name(customer: Customer, text: str) -> str:
    """Such as `orders` for `orders_2024-06-13.csv`."""
    words = re.sub(r"[\d_]+", " ", text.partition(".")[0])
    taken = set(Source.objects.filter(customer=customer).values_list("name", flat=True))
    return drafts.free_name(name_from(words, "uploads"), taken)


def source_of_uploads(actor: Actor, customer: Customer, files: "Sequence[UploadedFile[bytes]]") -> Source:
    """It reads their whole folder, so that the next day's files can join them."""
    name = free_source_name(customer, files[0].name or "")
    upload_files(actor, customer, name, files)
    return configure.save_source(actor, customer, name, SOURCES.build({"kind": "files", "path": f"{name}/*"}))


def upload_files(actor: Actor, customer: Customer, folder: str, files: "Sequence[UploadedFile[bytes]]") -> list[str]:
    """Their names in the inbox. Signs that a source's path would read as a pattern are replaced."""
    names = [str(PurePosixPath(folder, re.sub(r"[*?{}]", "_", file.name or "").lstrip(".~$ "))) for file in files]
    for name, file in zip(names, files, strict=True):
        upload(actor, customer, name, file)
    samples.forget(customer)
    return names


def upload_folder(source: Source) -> str | None:
    """Where in the inbox a source looks for its files, if that is one folder."""
    settings = source.settings
    is_remote = any(isinstance(value, Settings) for _, value in settings)
    folder = "".join(str(source.declared.get("path", "")).removeprefix("./").rpartition("/")[:2])
    return None if is_remote or "path" not in source.declared or re.search(r"[*?{]", folder) else folder


def change_source(actor: Actor, source: Source, changes: Json) -> Source:
    current = source.settings_with_secrets()
    settings = type(current).parse(current.declared_with_secrets() | changes)
    return configure.save_source(actor, source.customer, source.name, settings)


def with_types(declared: Mapping[str, str], types: Mapping[str, str]) -> dict[str, str]:
    """Column types with some replaced. Names match whatever their case."""
    by_key = {name.strip().casefold(): name for name in declared}
    return dict(declared) | {by_key.get(name.strip().casefold(), name): kind for name, kind in types.items()}


def feeds_reading(source: Source) -> list[Feed]:
    """Directly, or through other sources."""
    feeds = Feed.current().filter(customer=source.customer).select_related("latest", "connection")
    return [feed for feed in feeds if feed.latest and source.name in feed.latest.declared["sources"]]
