"""Where several rows give one figure, it is added up or counted once. The wizard never guesses which."""

import pytest

from feeds.models import Feed
from tests.onboarding.staff import as_file, words

SCHEMA = {
    "type": "object",
    "properties": {"order_id": {"type": "integer"}, "amount": {"type": "number"}, "revenue": {"type": "number"}},
}
QUESTION = "is added up, or repeated on each row"


def start(staff, column, rows, field="amount"):
    schema = SCHEMA | {"properties": {name: SCHEMA["properties"][name] for name in ("order_id", field)}}
    sheet = f"Order Number,{column},tip\n" + "".join(f"{order},{value},1\n" for order, value in rows)
    draft = staff.draft("custom", sheet, offer="schema", record_type="paid", schema=as_file("s.json", schema))
    staff.send(draft, "column", answer="left_out")
    return draft


def sent(shop, staff, draft, field="amount"):
    assert QUESTION not in words(staff.press(f"{draft}save/", next=draft))
    shop.export(None, feed="custom/paid")
    return [record[field] for record in shop.records()]


@pytest.mark.parametrize("name", ["amount", "revenue"])
@pytest.mark.parametrize(("answer", "amounts"), [("sum", [20, 5]), ("repeated", [10, 5])])
def test_equal_rows_cannot_tell_so_a_person_must(shop, staff, name, answer, amounts):
    draft = start(staff, name, [(1, 10), (1, 10), (2, 5)], name)
    assert QUESTION in words(staff.press(f"{draft}save/", next=draft)) and not Feed.objects.exists()
    assert "may be wrong until you say" in staff.preview(draft)

    staff.send(draft, name, take=answer)

    assert sent(shop, staff, draft, name) == amounts
    assert "Needs an answer" not in staff.open(staff.edit(Feed.objects.get())).text


def test_an_amount_that_differs_between_rows_is_added_up_unasked(shop, staff):
    draft = start(staff, "amount", [(1, 10), (1, 10), (2, 5), (2, 6), (3, 1), (3, 2)])
    assert sent(shop, staff, draft) == [20, 11, 3]


def test_a_lines_own_total_is_added_up_unasked(shop, staff):
    assert sent(shop, staff, start(staff, "Line Total", [(1, 10), (1, 10)])) == [20]


@pytest.mark.parametrize(
    ("column", "rows"),
    [
        ("amount", [(1, 10), (2, 5)]),  # tomorrow's orders may have several
        ("amount", [(1, 10), (1, 10), (1, -10)]),
        ("amount", [(1, 10), (1, 10), (2, 5), (2, 5), (3, 7), (3, 8)]),
        ("Order Total", [(1, 10), (1, 12)]),
    ],
)
def test_rows_that_prove_nothing_leave_the_question_open(staff, column, rows):
    draft = start(staff, column, rows)
    assert QUESTION in words(staff.press(f"{draft}save/", next=draft))


@pytest.mark.parametrize("answer", ["sum", "repeated"])
def test_an_answer_does_not_pass_to_another_column(staff, answer):
    draft = start(staff, "amount", [(1, 10), (1, 10)])
    staff.send(draft, "amount", take=answer)
    assert "Needs an answer" in staff.send(draft, "amount", pick="column:tip").text
    assert QUESTION in words(staff.press(f"{draft}save/", next=draft))


def test_grouping_a_saved_feeds_rows_by_hand_raises_the_question(staff):
    draft = staff.draft("custom", "shop,takings\nA,10\nA,10\n", offer="columns")
    staff.press(f"{draft}save/")
    draft = staff.edit(Feed.objects.get())
    staff.send(draft, "key_pick", key_pick="column:shop")
    assert f"takings {QUESTION}" in words(staff.press(f"{draft}save/", next=draft))
