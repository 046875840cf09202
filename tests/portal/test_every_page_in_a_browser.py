"""Opens every page of the URL configuration in Chromium."""

import re

import pytest

from tests.portal.examples import make_examples
from tests.portal.test_every_route import routes
from tests.support.pages import check_page

ACCOUNT_PAGES = ["/accounts/password/change/", "/accounts/2fa/", "/accounts/reauthenticate/", "/accounts/logout/"]
SHARES = 2  # so that both test processes take part


@pytest.mark.parametrize("share", range(SHARES))
def test_every_page_is_accessible_and_fits_a_phone(shop, sign_in, browser, share):
    examples = make_examples(shop)
    urls = ["/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda part: str(examples[part[1]]), pattern) for pattern, _ in routes()]
    client, page = sign_in("admin"), browser("admin")
    pages = [url for url in urls if client.get(url).getvalue().lstrip().startswith(b"<!doctype html>")]
    assert len(pages) > 15
    for url in (pages + ACCOUNT_PAGES)[share::SHARES]:
        page.goto(url)
        check_page(page)


def test_pages_for_people_who_are_signed_out(browser):
    page = browser()
    for url in ("/", "/accounts/password/reset/", "/accounts/signup/"):
        page.goto(url)
        check_page(page)


def test_the_grid_works_by_keyboard(shop, browser):
    examples = make_examples(shop)
    page = browser("staff")
    page.goto("/?until=2024-06-13")
    page.locator(".grid tbody th a").last.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_url(f"**/runs/{examples['run']}/")
