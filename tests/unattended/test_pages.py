from feeds.actions.actor import COMMAND_LINE
from feeds.actions.alerts.choices import add_channel
from feeds.models import Channel
from tests.support.days import delivery_of, go_live, supply
from tests.support.pages import check_page
from tests.support.shop import DAY


def change_a_day(shop, clock):
    go_live(shop, clock)
    supply(shop, DAY, 100)
    clock.tick("2024-06-14 04:00")
    supply(shop, DAY, 5, first=101)
    clock.settle("2024-06-14 16:00")


def test_an_operator_corrects_a_changed_day_with_one_click(shop, clock, browser):
    change_a_day(shop, clock)
    page = browser("operator", shop.customer)
    page.goto("/")
    assert page.get_by_text("5 more orders than were delivered.").is_visible()
    check_page(page)
    page.get_by_role("button", name="Correct it").click()
    page.get_by_text("is being exported again").wait_for()
    clock.tick()
    assert delivery_of(shop, DAY).delivered_run.records == 105


def test_a_change_shows_on_every_page_and_can_be_left_until_the_next(shop, clock, sign_in):
    change_a_day(shop, clock)
    staff, viewer, delivery = sign_in("staff"), sign_in("viewer", shop.customer), delivery_of(shop, DAY)
    for url in ("/", f"/feeds/{shop.feed.pk}/", f"/runs/{delivery.latest_run_id}/", f"/deliveries/{delivery.pk}/"):
        assert "Correct it" in staff.get(url).text, url
    seen = viewer.get("/", follow=True).text
    assert "13 Jun: Changed since delivery" in seen and "Correct it" not in seen

    staff.post(f"/deliveries/{delivery.pk}/leave/")
    clock.settle(delivery.look_at)
    assert "Correct it" not in staff.get("/").text
    supply(shop, DAY, 1, first=106)
    clock.settle(delivery_of(shop, DAY).look_at)
    assert "6 more orders" in staff.get("/").text
    staff.post(f"/feeds/{shop.feed.pk}/correct/")
    clock.tick()
    assert delivery_of(shop, DAY).delivered_run.records == 106


def test_an_operator_adds_a_webhook_tests_it_and_gets_only_their_own_alerts(shop, clock, browser, hook, mailbox):
    go_live(shop, clock)
    go_live(type(shop)(shop.home, "other"), clock)
    add_channel(COMMAND_LINE, None, "Staff's own", "webhook", hook.url, [])
    page = browser("operator", shop.customer)
    page.goto("/alerts/channels/new/")
    page.get_by_label("Name").fill("Our pager")
    page.get_by_label("Signed webhook").check()
    page.get_by_label("Address").fill(hook.url)
    check_page(page)
    page.get_by_role("button", name="Add the channel").click()
    assert page.locator("#secret").inner_text().startswith("whsec_")
    page.get_by_role("button", name="Send a test").click()
    page.get_by_text("A test was sent to Our pager.").wait_for()
    page.get_by_role("button", name="Send a test").first.click()
    page.get_by_text("A test was sent to operator@shop.example.").wait_for()

    clock.tick("2024-06-14 04:00")
    clock.wait(2)
    assert [message["subject"] for message in hook.taken] == ["A test of alerts", "Held: shop/eram/sales 2024-06-13"]
    assert mailbox.subjects("operator@shop.example") == ["A test of alerts"]
    page.reload()
    assert page.locator(".concern").count() == 1 and "Staff's own" not in page.content()
    check_page(page)


def test_editing_a_channel_keeps_its_address_and_a_failed_test_says_why(shop, hook, sign_in):
    staff = sign_in("staff")
    staff.post("/alerts/channels/new/", {"name": "Pager", "kind": "webhook", "url": hook.url})
    url = f"/alerts/channels/{Channel.objects.get().pk}/"
    assert hook.url not in staff.get(url).text
    staff.post(url, {"name": "Night pager", "alert_kinds": ["late"]})
    assert Channel.objects.values_list("name", "alert_kinds").get() == ("Night pager", ["late"])
    hook.status = 404
    assert "The webhook answered 404" in staff.post(f"{url}test/", follow=True).text
    assert "No mail server is set up" in staff.post("/alerts/test/", follow=True).text


def test_on_time_rates_and_the_banner_for_silent_workers(shop, clock, sign_in):
    change_a_day(shop, clock)
    clock.tick("2024-06-15 12:00", work=False)
    staff = sign_in("staff")
    for by, name in (("partner", "eRAM"), ("customer", "shop"), ("feed", "eram / sales")):
        [(shown, _, rate)] = staff.get(f"/on-time/?by={by}").context["rows"]
        assert name in shown and str(rate) == "50%"
    assert "The export workers" in staff.get("/on-time/").text
    assert "Deliveries are stopped" in sign_in("viewer", shop.customer).get("/alerts/").text
