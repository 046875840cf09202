"""Renaming feeds and sources, where that changes nothing that a partner sees."""

from collections.abc import Iterable

from django.db import transaction

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.configuring.names import check_new_name
from feeds.actions.configuring.versions import refuse_shared_paths, save_versions
from feeds.actions.deliveries.states import lock_feed, locked_feed
from feeds.base.errors import Refused
from feeds.base.settings import Json
from feeds.definition.checks import example_occasion
from feeds.definition.frozen import Frozen
from feeds.models import Credential, Customer, Draft, Feed, Run, RunStatus, Source, Version
from feeds.models.credentials import source_owner
from feeds.sources import SOURCES


@transaction.atomic
def rename_feed(actor: Actor, feed: Feed, name: str) -> None:
    _lock(actor, feed)
    lock_feed(feed.pk)
    if name == feed.name:
        return
    drafts = feed.connection.drafts
    check_new_name(name, feed.connection.feeds, drafts)
    if feed.pull_keys.exists():
        raise Refused("The name is part of the address that the partner fetches.", "Make a new feed instead.")
    sent_with = feed.versions.filter(runs__delivery__isnull=False).distinct()
    if any(_shows_feed_name(version.frozen) for version in sent_with):
        raise Refused("The name is in the files that were made for the partner.", "Make a new feed instead.")
    drafts.filter(name=feed.name).update(name=name)
    _store_name(actor, feed, name)
    save_versions(feed)
    refuse_shared_paths([feed])


def _shows_feed_name(frozen: Frozen) -> bool:
    """What a route writes beside the files, such as a manifest, may hold it too."""
    names = frozen.names(frozen.content.documents[0], example_occasion(frozen, "feed"))
    return "{feed" in frozen.naming or bool(frozen.connection.route.other_names(names))


@transaction.atomic
def rename_source(actor: Actor, source: Source, name: str) -> None:
    """Versions are rewritten, not added to: no record depends on the name, so test runs still count."""
    _lock(actor, source)
    old, theirs = source.name, {"customer": source.customer}
    if name == old:
        return
    check_new_name(name, Source.objects.filter(**theirs))
    feeds = [locked_feed(pk) for pk in Feed.objects.filter(**theirs).order_by("pk").values_list("pk", flat=True)]
    versions = [version for version in Version.objects.filter(**theirs) if old in version.declared["sources"]]
    _refuse_if_queried(old, Source.objects.filter(**theirs).values_list("name", "declared"))
    for version in versions:
        _refuse_if_queried(old, version.declared["sources"].items())
    if Run.objects.filter(version__in=versions, status=RunStatus.RUNNING).exists():
        raise Refused("A run is using this source.", "Wait for it to finish.")
    for version in versions:
        declared = version.declared
        declared["sources"] = {name if key == old else key: one for key, one in declared["sources"].items()}
        _point_to(name, old, declared["content"])
        version.save(update_fields=["declared"])
    for feed in feeds:
        _point_to(name, old, feed.declared)
        feed.save(update_fields=["declared"])
    for draft in Draft.objects.filter(**theirs).select_for_update():
        _point_to(name, old, draft.sketched, draft.base or {})
        draft.save(update_fields=["sketched", "base"])
    Credential.objects.filter(**theirs, owner=source_owner(old)).update(owner=source_owner(name))
    _store_name(actor, source, name)


def _refuse_if_queried(name: str, sources: Iterable[tuple[str, Json]]) -> None:
    for other, declared in sources:
        if name in SOURCES.build(declared).inputs([name]):
            raise Refused(f"The query of the source {other} reads, or once read, this one by its name.")


def _point_to(name: str, old: str, *feed_settings: Json) -> None:
    for settings in feed_settings:
        for document in settings.get("documents", ()):
            if document["source"] == old:
                document["source"] = name


def _lock(actor: Actor, subject: Feed | Source) -> None:
    actor.require(Right.CONFIGURE, subject.customer)
    Customer.lock(subject.customer_id)
    subject.refresh_from_db()


def _store_name(actor: Actor, subject: Feed | Source, name: str) -> None:
    change = ("name", subject.name, name)
    subject.name = name
    subject.save(update_fields=["name"])
    audit(actor, f"renamed the {subject._meta.verbose_name}", subject, subject.customer, [change])
