"""The pages for erasure and the API, in a real browser."""

from feeds.actions.running.work import work
from feeds.models import Customer
from tests.support.pages import check_page
from tests.upkeep.test_erasing_people import define, sent


def test_a_person_and_then_the_customer_are_erased(shop, browser):
    define(shop)
    shop.export()
    page = browser("admin")
    page.on("dialog", lambda question: question.accept())
    page.goto(f"/customers/{shop.customer.pk}/")

    page.get_by_role("link", name="Erase a person").click()
    page.get_by_label("Their ids").fill("17\nann@example.com")
    page.get_by_label("Reference").fill("Ticket 4711")
    page.get_by_role("button", name="Erase this person").click()
    page.get_by_text("A worker is searching").wait_for()
    work()
    page.get_by_role("button", name="Re-export without them").wait_for()
    check_page(page)
    page.get_by_role("button", name="Re-export without them").click()
    page.get_by_text("Queued 1 of 1").wait_for()
    work()
    assert sent(shop) == ["17", "3"]
    page.get_by_role("link", name="Erased people").click()
    page.get_by_text("Customer ID").wait_for()
    check_page(page)

    page.goto(f"/customers/{shop.customer.pk}/")
    page.get_by_role("button", name="Retire").first.click()
    page.get_by_role("link", name="Erase", exact=True).click()
    page.get_by_label("Type shop to confirm").fill("shop")
    check_page(page)
    page.get_by_role("button", name="Erase for good").click()
    page.get_by_text("shop is erased").wait_for()
    assert not Customer.objects.exists()


def test_a_token_is_made_and_the_docs_need_no_other_host(shop, browser):
    shop.define()
    page = browser("staff")
    page.goto("/tokens/new/")
    page.get_by_label("Name").fill("Airflow")
    page.get_by_label("Customer").select_option(label="shop")
    check_page(page)
    page.get_by_role("button", name="Make the token").click()
    headers = {"Authorization": f"Bearer {page.locator('#secret').inner_text()}"}
    assert page.request.get("/api/v1/me", headers=headers).json()["role"] == "operator"
    check_page(page)
    page.get_by_role("link", name="Done").click()
    check_page(page)

    page.get_by_role("link", name="API docs").click()
    page.locator("#export summary").click()
    check_page(page)
    page.locator("#export").get_by_role("link", name="Export").click()
    page.get_by_text("If the day has been delivered, answer 200").wait_for()
