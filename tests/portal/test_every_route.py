"""Tries every route in the URL configuration as each role, as another customer and as nobody."""

import re

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from feeds.actions.actor import RIGHTS, Right, Role
from tests.portal.examples import ROW_DATA, make_examples
from tests.support.shop import Shop

# Routes that need no signed-in person, by the start of their pattern. Each has tests of its own.
OPEN = (
    "accounts/",
    "api/v1/",  # test_every_endpoint.py does the same for these, with tokens
    "enter/",
    "healthz",
    "pull/",
    "metrics",
    "readyz",
)
# All that a customer's people may use, by name. Every other route is for staff.
FOR_VIEWERS = {
    "alert",
    "alerts",
    "customer",
    "download_history",
    "feed",
    "home",
    "own_alerts",
    "receipt",
    "test_email",
}
FOR_OPERATORS = FOR_VIEWERS | {
    "backfill",
    "cancel",
    "correct_feed",
    "download_file",
    "download_rejects",
    "edit_channel",
    "export_now",
    "leave_unchanged",
    "new_backfill",
    "new_channel",
    "preview_file",
    "re_export",
    "re_export_feed",
    "remove_channel",
    "resend",
    "retry",
    "revert",
    "run",
    "run_progress",
    "test_channel",
}


def routes(patterns=None, prefix=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, prefix + str(entry.pattern))
        elif not (prefix + str(entry.pattern)).startswith(OPEN):
            yield prefix + str(entry.pattern), entry


def replies(client, examples):
    """Each route with its reply to GET and to POST. Whatever a request changes is undone."""
    for pattern, entry in routes():
        url = "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda part: str(examples[part[1]]), pattern)
        for method in (client.get, client.post):
            with transaction.atomic():
                reply = method(url)
                reply.body = reply.getvalue().decode(errors="replace")
                transaction.set_rollback(True)
            yield pattern, entry, reply


def test_every_route_names_its_right_and_customers_have_only_the_listed_ones():
    assert [pattern for pattern, entry in routes() if not hasattr(entry.callback, "right")] == []
    for role, listed in ((Role.VIEWER, FOR_VIEWERS), (Role.OPERATOR, FOR_OPERATORS)):
        assert {entry.name for _, entry in routes() if entry.callback.right in RIGHTS[role]} == listed


def test_nobody_is_sent_to_sign_in(shop):
    for pattern, _, reply in replies(Client(), make_examples(shop)):
        assert reply.status_code == 302 and reply.url.startswith("/accounts/login/"), pattern


@pytest.mark.parametrize("role", Role)
def test_each_role_gets_what_its_rights_allow(shop, sign_in, role):
    examples = make_examples(shop)
    client = sign_in(role, shop.customer if role in (Role.OPERATOR, Role.VIEWER) else None)
    for pattern, entry, reply in replies(client, examples):
        allowed = (200, 204, 302, 400, 405) if entry.callback.right in RIGHTS[role] else (403,)
        assert reply.status_code in allowed, pattern
        assert Right.SEE_DATA in RIGHTS[role] or ROW_DATA not in reply.body, pattern


def test_another_customer_sees_nothing_of_the_first(shop, sign_in):
    examples = make_examples(shop)
    type(shop.customer).objects.update(name="Planted Name")
    other = Shop(shop.home, "other")
    other.define()
    for pattern, _, reply in replies(sign_in(Role.OPERATOR, other.customer), examples):
        assert "<int:" not in pattern or reply.status_code in (403, 404), pattern
        assert not re.search(f"Planted Name|{ROW_DATA}|shop/eram", reply.body), pattern
