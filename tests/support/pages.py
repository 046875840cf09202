"""Fixtures for pages: people who are signed in, through Django's client or a real browser."""

import os
from contextlib import contextmanager

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.test import Client
from playwright.sync_api import sync_playwright

from tests.support.servers import program

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
]


@pytest.fixture
def sign_in(home):
    """`sign_in("staff")` or `sign_in("viewer", customer)` gives a client, whose `user` is that person."""
    from portal.accounts.models import User

    def sign_in(role, customer=None):
        email = f"{role}@{customer.slug if customer else 'feedport'}.example"
        client = Client()
        client.user, _ = User.objects.get_or_create(email=email, role=role, customer=customer)
        client.force_login(client.user)
        return client

    return sign_in


@contextmanager
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def browser(live_server, sign_in, monkeypatch):
    """`browser("staff")` gives a signed-in Playwright page. A console error or an outside request fails the test."""
    # Playwright runs an event loop in this thread, which Django takes for async code.
    monkeypatch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    complaints = []

    def open_page(role=None, customer=None, **options):
        context = launched.new_context(base_url=live_server.url, **options)
        context.set_default_timeout(60_000)
        if role:
            session = sign_in(role, customer).cookies["sessionid"].value
            context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda sent: sent.url.startswith((live_server.url, "data:")) or complaints.append(sent.url))
        return page

    with chromium() as launched:
        yield open_page
    assert not complaints


def check_page(page):
    """The open page has no serious fault of accessibility in light or dark, and fits a phone."""
    size = page.viewport_size
    page.evaluate(AXE_SCRIPT)
    for scheme, width in (("dark", 390), ("light", size["width"])):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        page.set_viewport_size(size | {"width": width})
        page.locator(f"html[data-bs-theme={scheme}]").wait_for()
        found = page.evaluate("async () => (await axe.run({resultTypes: ['violations']})).violations")
        serious = [
            (fault["id"], [node["html"][:200] for node in fault["nodes"][:3]])
            for fault in found
            if fault["impact"] in ("serious", "critical")
        ]
        assert not serious, (page.url, scheme, serious)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width, f"{page.url} scrolls sideways"
