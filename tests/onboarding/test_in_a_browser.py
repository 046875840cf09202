"""The whole way to Live in Chromium, with nothing but clicks and typing."""

import csv
from collections import Counter
from datetime import timedelta
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from feeds.actions.scheduling.tick import tick
from feeds.models import Connection, Customer
from tests.onboarding import steps
from tests.onboarding.steps import field, press, preview
from tests.support.pages import check_page
from tests.support.servers import shared, wait_for
from tests.support.shop import Folders, orders, parse_lines

LINES = """\
InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID
100,A1,Mug,2,2024-06-13 09:00:00,2.55,7
100,B2,Plate,1,2024-06-13 09:01:00,4.10,7
101,A1,Mug,3,2024-06-13 10:00:00,2.55,
C102,A1,Mug,-1,2024-06-13 11:00:00,2.55,7
"""


@pytest.fixture
def page(browser, worker):
    return browser("staff", viewport={"width": 1360, "height": 900})


@pytest.fixture
def lines(tmp_path):
    (path := tmp_path / "lines.csv").write_text(LINES)
    return path


def revenue_by_order(path):
    totals = Counter()
    for row in csv.DictReader(path.read_text().splitlines()):
        if int(row["Quantity"]) >= 0 and row["Description"]:
            totals[row["InvoiceNo"]] += int(row["Quantity"]) * Decimal(row["UnitPrice"])
    return dict(totals)


def delivered_revenue(data):
    return {order["order_id"]: sum(line["revenue"] for line in order["products"]) for order in parse_lines(data)}


def test_a_real_day_goes_from_upload_to_live_and_a_failed_day_is_mended(browser, page, minio, tmp_path):
    first, second = (shared(f"data/retail/uci-online-retail/2010-12-0{day}.csv") for day in (1, 2))
    bucket = minio.new_bucket()
    steps.start(page, "eRAM")
    page.get_by_label("Bucket", exact=True).fill(bucket)
    page.get_by_label("Access key ID").fill(minio.key)
    page.get_by_label("Secret access key").fill(minio.secret)
    page.get_by_text("More settings").click()
    page.get_by_label("Endpoint URL").fill(minio.url)
    press(page, "Save and test")
    expect(page.get_by_role("heading", name="Connection test")).not_to_contain_text("Failed")
    check_page(page)
    press(page, "Continue")

    steps.upload(page, first)
    source_page = page.url
    expect(page.get_by_label("Type of UnitPrice")).to_have_value("decimal")
    expect(page.get_by_label("Day column")).to_have_value("InvoiceDate")
    check_page(page)
    press(page, "Confirm and map")

    expect(preview(page)).to_contain_text("10 rejected")
    check_page(page)
    page.get_by_role("radio", name="Left out").check()
    expect(preview(page)).to_contain_text("27 are filtered out")
    press(page, "Leave out rows with no Description")
    expect(preview(page)).not_to_contain_text("rejected")
    steps.deliver_test(page)
    check_page(page)
    assert delivered_revenue(minio.files(bucket)["eram/sales/20101201/part_00.json.gz"]) == revenue_by_order(first)

    press(page, "Schedule")
    page.get_by_label("Start", exact=True).fill("00:00")
    press(page, "Save")
    steps.confirm_and_go_live(page)

    yesterday = Customer.objects.get().today() - timedelta(days=1)
    rows = second.read_text().replace("2010-12-02", str(yesterday))

    def upload_yesterday(text):
        (path := tmp_path / "next.csv").write_text(text)
        page.goto(source_page)
        page.get_by_label("Add a file").set_input_files(path)
        expect(page.get_by_text("Uploaded uploads/next.csv")).to_be_visible()

    upload_yesterday(rows.replace(",1.85,", ",tbc,", 1))
    tick()
    customer = browser("viewer", Customer.objects.get())
    days = customer.get_by_role("row").filter(has_text="sales")
    wait_for(lambda: customer.goto("/") and "Failed" in days.inner_html())
    assert "Delivered" not in days.inner_html()

    upload_yesterday(rows)
    page.goto("/")
    page.get_by_role("button", name="Re-export", exact=True).click()
    wait_for(lambda: customer.goto("/") and "Delivered" in days.inner_html())
    assert delivered_revenue(minio.files(bucket)[f"eram/sales/{yesterday:%Y%m%d}/part_00.json.gz"]) == revenue_by_order(
        second
    )


def test_lexer_gets_purchases_and_returns(home, page, lines):
    steps.start(page, "Lexer")
    steps.choose_folder(page)
    steps.upload(page, lines)
    press(page, "Confirm and map")
    field(page, "type").select_option(label="Always ecommerce")
    press(page, "Leave out rows with no CustomerID")
    expect(page.get_by_label("Test of CustomerID")).to_be_visible()
    expect(page.get_by_role("radio", name="As changed orders")).to_be_disabled()
    page.get_by_role("radio", name="As their own records").check()
    expect(page.get_by_role("link", name="Returns", exact=True)).to_be_visible()
    steps.deliver_test(page)
    press(page, "Continue")
    steps.confirm_and_go_live(page)
    purchase, refund = Folders(home, "gift-shop").records()
    assert (purchase["purchase_id"], purchase["link"], purchase["type"]) == ("100", {"customer_id": "7"}, "ecommerce")
    assert (refund["return_id"], refund["products"][0]["price_paid"]) == ("C102", Decimal("-2.55"))


def test_a_large_schema_is_searched_and_the_last_keystrokes_are_saved(home, page, lines):
    steps.start(page, "Boxalino")
    steps.choose_folder(page)
    steps.upload(page, lines)
    press(page, "Confirm and map")
    page.get_by_role("radio", name="Left out").check()
    expect(page.get_by_label("Test of Quantity")).to_be_visible()
    expect(field(page, "currency_cd")).to_have_count(0)
    page.get_by_label("Add a field", exact=True).fill("currency")
    page.get_by_role("button", name="currency_cd").click()
    expect(field(page, "currency_cd")).to_be_focused()
    field(page, "currency_cd").select_option("value")
    page.get_by_label("currency_cd comes from: the constant").fill("GBP")
    steps.deliver_test(page)
    records = Folders(home, "gift-shop").records()
    totals = [(record["total_crncy_amt"], record["currency_cd"]) for record in records]
    assert totals == [(Decimal("9.2"), "GBP"), (Decimal("7.65"), "GBP")]


def test_a_finding_leads_to_its_field_which_is_mended_by_keyboard(shop, page):
    shop.write(orders(2).replace("Mug", "", 1))
    shop.define()
    page.goto(f"/connections/{shop.connection.pk}/try/")
    page.get_by_label("Day").fill("2024-06-13")
    press(page, "Dry run")
    press(page, "Open the mapping of products[].name")
    expect(field(page, "products[].name")).to_be_focused()
    expect(preview(page)).to_contain_text("1 rejected")
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    page.keyboard.press("Tab")
    page.keyboard.type("Def")
    expect(page.get_by_label("The value to use")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.type("Unnamed")
    expect(preview(page)).to_contain_text('"Unnamed"')
    check_page(page)
    steps.deliver_test(page)
    assert [order["products"][0]["name"] for order in shop.records()] == ["Unnamed", "Mug"]
    assert Connection.objects.get().stage == "testing"
