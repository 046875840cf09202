"""Boxalino's lines of the connection test. `/sync/check` only reads, and takes the same credentials as a load."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from feeds.base.checks import Check, Outcome
from feeds.base.host import Host
from feeds.partners.boxalino.api import Api, WrongCredentials
from feeds.partners.route import Occasion

if TYPE_CHECKING:
    from feeds.partners.boxalino.routes import SyncRoute

TITLE = "Boxalino's credentials"
SECONDS = 30


def try_credentials(route: "SyncRoute", host: Host) -> Check:
    now = datetime.now(UTC)
    api = Api(route, Occasion("", now.date(), now, is_test=True), host, "product")
    refusal = api.refusal(api.check_sync(SECONDS), "the last sync")
    if isinstance(refusal, WrongCredentials):
        return Check.failed(TITLE, refusal)
    if refusal:  # how it answers for an account that has never synced products is not published
        return Check(TITLE, Outcome.UNCHECKED, refusal.message, "A test run will show them.")
    detail = f"/sync/check took them for the account {route.account}. Only a test run shows that they may load."
    return Check(TITLE, Outcome.PASSED, detail)
