"""Freezing a feed's settings into versions, and putting a version in charge."""

import json
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Max
from django.utils import timezone
from django_scopes import scopes_disabled

from feeds.actions.actor import Actor
from feeds.actions.deliveries.runs import day_with_records, dry_run
from feeds.base.errors import Invalid, at
from feeds.definition.checks import check_feed, claimed_paths
from feeds.definition.frozen import freeze
from feeds.models import Customer, Feed, Source, Version
from feeds.partners.naming import overlap


def revise_all(actor: Actor, customer: Customer) -> None:
    feeds = Feed.current().filter(customer=customer).order_by("pk")
    revise(actor, list(feeds.select_for_update(of=["self"]).select_related("connection", "customer", "latest")))


def revise(actor: Actor, feeds: Sequence[Feed]) -> None:
    """Give each of one customer's feeds a new version, if anything that it depends on has changed."""
    if not feeds:
        return
    stored = Source.current(feeds[0].customer)
    sources = {source.name: source.settings for source in stored}
    revised = []
    for feed in feeds:
        with at("connections", feed.connection.name, "feeds", feed.name):
            frozen = freeze(feed.customer.timezone, feed.connection.settings, feed.settings, sources)
            if not feed.latest or json.dumps(frozen.declared()) != json.dumps(feed.latest.declared):
                check_feed(frozen, feed.name)
                _add_version(actor, feed, frozen.declared())
                revised.append(feed)
    refuse_shared_paths(revised)


def _add_version(actor: Actor, feed: Feed, declared: object) -> None:
    number = (feed.versions.aggregate(last=Max("number"))["last"] or 0) + 1
    feed.latest = Version.objects.create(
        customer=feed.customer, feed=feed, number=number, declared=declared, created_by=actor.name
    )
    if not feed.connection.has_gone_live:
        feed.version = feed.latest
        # The partner confirmed other files than this version makes.
        feed.connection.confirmed_by, feed.connection.confirmed_at = "", None
        feed.connection.save(update_fields=["confirmed_by", "confirmed_at"])
    save_versions(feed)
    if feed.version != feed.latest:
        dry_run(actor, feed, day_with_records(feed))


def take_over(feed: Feed) -> None:
    """The latest version has proved itself on a live connection."""
    feed.version = feed.latest
    save_versions(feed)
    start_schedule(feed)


def start_schedule(feed: Feed) -> None:
    if not feed.live_since:
        feed.live_since = feed.next_start = timezone.now()
        feed.next_day = feed.customer.today() - timedelta(days=1)
        feed.save(update_fields=["live_since", "next_start", "next_day"])


def save_versions(feed: Feed) -> None:
    """With the paths and the lane that follow from them."""
    versions = {feed.version, feed.latest}
    slug = feed.customer.slug
    feed.paths = sorted({path for one in versions if one for path in claimed_paths(one.frozen, slug, feed.name)})
    in_charge = feed.version or feed.latest
    assert in_charge
    lane = feed.connection.profile.lane([document.type for document in in_charge.frozen.content.documents])
    feed.lane = lane and f"{feed.connection_id}/{lane}"
    feed.save(update_fields=["version", "latest", "paths", "lane"])


def refuse_shared_paths(feeds: Sequence[Feed]) -> None:
    if not feeds:
        return
    with scopes_disabled():  # an engineer's link sees one customer, but must not take another's paths
        claims = list(Feed.current().values_list("pk", "paths"))
    for feed in feeds:
        for other, paths in claims:
            if other != feed.pk and any(overlap(ours, theirs) for ours in feed.paths for theirs in paths):
                whose = Feed.objects.filter(pk=other).first() or "another feed"
                text = f"This would write the files of {whose}. Change the naming or destination."
                raise Invalid((("connections", feed.connection.name, "feeds", feed.name), text))
