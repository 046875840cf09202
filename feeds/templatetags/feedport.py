"""Tags and filters that every template has."""

import json
import re
from datetime import datetime
from functools import cache
from itertools import islice

from django import template
from django.conf import settings
from django.middleware.csrf import get_token
from django.template.context import RequestContext
from django.urls import reverse
from django.utils.html import conditional_escape, format_html
from django.utils.safestring import SafeString, mark_safe
from lucide.templatetags.lucide import lucide

from feeds.models import Customer
from feeds.views import changes
from feeds.views.looks import LOOKS

register = template.Library()


@register.simple_tag
@cache
def icon(name: str, size: int = 16) -> SafeString:
    """An icon of lucide.dev, for the eye only: put words beside it."""
    svg: SafeString = lucide(name, size=size, aria_hidden="true", **{"class": "icon"})
    return svg


@register.simple_tag
def badge(status: str, label: str = "") -> SafeString:
    """A status of a run, delivery or connection, as a shape, a word and a colour."""
    look = LOOKS[status]
    return format_html('<span class="status {}">{}{}</span>', look.tone, icon(look.icon, 14), label or look.label)


@register.simple_tag
def status_icon(status: str) -> SafeString:
    return icon(LOOKS[status].icon)


@register.simple_tag(takes_context=True)
def post_button(context: RequestContext, label: str, route: str, *parts: object, **options: str) -> SafeString:
    """A button that posts to a route. Options: `style`, `icon`, and `confirm` for a question to ask first."""
    return format_html(
        '<form method="post" action="{}" class="d-inline" data-confirm="{}">'
        '<input type="hidden" name="csrfmiddlewaretoken" value="{}"><button class="btn {}">{}{}</button></form>',
        reverse(route, args=parts),
        options.get("confirm", ""),
        get_token(context.request),
        options.get("style", "btn-plain"),
        icon(options["icon"]) if "icon" in options else "",
        label,
    )


@register.filter
def number(value: int | None) -> str:
    return f"{value:,}" if isinstance(value, int) else ""


@register.filter
def size(value: int) -> str:
    """In powers of ten, as `part_size` is."""
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if value >= scale:
            return f"{value / scale:.1f} {unit}"
    return f"{value} bytes"


@register.filter
def moment(value: datetime | None, customer: Customer) -> str:
    """A time in the customer's zone."""
    if not value:
        return ""
    local = value.astimezone(customer.zone)
    return f"{local.day} {local:%b %Y, %H:%M %Z}"


@register.filter
def clock(value: datetime | None, customer: Customer) -> str:
    return f"{value.astimezone(customer.zone):%H:%M:%S}" if value else ""


@register.filter
def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2 if isinstance(value, dict | list) else None)


@register.filter
def in_words(listed: list[list[object]], most: int | None = None) -> list[tuple[str, str | None, str | None]]:
    return list(islice(changes.in_words(listed), most))


@register.filter
def with_code(text: str) -> SafeString:
    """Help text, in which `backticks` mark what is typed."""
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", conditional_escape(text)))


@register.simple_tag
def can_send_email() -> bool:
    return bool(settings.CAN_SEND_EMAIL)
