"""A client of the REST API."""

from django.test import Client

from feeds.actions.actor import COMMAND_LINE, CUSTOMER_ROLES, Role
from feeds.actions.tokens import add_token

FEED = "/customers/shop/connections/eram/feeds/sales"


class Api:
    def __init__(self, role="staff", customer=None):
        belonging = customer if role in CUSTOMER_ROLES else None
        self.token, self.secret = add_token(COMMAND_LINE, "test", Role(role), belonging, None)
        self.client = Client(headers={"Authorization": f"Bearer {self.secret}"}, enforce_csrf_checks=True)

    def __call__(self, method, path, body=None, status=200, **options):
        """The reply's JSON, if it has any. It must have this status."""
        if method != "get":
            options = {"data": {} if body is None else body, "content_type": "application/json"} | options
        reply = getattr(self.client, method)(f"/api/v1{path}", **options)
        content = reply.getvalue()
        assert reply.status_code == status, content
        return reply.json() if content and reply["Content-Type"].startswith("application/json") else content
