"""The live preview: whole records, each error at its field, and bounds on what an expression may cost."""

import os
import threading

import psutil
import pytest

from feeds.actions import bounded
from feeds.actions.actor import COMMAND_LINE
from feeds.actions.erasure.asking import erase_person
from feeds.actions.onboarding import samples, sampling
from tests.support.shop import DAY, SALES, orders


def growing(times):
    """An expression whose text becomes ten times longer, so many times."""
    return "replace(" * times + "'a'" + ", 'a', 'aaaaaaaaaa')" * times


@pytest.fixture
def draft(shop, staff):
    shop.write(orders(3))
    shop.define()
    return staff.edit(shop.feed)


def write_expression(staff, draft, text, path="products[].name"):
    staff.send(draft, path, pick="sql")
    staff.send(draft, path, text=text)


def test_a_sample_holds_whole_records_and_the_source_is_read_once(shop, staff):
    path = shop.write(orders(6000))
    shop.write(orders(0) + f"1,{DAY} 11:00,Z,Last line,1,5\n", "orders/z.csv")
    shop.define()
    draft = staff.edit(shop.feed)
    shown = staff.preview(draft)
    assert "Last line" in shown and "From a sample of 1,001 rows" in shown
    path.unlink()
    write_expression(staff, draft, "upper(name)")
    assert "LAST LINE" in staff.preview(draft)
    staff.press(f"/customers/{shop.customer.pk}/sources/read-again/")
    assert "From all 1 row" in staff.preview(draft)


def test_a_bad_value_counts_only_in_a_column_that_is_used(shop, staff):
    shop.write(orders(2).replace("1.25", "free", 1))
    shop.define()
    draft = staff.edit(shop.feed)
    assert "1 rejected" in staff.preview(draft) and "row 2: free" in staff.preview(draft)
    staff.send(draft, "products[].revenue", pick="column:quantity")
    assert "2 valid" in staff.preview(draft)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nmae", "Did you mean 'name'?"),
        ("name +", "cannot be read"),
        ("name * 2", "does not work"),
        ("getenv('HOME')", "not available"),
    ],
)
def test_an_expression_that_does_not_work_is_shown_at_its_field(staff, draft, text, message):
    write_expression(staff, draft, text)
    shown = staff.preview(draft)
    assert "products[].name " in shown and message in shown


def test_a_huge_value_is_stopped_outside_the_web_process(staff, draft, monkeypatch):
    monkeypatch.setattr(bounded, "MAX_MEMORY", 400_000_000)
    monkeypatch.setattr(sampling, "SECONDS_TO_PREVIEW", 60)
    staff.preview(draft)
    before = psutil.Process().memory_info().rss
    write_expression(staff, draft, f"length({growing(9)} || name)")
    assert "needs over 400 MB of memory" in staff.preview(draft)
    assert psutil.Process().memory_info().rss - before < 100_000_000
    write_expression(staff, draft, "lower(name)")
    assert '"mug"' in staff.preview(draft)


def test_a_slow_expression_is_stopped(staff, draft, monkeypatch):
    monkeypatch.setattr(sampling, "SECONDS_TO_PREVIEW", 1)
    hashing = f"sha256({growing(4)} || x) = name"
    write_expression(staff, draft, f"length(list_filter(split({growing(6)} || name, ''), lambda x: {hashing}))")
    assert "took over 1 second" in staff.preview(draft)


def test_the_child_is_kept_warm_and_a_stuck_one_holds_nobody_up(tmp_path):
    assert len({bounded.call_bounded("It", 60, os.getpid) for _ in range(3)} - {os.getpid()}) == 1
    os.mkfifo(pipe := tmp_path / "pipe")
    stuck = threading.Thread(target=bounded.call_bounded, args=("It", 60, pipe.read_text))
    stuck.start()
    with pipe.open("w"):
        assert bounded.call_bounded("It", 60, abs, -1) == 1
    stuck.join()


def test_users_text_stays_text(shop, staff):
    shop.write(orders(1).replace("Mug", "<img src=x>").replace("price", "price,<b>").replace("1.25", "1.25,1"))
    shop.define(document={"fields": SALES["fields"] | {"<i>": "<b>"}})
    draft = staff.edit(shop.feed)
    pages = staff.open(draft).text + staff.open(f"{draft}preview/").text
    assert "&lt;img src=x&gt;" in pages and not any(tag in pages for tag in ("<img src=x", "<b>", "<i>"))


def test_erased_people_are_left_out_and_samples_expire(shop, staff, time_machine):
    shop.write(orders(2).replace("Mug", "ann@example.com", 1))
    shop.define(document={"fields": SALES["fields"] | {"email": "name"}})
    draft, kept = staff.edit(shop.feed), shop.home / "scratch/samples"
    assert "ann@example.com" in staff.preview(draft)
    erase_person(COMMAND_LINE, shop.customer, ["ann@example.com"])
    assert not list(kept.glob("*/*"))
    assert "ann@example.com" not in staff.preview(draft)
    time_machine.move_to(max(path.stat().st_mtime for path in kept.glob("*/*")) + 2 * 3600)
    samples.forget_old()
    assert not list(kept.glob("*/*"))


def test_a_record_is_shown_in_plain_words_and_as_it_is_sent(staff):
    shown = staff.preview(staff.draft("custom", "code,price,active\n007,0.10,true\n", offer="columns"))
    assert "code 007 price 0.1 active yes" in shown and '"code": "007", "price": 0.1, "active": true' in shown


def test_a_fault_in_a_field_called_items_is_shown(staff):
    draft = staff.draft("custom", "items\n3\n", offer="columns")
    staff.press(f"{draft}field/", at='["items"]', pick="sql")
    staff.press(f"{draft}field/", at='["items"]', pick="sql", text="missing + 1")
    assert "no column 'missing'" in staff.preview(draft)
