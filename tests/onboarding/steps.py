"""What a person does on each step, in a browser."""

from playwright.sync_api import expect

expect.set_options(timeout=60_000)


def press(page, name):
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()


def start(page, partner, customer="Gift Shop"):
    page.goto("/onboard/")
    page.get_by_label("Customer's name").fill(customer)
    page.get_by_label("Time zone").fill("Europe/London")
    page.get_by_role("radio", name=partner).check()
    press(page, "Continue")


def choose_folder(page):
    press(page, "Folder on this server")
    page.get_by_label("Path").fill("out")
    press(page, "Save and test")
    press(page, "Continue")


def upload(page, path):
    page.get_by_label("Choose a file").set_input_files(path)
    expect(page.get_by_role("heading", name="First rows")).to_be_visible()


def field(page, path):
    return page.get_by_label(f"Where {path} comes from", exact=True)


def preview(page):
    return page.get_by_role("complementary", name="Preview")


def deliver_test(page):
    press(page, "Save and dry run")
    expect(page.get_by_text("Dry run passed", exact=True)).to_be_visible()
    page.get_by_role("button", name="Test run").click()
    expect(page.get_by_text("Test run delivered", exact=True)).to_be_visible()


def confirm_and_go_live(page):
    expect(page.get_by_role("button", name="Go live")).to_be_disabled()
    page.get_by_label("Who at the partner confirmed?").fill("The partner's support desk")
    press(page, "Record")
    page.get_by_role("button", name="Go live").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Live")
