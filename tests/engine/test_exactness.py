"""Values at the edges arrive as they were, or the run says why they cannot."""

from decimal import Decimal

import pytest

TIME = {"type": "string", "format": "date-time"}


def typed(**fields):
    return {"type": "object", "properties": fields}


def values(run):
    return [record.get("x") for record in run.sent]


def test_a_large_sum_does_not_wrap_round(mapped):
    run = mapped("k,a\n" + f"1,{'9' * 20}\n" * 4, "{each: k, fields: {x: {column: a, take: sum}}}")
    assert values(run) == [4 * int("9" * 20)]


@pytest.mark.parametrize("where", ["a <> 0", "trim(a) in (1, 2)", "nullif(a, 0) is null", "a = b"])
def test_text_is_not_rounded_to_compare_it_with_a_number(mapped, where):
    run = mapped("a,b\n0.4,0\n", f"{{where: '{where}', fields: {{x: a}}}}", {"b": "integer"})
    assert run.status == "failed"
    assert "which is text, with a number" in run.message


def test_like_is_compared_with_like(mapped):
    document = """{where: "a in ('0.4', null) and b = '0' and b in (0, 1.5) and a <> b::text", fields: {x: a}}"""
    assert values(mapped("a,b\n0.4,0\n", document, {"b": "integer"})) == ["0.4"]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("a * b * (1 - b / 100) * (1 + 20 / 100) * (b / 3)", Decimal("349.5492")),
        ("a::double - 100", Decimal("0.1")),
        ("a::float", Decimal("100.1")),
        ("[a / b, a::double * 3]", [Decimal("33.366667"), Decimal("300.3")]),
        ("[b]::text[1]", ["3"]),
        ("[to_days(b)]", ["3 days"]),
    ],
)
def test_arithmetic_is_exact(mapped, sql, expected):
    run = mapped("a,b\n100.1,3\n", f"fields: {{x: {{sql: '{sql}'}}}}", {"a": "decimal", "b": "integer"})
    assert values(run) == [expected]


def test_a_quotient_too_large_for_its_cents_is_a_reject(mapped):
    run = mapped("a\n12345678901234.56\n1234567890123.45\n", "fields: {x: {sql: a / 1}}", {"a": "decimal"})
    assert (values(run), run.tally.rejected) == ([Decimal("1234567890123.45")], 1)


def test_an_undeclared_number_loses_only_its_noise(mapped):
    numbers = ["0.30000000000000004", "2.5499999999999998", "51.50000001", "10000000000.000001"]
    run = mapped("\n".join(["a", *numbers, ""]), "fields: {x: a}", schema=typed(x={"type": "number"}))
    assert values(run) == list(map(Decimal, ["0.3", "2.55", *numbers[2:]]))


def test_clocks_still_change_after_2037(mapped):
    schema = typed(x=TIME, y={"type": "string", "format": "date"})
    run = mapped("t\n2040-07-01 00:30\n2099-01-01 00:30\n", "fields: {x: t, y: t}", {"t": "datetime"}, schema)
    assert run.sent == [
        {"x": "2040-06-30T23:30:00Z", "y": "2040-07-01"},
        {"x": "2099-01-01T00:30:00Z", "y": "2099-01-01"},
    ]


def test_a_time_beyond_the_calendar_is_a_reject_and_not_another_days(mapped):
    run = mapped("t\n1718272800000\n1718272800\n", "{day: {sql: to_timestamp(t)}, fields: {x: t}}", {"t": "integer"})
    assert (values(run), run.tally.rejected, run.tally.outside) == ([1718272800], 1, 0)


def test_helpers_see_a_time_by_the_customers_clock(mapped):
    document = "{day: {column: t, then: {split: ' ', part: 1}}, fields: {x: {column: t, then: trim}}}"
    assert values(mapped("t\n2024-06-13 00:30\n", document, {"t": "datetime"})) == ["2024-06-13 00:30:00+01:00"]


def test_a_key_of_spaces_is_empty(mapped):
    run = mapped("k,a\n ,1\n ,2\n7,3\n", "{each: k, fields: {x: {column: a, take: sum}}}")
    assert (values(run), run.tally.rejected) == ([3], 2)


@pytest.mark.parametrize(
    "node",
    [
        *(f"value: {value}" for value in ("9" * 20, "1.0e+300", "''")),
        "sql: 'a::variant'",
        "sql: '[[a]]', then: trim",
    ],
)
def test_what_cannot_be_sent_is_named(mapped, node):
    run = mapped("a\n1\n", f"fields: {{x: {{{node}}}}}", schema=typed(x={"type": "number"}))
    assert (run.status, run.side) == ("failed", "mapping")


@pytest.mark.parametrize("kind", ["integer", "decimal"])
@pytest.mark.parametrize("odd", ["0x10", "1\n2", "1_000"])
def test_one_odd_number_among_many_plain_ones_is_rejected(mapped, kind, odd):
    rows = "".join(f'"{value}"\n' for value in ["a", *range(500), odd, *range(500, 1000)])
    run = mapped(rows, "fields: {x: a}", {"a": kind})
    assert values(run) == list(range(1000))
    assert [problem.value for problem in run.problems] == [odd]


DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 7))
RECORD = typed(x={"$ref": "#/definitions/x"})


@pytest.mark.parametrize(
    "schema",
    [
        {"$schema": DRAFT_4, **RECORD, "definitions": {"x": {"minimum": 0, "exclusiveMinimum": True}}},
        {"$schema": DRAFT_7, "$ref": "#/definitions/it", "definitions": {"it": RECORD, "x": {"minimum": 1}}},
        {"$schema": DRAFT_7, "dependencies": {"x": typed(x={"minimum": 1})}},
        {"$id": "https://partner.example/line.json", **RECORD, "definitions": {"x": {"minimum": 1}}},
        {"$id": "line.json", **typed(x={"$ref": "#x"}), "$defs": {"x": {"$anchor": "x", "minimum": 1}}},
    ],
)
def test_one_invalid_record_among_many_is_found_in_any_draft(mapped, schema):
    rows = "".join(f"{value}\n" for value in ["a", *range(1, 1050), 0, *range(1050, 1100)])
    run = mapped(rows, "fields: {x: a}", {"a": "integer"}, schema)
    assert values(run) == list(range(1, 1100))
    assert [(problem.row, problem.value) for problem in run.problems] == [(1051, "0")]
