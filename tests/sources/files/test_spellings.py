from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from feeds.base.errors import Failure
from tests.support.files import csv_text


def read(inbox, column_type, *values, delimiter=",", **settings):
    inbox.write(csv_text(["id", "value"], *enumerate(values), delimiter=delimiter))
    return inbox.values("value", columns={"value": column_type}, **settings)


@pytest.mark.parametrize(
    "text",
    ["-1,234.50", "-1.234,5", "-1 234,50", "-1\xa0234,5", "-1'234.5", "(1,234.50)", "1234,5-", "−1234.5", "-$1,234.50",
     "-1.234,50 €", "EUR -1234,5", "-1.2345e3", "-1234.4999999999998"],
)  # fmt: skip
def test_numbers(inbox, text):
    assert read(inbox, "decimal", text) == [Decimal("-1234.5")]


@pytest.mark.parametrize("text", ["1,2,3", "12,34.5", "1.5.2", "15%", "about 3", "0x10", "NaN", "1.0000001", "--1"])
def test_other_text_is_no_number(inbox, text):
    assert read(inbox, "decimal", text) == [None]


@pytest.mark.parametrize(
    "text",
    ["13/06/2024 14:05", "6/13/2024 2:05 PM", "6/13/24 2:05:00 pm", "13.06.2024, 14:05:00", "2024/06/13 14:05",
     "13-Jun-24 14:05", "June 13th, 2024 at 2:05pm", "Thu, 13 Jun 2024 13:05:00 GMT", "13/06/2024 15:05 +02:00",
     "45456.586805556", "45456,586805556", "1718283900", "1718283900000"],
)  # fmt: skip
def test_times(inbox, text):
    assert read(inbox, "datetime", text) == [datetime(2024, 6, 13, 13, 5, tzinfo=UTC)]


@pytest.mark.parametrize("text", ["20240603", "3 June 2024", "03.06.2024", "45446", "2024-6-3"])
def test_dates(inbox, text):
    assert read(inbox, "date", text) == [date(2024, 6, 3)]


@pytest.mark.parametrize(
    "text", ["31/04/2024", "13/13/2024", "13/06/2024 25:00", "13/06/2024 13:00 pm", "2024", "epoch"]
)
def test_other_text_is_no_time(inbox, text):
    assert read(inbox, "datetime", text) == [None]


def test_midnight_and_noon(inbox):
    times = read(inbox, "datetime", "1/13/2024 12:30 AM", "1/13/2024 12:30 PM")
    assert [time.hour for time in times] == [0, 12]


@pytest.mark.parametrize(
    ("column_type", "doubtful", "telling", "expected"),
    [
        ("date", "03/04/2024", "13/04/2024", date(2024, 4, 3)),
        ("date", "03/04/2024", "04/13/2024", date(2024, 3, 4)),
        ("decimal", "1,234", "2,5", Decimal("1.234")),
        ("decimal", "1,234", "2.5", 1234),
        ("decimal", "1.234", "2,5", 1234),
        ("integer", "1.000", "1.234.567", 1000),
    ],
)
def test_the_last_value_of_a_column_settles_the_first(inbox, small_chunks, column_type, doubtful, telling, expected):
    assert read(inbox, column_type, *[doubtful] * 30, telling)[0] == expected


@pytest.mark.parametrize(
    ("column_type", "text", "delimiter", "settled", "expected"),
    [
        ("date", "03/04/2024", ",", {"date_order": "mdy"}, date(2024, 3, 4)),
        ("date", "13-06-24", ",", {"date_order": "ymd"}, date(2013, 6, 24)),
        ("decimal", "1,234", ",", {"decimal_mark": "."}, 1234),
        ("decimal", "1.234", ";", {"decimal_mark": ","}, 1234),
        ("integer", "1,000", ",", {"decimal_mark": ","}, 1),
    ],
)
def test_an_ambiguous_column_names_its_setting(inbox, column_type, text, delimiter, settled, expected):
    with pytest.raises(Failure, match=f"'value' of rows.csv is ambiguous: '{text}'.*`{next(iter(settled))}`"):
        read(inbox, column_type, text, delimiter=delimiter)
    assert read(inbox, column_type, text, delimiter=delimiter, **settled) == [expected]


def test_a_column_that_mixes_orders_is_ambiguous(inbox, small_chunks):
    with pytest.raises(Failure, match="mixes the day first with the month first"):
        read(inbox, "date", "13/04/2024", *["03/04/2024"] * 20, "04/13/2024")


def test_a_stray_comma_among_points_is_a_reject(inbox):
    assert read(inbox, "decimal", "1.25", "1.234", "2.5", "2,75") == [*map(Decimal, ["1.25", "1.234", "2.5"]), None]


def test_amounts_show_how_whole_numbers_are_grouped(inbox):
    inbox.write("quantity;price\n1.200;2,50\n")
    [row] = inbox.read(columns={"quantity": "integer", "price": "decimal"})
    assert row["quantity"] == 1200


def test_only_listed_markers_are_empty(inbox):
    inbox.write("name,price\nNULL, NULL \nNA,N/A\n")
    first, second = inbox.read(columns={"price": "decimal"}, empty=["NULL"])
    assert (first["name"], first["price"], first["faults"]) == (None, None, [])
    assert (second["name"], second["faults"][0].value) == ("NA", "N/A")
