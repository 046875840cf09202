"""A marker in every secret turns up nowhere, though each server quotes what it was sent."""

import base64
import io
import json
import logging
import zipfile
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine
from django.core import mail
from django.test import Client
from django.utils import timezone

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.alerts.addressing import address_alerts
from feeds.actions.alerts.choices import send_test
from feeds.actions.alerts.raising import raise_alerts
from feeds.actions.alerts.sending import send_next
from feeds.actions.audit import MASK
from feeds.actions.destinations.connection_tests import try_connection
from feeds.actions.destinations.engineer_links import create_link
from feeds.actions.destinations.hosting import host_bucket
from feeds.actions.lookup import find_connection
from feeds.actions.upkeep.backup import back_up
from feeds.base.errors import FeedportError
from feeds.base.logs import JsonLines, TextLines
from feeds.destinations import DESTINATIONS
from feeds.destinations.accounts import ACCOUNTS
from feeds.models import Connection, Message, Run
from feeds.partners import PARTNERS
from feeds.sources import SOURCES
from feeds.views.forms import SettingsForm
from portal.accounts.people import add_person, invite
from portal.celery import app
from tests.safety.crawling import api_replies, holding, pages
from tests.safety.kinds import MARKER, Kinds, telltale_server
from tests.support.api import Api
from tests.support.shop import orders
from tests.support.stored import everything_stored


def spellings(secret):
    """As it is, and as it looks within base 64 wherever it starts."""
    return [secret, *(base64.b64encode(secret[start:].encode()).decode()[:12] for start in range(3))]


def test_no_secret_turns_up_anywhere(shop, sign_in, settings, caplog, capfd):
    caplog.set_level(logging.INFO, "feeds")
    settings.CAN_SEND_EMAIL = True
    admin, api = sign_in("admin"), Api("admin")
    shop.write(orders(2))
    with telltale_server(200) as server:
        kinds = Kinds(server.server_port)
        api("post", "/apply", kinds.definition())
        channels = kinds.add_channels(shop.customer)
        assert shop.export(feed="to-bearer/sales").status == "delivered"
        send_test(COMMAND_LINE, channels[0][0])

        server.status = 400
        for connection in Connection.objects.all():
            before = server.connections
            run = shop.export(feed=f"{connection.name}/sales")
            assert server.connections > before and run.status != "delivered", (connection, run.message)
            try_connection(COMMAND_LINE, connection)
        for account in kinds.add_accounts():
            with pytest.raises(FeedportError) as raised:
                host_bucket(COMMAND_LINE, find_connection("shop/from-mysql"), account)
            logging.getLogger("feeds").info("As a page would show it: %s", raised.value)

        Run.objects.update(is_test=False)
        Connection.objects.update(stage="live")
        raise_alerts()
        with time_machine.travel(timezone.now() + timedelta(minutes=10)):
            address_alerts()
            while send_next():
                pass
        assert mail.outbox and Message.objects.exclude(problem="").count() == len(channels)
        assert any(MARKER in f"{asked.path}{asked.headers}" for asked in server.asked)

        texts = pages(admin) | api_replies(api.client)

    assert len(texts) > 300
    back_up(COMMAND_LINE, backup := io.BytesIO(), with_files=True)
    with zipfile.ZipFile(backup) as packed:
        texts |= {f"backup/{name}": packed.read(name).decode("latin-1") for name in packed.namelist()}
    woken = list(Path(app.conf.broker_transport_options["data_folder_out"]).glob("*.msg"))
    assert woken
    texts |= {
        str(path): path.read_bytes().decode("latin-1") for path in [*woken, *shop.home.rglob("*")] if path.is_file()
    }
    texts["database"] = everything_stored()
    texts["logs"] = caplog.text + "".join(capfd.readouterr())
    texts["mail"] = "".join(str(one.message()) for one in mail.outbox)
    texts["alerts"] = "".join(asked.body.decode("latin-1") for asked in server.asked if b"alert" in asked.body)
    # The webhook's signing secret is in base 64, whose '+' would mean something in a pattern.
    generated = [api.secret, channels[0][1].replace("+", ".")]
    assert holding(texts, "|".join([*spellings(MARKER), *generated, "PRIVATE KEY"])) == {}


def every_declaration(kinds):
    yield from ((DESTINATIONS[one["kind"]], one) for one in kinds.destinations.values())
    yield from ((SOURCES[one["kind"]], one) for one in kinds.sources.values() if "store" not in one)
    yield from ((ACCOUNTS[kind], {"kind": kind, **one}) for kind, one in kinds.accounts.items())
    yield from ((PARTNERS[name].routes[kind], {"kind": kind, **one}) for (name, kind), one in kinds.routes.items())


def test_no_form_takes_a_stored_secret_to_another_address():
    def errors_with(**changes):
        fixed, current = {"kind": stored["kind"]}, declaration.parse(stored)
        shown = SettingsForm(declaration, current=current, fixed=fixed)
        data = {field.name: field.value() for field in shown if field.value() not in (None, False)}
        return SettingsForm(declaration, data | changes, current=current, fixed=fixed).errors

    pairs = zip(every_declaration(Kinds(9)), every_declaration(Kinds(10, "localhost")), strict=True)
    for (declaration, stored), (_, moved) in pairs:
        assert not errors_with()
        for name in [name for name in stored if stored[name] != moved[name]]:
            assert "Enter this again" in str(errors_with(**{name: moved[name]})), (declaration, name)


def test_the_api_takes_no_stored_secret_to_another_address(shop):
    def masked(given):
        if isinstance(given, dict):
            return {name: masked(value) for name, value in given.items()}
        return MASK if isinstance(given, str) and MARKER in given else given

    api, stored, moved = Api(), Kinds(9).definition(), masked(Kinds(10).definition())
    api("post", "/apply", stored)
    api("post", "/apply", masked(stored))
    for part in ("sources", "connections"):
        for name, settings in moved[part].items():
            if MASK in json.dumps(settings):
                refusal = api("put", f"/customers/shop/{part}/{name}", settings, status=422)
                assert "Give this secret again" in refusal["message"]


@pytest.mark.parametrize("lines", [TextLines, JsonLines])
def test_a_refused_request_leaves_no_working_link_in_the_log(shop, caplog, lines):
    shop.define()
    token = create_link(COMMAND_LINE, shop.connection, "s3")
    invitation = invite(COMMAND_LINE, add_person(COMMAND_LINE, "new@example.com", "staff")).link
    for link in (f"/enter/{token}/", invitation):
        assert Client(enforce_csrf_checks=True).post(link).status_code == 403

    logged = "".join(map(lines().format, caplog.records))
    assert logged.count("Forbidden") == 2
    assert token not in logged and invitation.rstrip("/").rpartition("-")[2] not in logged
