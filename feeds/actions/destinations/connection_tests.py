"""Testing a connection, and the evidence that this leaves for going live."""

import json
from collections.abc import Callable, Iterable
from dataclasses import astuple

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.bounded import call_bounded
from feeds.actions.storage import host_for
from feeds.base.checks import Check, Outcome, worst_of_each
from feeds.base.errors import Failure, Refused
from feeds.base.host import Host
from feeds.definition.checks import example_occasion
from feeds.definition.settings import ConnectionSettings
from feeds.destinations.base import Bucket
from feeds.destinations.policy import Audience
from feeds.destinations.probe import review_policy, try_destination
from feeds.models import Connection, ConnectionTest, Run
from feeds.partners.base import Correction
from feeds.partners.rules import Item

TITLE = "Connection tested"
NOT_NEEDED = {Correction.REPLACE: [], Correction.NEW_VERSION: ["Delete"], Correction.NEW_TIMESTAMP: ["List", "Delete"]}


def try_connection(actor: Actor, connection: Connection) -> ConnectionTest:
    """Test the saved settings. This talks to the destination, so call it outside a transaction."""
    actor.require(Right.CONFIGURE, connection.customer)
    settings = connection.settings_with_secrets()
    if settings.route.needs_destination and not settings.destination:
        raise Refused("The connection has no destination yet.", "Give it one, then test it.")
    checks = destination_checks(connection, settings) + route_checks(connection, settings)
    return record_checks(actor, connection, settings, checks)


def destination_checks(connection: Connection, settings: ConnectionSettings, seconds: int = 0) -> list[Check]:
    """With `seconds`, in a process of its own that is bounded in time and memory. So too for `route_checks`."""
    if not (destination := settings.destination):
        return []
    folders = _written_folders(connection) or [_fixed_folder(settings.naming or settings.profile.naming)]
    with host_for(connection.customer) as host:
        checks = _try(seconds, try_destination, destination, host, folders, NOT_NEEDED[settings.profile.correction])
        if isinstance(destination, Bucket) and checks[0].outcome == Outcome.PASSED:
            checks += _try(seconds, review_policy, destination, host, audience_of(connection, settings))
    return worst_of_each(checks)


def route_checks(connection: Connection, settings: ConnectionSettings, seconds: int = 0) -> list[Check]:
    with host_for(connection.customer) as host:
        return _try(seconds, _try_route, settings, host)


def _try(seconds: int, trial: Callable[..., Iterable[Check]], *arguments: object) -> list[Check]:
    if seconds:
        return call_bounded("The connection test", seconds, _try, 0, trial, *arguments)
    return list(trial(*arguments))


def _try_route(settings: ConnectionSettings, host: Host) -> list[Check]:
    checks: list[Check] = []
    try:
        checks.extend(settings.route.connection_checks(settings.destination, host))
    except Failure as error:
        checks.append(Check.failed(settings.route.title, error))
    if not checks and settings.route.kind != "files":
        detail = "This route's own steps and credentials were not tried."
        checks.append(Check(settings.route.title, Outcome.UNCHECKED, detail, "A test run will show them."))
    return checks


@transaction.atomic
def record_checks(
    actor: Actor, connection: Connection, settings: ConnectionSettings, checks: list[Check]
) -> ConnectionTest:
    result = _keep(connection, settings, is_test_run=False, by=actor.name, found=[astuple(check) for check in checks])
    change = ("result", None, "failed" if result.failures else "passed")
    audit(actor, "tested the connection", connection, connection.customer, [change])
    return result


def record_test_run(run: Run, settings: ConnectionSettings) -> None:
    """`settings` are those that the run used, with their secrets."""
    _keep(run.feed.connection, settings, is_test_run=True, by=str(run))


def _keep(connection: Connection, settings: ConnectionSettings, is_test_run: bool, **stored: object) -> ConnectionTest:
    stored |= {"fingerprint": _fingerprint(settings), "at": timezone.now()}
    return connection.tests.update_or_create(defaults=stored, customer=connection.customer, is_test_run=is_test_run)[0]


def _fingerprint(settings: ConnectionSettings) -> str:
    """Keyed, so that a dump of the database gives no way to guess at a password."""
    relevant = {key: settings.declared().get(key) for key in ("partner", "reader", "route", "destination", "naming")}
    text = json.dumps([relevant, settings.secrets()], sort_keys=True)
    return salted_hmac("feedport.access", text, algorithm="sha256").hexdigest()


def evidence(connection: Connection) -> ConnectionTest | None:
    """What stands for the present settings. A test outranks a run, as it tries more rights."""
    kept = list(connection.tests.order_by("is_test_run"))
    try:
        present = _fingerprint(connection.settings_with_secrets()) if kept else ""
    except Failure:  # the secrets cannot be decrypted, which a test will say
        return None
    return next((one for one in kept if one.fingerprint == present), None)


def checklist_items(connection: Connection) -> list[Item]:
    if not connection.declared.get("destination"):
        return []
    retest = f"Test the connection, on its page or with `feedport check-access {connection}`."
    if not (found := evidence(connection)):
        return [Item(TITLE, False, f"The connection has not been tested with these settings. {retest}")]
    if found.is_test_run:
        return [Item(TITLE, True, f"Test {found.by} was delivered with these settings.")]
    if found.failures:
        problems = " ".join(f"{check.detail} {check.fix}" for check in found.failures)
        return [Item(TITLE, False, f"The connection test failed. {problems} {retest}")]
    warnings = "".join(f" {check.detail}" for check in found.warnings)
    return [Item(TITLE, True, f"The connection test passed, for {found.by}.{warnings}")]


def audience_of(connection: Connection, settings: ConnectionSettings) -> Audience:
    """The reader gets the fixed start of the names, so that a further feed needs no new policy."""
    schemes = {feed.declared.get("naming") for feed in connection.current_feeds()} or {None}
    folders = {_fixed_folder(scheme or settings.naming or settings.profile.naming) for scheme in schemes}
    if "" in folders:
        folders = set(_written_folders(connection)) or {""}
    label = f"Feedport{connection.customer.external_id.hex[:8]}x{connection.pk}x"
    return Audience(settings.reader, _outermost(folders), label)


def _written_folders(connection: Connection) -> list[str]:
    """For each document, the deepest folder that all its deliveries are under."""
    folders = set()
    for feed in connection.current_feeds().select_related("latest"):
        assert feed.latest
        frozen = feed.latest.frozen
        for document in frozen.content.documents:
            names = frozen.names(document, example_occasion(frozen, feed.name))
            for each in (names, *frozen.connection.route.other_names(names)):
                folders.add(_fixed_folder(each.outline(), "*"))
    return _outermost(folders)


def _fixed_folder(names: str, changes_from: str = "{") -> str:
    fixed = names.partition(changes_from)[0]
    return fixed[: fixed.rfind("/") + 1]


def _outermost(folders: Iterable[str]) -> list[str]:
    known = set(folders)
    return sorted(folder for folder in known if not folder.startswith(tuple(known - {folder})))
