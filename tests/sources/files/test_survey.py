import pytest

from tests.support.files import parquet


def column(name, *values):
    return "".join(f'"{value}",x\n' for value in (name, *values))


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("id", ["17850.0", "13047.0", ""], "integer"),
        ("id", ["12", "007"], "text"),
        ("id", ["536365"] * 500 + ["C536379"], "text"),
        ("id", ["12345678901234567890"], "text"),
        ("id", ["45456"], "integer"),
        ("sku", ["12345"], "text"),
        ("flag", ["0", "1"], "integer"),
        ("flag", ["TRUE", "false"], "boolean"),
        ("price", ["10", "20"], "decimal"),
        ("weight", ["1"] * 500 + ["1.5"], "decimal"),
        ("weight", ["1.234,50", "2,5"], "decimal"),
        ("weight", ["2.5499999999999998"], "decimal"),
        ("latitude", ["51.50735091"], "decimal(18)"),
        ("when", ["2024-06-13"], "date"),
        ("when", ["2024-06-13 00:00:00"], "datetime"),
        ("when", ["13/06/2024 10:00"] * 50 + ["soon"], "datetime"),
        ("OrderDate", ["45456"], "date"),
        ("note", ["", ""], "text"),
    ],
)
def test_types_come_from_whole_columns(inbox, name, values, expected):
    inbox.write(column(name, *values))
    assert inbox.survey().types[name] == expected


def test_it_proposes_the_day_and_the_settings(inbox):
    inbox.write('shipped_at,order_date,price,country\n2024-06-14,13/06/2024,"2,50",NA\nNULL,01/06/2024,-,DE\n')
    survey = inbox.survey()
    assert survey.day_column == "order_date"
    assert survey.columns == {"shipped_at": "date", "order_date": "date", "price": "decimal"}
    assert survey.settings == {"empty": ["NULL", "-"], "decimal_mark": ",", "date_order": "dmy"}
    assert survey.first_rows[1] == ["NULL", "01/06/2024", "-", "DE"]
    assert (survey.questions, survey.row_count, survey.is_whole) == ([], 2, True)


@pytest.mark.parametrize(("value", "setting"), [("03/04/2024", "date_order"), ("1,234", "decimal_mark")])
def test_it_asks_what_the_values_leave_open(inbox, value, setting):
    inbox.write(column("a", value))
    [question] = inbox.survey().questions
    assert (question.column, question.setting) == ("a", setting)
    assert value in question.message
    assert inbox.survey(**{setting: question.choices[0][0]}).questions == []


def test_a_marker_that_may_be_text_is_a_question(inbox):
    inbox.write("price,country\nNA,DE\n1.5,NA\n")
    survey = inbox.survey()
    assert survey.settings == {}
    assert [choice for choice, _ in survey.questions[0].choices] == [["NA"], []]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("sku,name\nA,x;y;z\nB,Cup\n", ["sku", "name"]),
        ("Shop,North\nsku,name,colour\nA,Mug,blue\n", ["sku", "name", "colour"]),
        ("Report\nsku,name\nA,Mug\n", ["sku", "name"]),
        ("sku,2023,2024\nA,1,2\n", ["sku", "2023", "2024"]),
        (",sku,name\n0,A,Mug\n", ["sku", "name"]),
        ("Name;Price, EUR\nMug;1,5\n", ["Name", "Price, EUR"]),
    ],
)
def test_the_header_is_found_with_no_names_to_go_by(inbox, content, names):
    inbox.write(content)
    assert inbox.survey().names == names


def test_a_column_of_bytes_does_not_stop_it(inbox):
    inbox.write(parquet([{"id": 1, "picture": b"\xff"}]), "a.parquet")
    assert inbox.survey().first_rows == [["1", None]]
