"""Any other partner. Each document brings its own schema."""

from feeds.base.settings import Registry
from feeds.partners.base import Partner

PARTNER = Partner(
    title="Custom partner",
    summary="Anyone else who takes JSON Lines files: your own schema, file names and correction rule.",
    record_types={},
    takes_own_types=True,
    routes=Registry("route", files="feeds.partners.files_route:FilesRoute"),
    naming="{type}/{date:%Y-%m-%d}/part_{part:02d}.jsonl.gz",
    part_size="100MB",
)
