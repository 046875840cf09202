"""Changing all of a feed but its documents: its window, times, names and policies."""

from feeds.actions.actor import Actor
from feeds.actions.configuring import configure
from feeds.actions.onboarding import drafts
from feeds.base.settings import Json
from feeds.definition.drafting.suggestions import suggest_times
from feeds.definition.settings import FeedSettings
from feeds.models import Draft, Feed


def change_feed(actor: Actor, feed: Feed, settings: Json) -> Draft | None:
    """Another window gives a draft, since the mapping must say what places a row in it."""
    if (window := settings.get("window", "day")) == feed.window:
        declared = settings | {"documents": feed.declared["documents"]}
        configure.save_feed(actor, feed.connection, feed.name, FeedSettings.parse(declared))
        return None
    configure.refuse_other_window(feed, window)
    change_draft(actor, draft := drafts.open_feed(actor, feed), settings)
    return draft


def change_draft(actor: Actor, draft: Draft, settings: Json) -> None:
    """The documents get the column that a new window needs."""
    with drafts.editing(actor, draft) as sketch:
        sketch.settings = settings
        for document in sketch.documents:
            document.wants_corrections = False  # the settings say it now, or overrule it
            if not draft.connection.profile.is_companion(document.type):
                suggest_times(document, sketch.window)
