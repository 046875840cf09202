from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from feeds.base.errors import Failure
from tests.support.files import xls, xlsx

both = pytest.mark.parametrize(("book", "name"), [(xlsx, "a.xlsx"), (xls, "a.xls")])


@both
@pytest.mark.parametrize(
    ("cell", "column_type", "expected"),
    [
        (536365, "text", "536365"),
        ((123, "00000"), "text", "00123"),
        (4006381333931, "text", "4006381333931"),
        (0.1 + 0.2, "decimal", Decimal("0.3")),
        (100.1 - 100, "decimal", Decimal("0.1")),
        (1.234, "decimal", Decimal("1.234")),
        ("1.234", "decimal", 1234),
        (True, "boolean", True),
        (date(2024, 6, 13), "datetime", datetime(2024, 6, 13, 11, tzinfo=UTC)),
        (datetime(2024, 6, 13), "datetime", datetime(2024, 6, 12, 23, tzinfo=UTC)),
        ((45456.38541665, "d/m/yy h:mm"), "datetime", datetime(2024, 6, 13, 8, 15, tzinfo=UTC)),
        (45456.375, "datetime", datetime(2024, 6, 13, 8, tzinfo=UTC)),
        ("13.06.2024", "date", date(2024, 6, 13)),
    ],
)
def test_cells(inbox, book, name, cell, column_type, expected):
    inbox.write(book(["value"], [cell]), name)
    assert inbox.values("value", columns={"value": column_type}, decimal_mark=",") == [expected]


@both
def test_rows_keep_their_numbers_below_a_title(inbox, book, name):
    inbox.write(book(["Sales"], [], ["", "ID", "Price"], ["", 1, 2.5], [], ["", 2, "#DIV/0!"]), name)
    rows = inbox.read("id", "price", columns={"price": "decimal"})
    assert [(row["row"], row["id"], row["price"]) for row in rows] == [(4, "1", Decimal("2.5")), (6, "2", None)]
    assert rows[1]["faults"][0].value == "#DIV/0!"


def test_the_sheet_with_the_columns_is_read(inbox):
    inbox.write(xlsx(Notes=[["Read me"]], Blank=[], Orders=[["id", "sku"], [1, "A"]]), "a.xlsx")
    assert inbox.values("sku") == ["A"]
    survey = inbox.survey()
    assert (survey.names, survey.settings) == (["id", "sku"], {"sheet": "Orders"})
    assert [choice for choice, _ in survey.questions[0].choices] == ["Notes", "Orders"]


def test_two_such_sheets_need_a_choice(inbox):
    inbox.write(xlsx(May=[["id"], [1]], June=[["id"], [2]]), "a.xlsx")
    with pytest.raises(Failure, match=r"'May' and 'June' both.*`sheet`"):
        inbox.read("id")
    assert inbox.values("id", sheet="june") == ["2"]
    with pytest.raises(Failure, match=r"no sheet 'Juni'\. Did you mean 'June'"):
        inbox.read("id", sheet="Juni")


def test_errors_and_formulas_without_results_are_rejects(inbox):
    inbox.write(xlsx(["id", "name"], [1, "#N/A"], [2, ("=A3", "General")], [3, (None, "0.00")]), "a.xlsx")
    assert [[fault.value for fault in row["faults"]] for row in inbox.read()] == [["#N/A"], ["=A3"], []]
    assert inbox.read(empty=["#N/A"])[0]["faults"] == []
    assert not any(row["faults"] for row in inbox.read("id"))
