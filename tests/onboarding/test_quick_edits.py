"""No edit is lost, however soon the next one follows and however slowly the server answers."""

import pytest
from playwright.sync_api import expect

from feeds.models import Draft
from tests.onboarding.steps import field, press, preview
from tests.support.shop import orders


@pytest.fixture
def page(shop, browser):
    shop.write(orders(2).replace("Mug", "", 1))
    shop.define()
    page = browser("staff")
    page.goto(f"/feeds/{shop.feed.pk}/mapping/")
    expect(preview(page)).to_contain_text("1 rejected")
    return page


def mapping():
    [document] = Draft.objects.get().sketch.declared()["documents"]
    return document.get("where"), document["fields"]["products"]["fields"].get("brand")


def test_an_edit_made_while_the_editor_is_being_redrawn_is_kept(page):
    held = []
    page.route("**/leave-out-empty/*", lambda route: held.append(route))
    page.clock.install()
    page.clock.pause_at("2100-01-01")  # so the edit's own delay cannot run out before the redraw
    with page.expect_request("**/leave-out-empty/*"):
        press(page, "Leave out rows with no name")
    field(page, "products[].brand").select_option("column:sku")
    held.pop().continue_()
    expect(page.get_by_label("Test of name")).to_be_visible()
    page.clock.resume()

    expect(field(page, "products[].brand")).to_have_value("column:sku")
    expect(preview(page)).to_contain_text('"brand"')
    assert mapping() == ('"name" is not null', {"column": "sku"})


def test_an_edit_goes_before_the_click_that_follows_it_and_both_before_a_link(page):
    page.evaluate("""() => {
        const brand = document.querySelector('[data-path="products[].brand"] [name=pick]');
        brand.value = "column:sku";
        brand.dispatchEvent(new Event("input", { bubbles: true }));
        document.querySelector("#preview [name=column]").click();
        document.querySelector("#editor .pills .add").click();
    }""")
    page.wait_for_url("**/documents/add/")
    assert mapping() == ('"name" is not null', {"column": "sku"})
