"""Where files go. A new kind is one module and one line here."""

from typing import Annotated

from pydantic import BeforeValidator, SerializeAsAny

from feeds.base.settings import Registry
from feeds.destinations.base import Destination

DESTINATIONS: Registry[type[Destination]] = Registry(
    "kind of destination",
    s3="feeds.destinations.s3:S3",
    gcs="feeds.destinations.gcs:GCS",
    sftp="feeds.destinations.sftp:Sftp",
    http="feeds.destinations.http:Http",
    folder="feeds.destinations.folder:Folder",
)

AnyDestination = Annotated[SerializeAsAny[Destination], BeforeValidator(DESTINATIONS.build)]
