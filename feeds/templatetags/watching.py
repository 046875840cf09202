"""Parts of pages that say what Feedport has noticed by itself."""

from django import template
from django.db.models import Q, QuerySet

from feeds.actions.scheduling import heartbeats, late_data
from feeds.models import Alert, Delivery, Feed

register = template.Library()
DAYS_SHOWN = 5
LOOKS_LIKE = {"silent": "bad", "uncollected": "late", "files_gone": "bad", "recovered": "good"}


@register.simple_tag
def silent_part() -> heartbeats.Silence | None:
    """Beat, if both are: idle workers speak only when it wakes them."""
    return next(iter(heartbeats.silent()), None)


@register.simple_tag
def changed_days(feeds: QuerySet[Feed] | None = None, **which: object) -> dict[str, object]:
    days = late_data.changed_days(feeds).filter(**which)
    shown = list(days.select_related("feed__connection", "customer").order_by("-date", "pk")[:DAYS_SHOWN])
    return {"shown": shown, "count": days.count()}


@register.simple_tag
def damaged_days(feeds: QuerySet[Feed] | None = None, **which: object) -> QuerySet[Delivery]:
    days = late_data.rare_among(Feed.current() if feeds is None else feeds, Q(damage__gt="")).filter(**which)
    return days.select_related("feed__connection", "customer").order_by("-date", "pk")[:DAYS_SHOWN]


@register.filter
def look(alert: Alert) -> str:
    """The status that an alert looks like."""
    return LOOKS_LIKE.get(alert.kind, alert.kind)
