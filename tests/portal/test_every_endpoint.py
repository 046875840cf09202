"""Tries every endpoint of the API as each role, as another customer and as nobody."""

import re

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from feeds.actions.actor import RIGHTS, Right, Role
from feeds.api import urls
from tests.portal.examples import ROW_DATA, make_examples
from tests.support.api import Api
from tests.support.shop import DAY, Shop

NAMES = {"customer": "shop", "connection": "eram", "feed": "sales", "source": "orders", "name": "spare.csv"}
NAMES |= {"partner": "eram", "record_type": "sales"}
# A body that gets past each endpoint's own checks, so that the look-up and the action are reached.
BODIES = {
    "add_channel": {"name": "x", "kind": "webhook", "url": "http://127.0.0.1:9", "alert_kinds": [], "customer": "shop"},
    "backfill": {"first": DAY, "last": DAY, "which": "all"},
    "change_channel": {"name": "x", "alert_kinds": []},
}
# All that a customer's tokens may use. Every other endpoint is for staff.
FOR_VIEWERS = {
    *("get_connection", "get_customer", "get_delivery", "get_feed", "get_on_time", "get_token"),
    *("list_alerts", "list_connections", "list_customers", "list_deliveries", "list_feeds", "list_missing"),
}
FOR_OPERATORS = FOR_VIEWERS | {
    *(
        "backfill",
        "cancel",
        "export",
        "get_backfill",
        "get_run",
        "list_runs",
        "re_export",
        "resend",
        "retry",
        "revert",
    ),
    *("download_file", "download_rejects", "leave_as_delivered", "upload"),
    *("add_channel", "change_channel", "list_channels", "remove_channel", "send_test"),
}


def endpoints():
    for router in urls.api._get_bound_routers():
        for path, view in router.path_operations.items():
            yield from ((operation.methods[0].lower(), path, operation.view_func) for operation in view.operations)


def address(path, examples):
    return "/api/v1" + re.sub(r"\{(?:path:)?(\w+)\}", lambda part: str((examples | NAMES)[part[1]]), path)


def replies(client, examples):
    """Whatever a request changes is undone."""
    for method, path, view in endpoints():
        body = {} if method == "get" else {"data": BODIES.get(view.__name__, {}), "content_type": "application/json"}
        with transaction.atomic():
            reply = getattr(client, method)(address(path, examples), **body)
            reply.body = reply.getvalue().decode(errors="replace")
            transaction.set_rollback(True)
        yield path, view, reply


def test_every_endpoint_names_its_right_and_customers_have_only_the_listed_ones():
    names = {view.__name__ for _, _, view in endpoints()}
    assert {pattern.name for pattern in urls.urlpatterns} == names | {"openapi", "docs", "not_found"}
    for role, listed in ((Role.VIEWER, FOR_VIEWERS), (Role.OPERATOR, FOR_OPERATORS)):
        assert {view.__name__ for _, _, view in endpoints() if view.right in RIGHTS[role]} == listed


def test_only_a_token_signs_in(shop, sign_in):
    examples = make_examples(shop)
    for client in (Client(), sign_in("admin"), Client(headers={"Authorization": "Bearer feedport_guess"})):
        assert {reply.status_code for _, _, reply in replies(client, examples)} == {401}


@pytest.mark.parametrize("role", Role)
def test_each_role_gets_what_its_rights_allow(shop, role):
    examples = make_examples(shop)
    for path, view, reply in replies(Api(role, shop.customer).client, examples):
        allowed = (200, 201, 202, 204, 409, 422, 424) if view.right in RIGHTS[role] else (403,)
        assert reply.status_code in allowed, (path, reply.body)
        assert Right.SEE_DATA in RIGHTS[role] or ROW_DATA not in reply.body, path
        assert Right.CONFIGURE in RIGHTS[role] or '"settings": {' not in reply.body, path


def test_another_customer_sees_nothing_of_the_first_even_beside_an_admins_cookie(shop, sign_in):
    examples = make_examples(shop)
    other = Shop(shop.home, "other")
    other.define()
    client = Api("operator", other.customer).client
    client.cookies = sign_in("admin").cookies
    for path, view, reply in replies(client, examples):
        assert ("{" not in path and view.__name__ not in BODIES) or reply.status_code in (403, 404), path
        assert not re.search(f'{ROW_DATA}|"shop"', reply.body), path


def test_no_list_makes_more_queries_for_more_rows(shop):
    def counts():
        found = {}
        for method, path, view in endpoints():
            if view.__name__.startswith("list_"):
                with CaptureQueriesContext(connection) as queries:
                    assert getattr(client, method)(address(path, examples)).status_code == 200
                found[path] = len(queries)
        return found

    examples, client = make_examples(shop), Api("admin").client
    client.get("/api/v1/me")  # the first use is noted
    before = counts()
    more = Shop(shop.home, "more")
    more.write((shop.inbox / "orders/orders.csv").read_text())
    more.define(allow_rejects="50%")
    more.go_live()
    shop.define(allow_rejects="60%")

    assert counts() == before
