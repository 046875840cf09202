"""The mapping language, from rows in a file to the delivered records."""

from decimal import Decimal

import pytest

NUMBERS = {"n": "integer", "price": "decimal"}


def typed(**types):
    return {"properties": {name: {"type": kind} if isinstance(kind, str) else kind for name, kind in types.items()}}


def test_columns_constants_and_expressions(mapped):
    document = "fields: {id: ID, currency: {value: GBP}, total: {sql: n * price}, live: {value: false}}"
    run = mapped(" Id ,n,price\n007,3,0.10\n", document, NUMBERS)
    assert run.sent == [{"id": "007", "currency": "GBP", "total": Decimal("0.3"), "live": False}]


@pytest.mark.parametrize(
    ("take", "expected"), [("first", 5), ("last", 10), ("min", 2), ("max", 10), ("sum", 17), ("count", 3)]
)
def test_take_skips_empty_values(mapped, take, expected):
    rows = "id,n\na,\na,5\na,2\na,10\na,\nb,\n"
    run = mapped(rows, f"{{each: id, fields: {{id: id, n: {{column: n, take: {take}}}}}}}", NUMBERS)
    assert run.sent == [{"id": "a", "n": expected}, {"id": "b", "n": 0} if take == "count" else {"id": "b"}]


def test_without_take_the_values_must_agree(mapped):
    run = mapped("id,city\na,Leeds\na,\na,Leeds\nb,York\nb,Hull\n", "{each: id, fields: {city: city}}")
    assert run.sent == [{"city": "Leeds"}]
    assert [(problem.row, problem.value) for problem in run.problems] == [(6, "York and Hull")]


def test_lists_nest_to_any_depth_in_source_order(mapped):
    document = """
        each: line
        fields:
          line: line
          groups:
            each: [colour, {sql: upper(fit)}]
            fields:
              colour: colour
              sizes: {each: row, column: size}
              kinds: {each: size, column: size}
    """
    rows = "line,colour,fit,size\nB,red,a,S\nA,red,a,M\nB,blue,a,L\nA,blue,a,S\nB,red,A,S\nB,red,b,XL\n"
    assert sorted(mapped(rows, document).sent, key=str) == [
        {
            "line": "A",
            "groups": [
                {"colour": "red", "sizes": ["M"], "kinds": ["M"]},
                {"colour": "blue", "sizes": ["S"], "kinds": ["S"]},
            ],
        },
        {
            "line": "B",
            "groups": [
                {"colour": "red", "sizes": ["S", "S"], "kinds": ["S"]},
                {"colour": "blue", "sizes": ["L"], "kinds": ["L"]},
                {"colour": "red", "sizes": ["XL"], "kinds": ["XL"]},
            ],
        },
    ]


def test_what_is_empty_is_left_out_constants_and_all(mapped):
    document = """
        fields:
          note: note
          id: id
          link: {fields: {kind: {value: email}, address: email}}
          fixed: {fields: {kind: {value: shop}}}
          titles:
            items:
              - fields: {language: {value: de}, text: de}
              - fields: {language: {value: en}, text: en}
    """
    run = mapped("id,note,email,de,en\n1,,,,Mug\n2,hi,a@b.example,,\n", document)
    assert run.sent == [
        {"id": "1", "fixed": {"kind": "shop"}, "titles": [{"language": "en", "text": "Mug"}]},
        {"note": "hi", "id": "2", "link": {"kind": "email", "address": "a@b.example"}, "fixed": {"kind": "shop"}},
    ]


def test_a_required_list_is_sent_empty(mapped):
    run = mapped("id,tag\n1,\n", "{each: id, fields: {tags: {each: row, column: tag}}}", schema={"required": ["tags"]})
    assert run.sent == [{"tags": []}]


def test_where_picks_rows_for_one_node_and_guards_its_expression(mapped):
    document = """
        each: id
        fields:
          shipping: {column: price, where: "kind = 'post'", take: sum}
          is_gift: {value: true, where: "kind = 'wrap'"}
          each_costs: {each: row, where: n <> 0, sql: price / n}
    """
    run = mapped("id,kind,n,price\n1,item,3,10\n1,post,0,4.5\n2,wrap,0,1\n", document, NUMBERS)
    assert run.sent == [{"shipping": Decimal("4.5"), "each_costs": [Decimal("3.333333")]}, {"is_gift": True}]


def test_a_row_with_an_empty_key_is_a_reject(mapped):
    run = mapped("id,sku\n1,a\n,b\n2,\n", "{each: id, fields: {id: id, skus: {each: sku, column: sku}}}")
    assert run.sent == [{"id": "1", "skus": ["a"]}]
    assert sorted((problem.row, problem.column) for problem in run.problems) == [(3, "id"), (4, "sku")]


def test_the_schema_decides_each_type(mapped):
    schema = {
        "$defs": {"id": {"type": "string"}},
        **typed(
            a={"$ref": "#/$defs/id"},
            b="number",
            c="boolean",
            d={"anyOf": [{"type": "integer"}, {"type": "null"}]},
            e={"type": "string", "format": "date-time"},
            f={"type": "string", "format": "date"},
            g="string",
            h={"type": "array", "items": {"type": "integer"}},
        ),
    }
    document = """
        fields: {a: n, b: text, c: flag, d: {value: "4"}, e: date, f: at, g: price, h: {sql: "split(ids, '|')"}}
    """
    rows = "n,text,flag,date,at,price,ids\n17850.0,1.50,Yes,2024-06-13,2024-06-13 23:30Z,2.50,1||22\n"
    run = mapped(rows, document, NUMBERS | {"date": "date", "at": "datetime"}, schema)
    assert run.sent == [
        {
            "a": "17850",
            "b": Decimal("1.5"),
            "c": True,
            "d": 4,
            "e": "2024-06-13T11:00:00Z",
            "f": "2024-06-14",
            "g": "2.5",
            "h": [1, 22],
        }
    ]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("round(price / n, 2)", "1.01"),
        ("n / 3", "0.666667"),
        ("round(n / 3, 8)", "0.66666667"),
        ("0.1::double * 3", "0.3"),
        ("floor(0.3 / 0.1)", "3"),
        ("price * price * price", "8.120601"),
        ("round(n / 30000000, 9)", "0.000000067"),
    ],
)
def test_arithmetic_is_decimal(mapped, shop, sql, expected):
    mapped("n,price\n2,2.01\n", f"fields: {{x: {{sql: '{sql}'}}}}", NUMBERS)
    assert list(shop.files().values()) == [f'{{"x":{expected}}}\n'.encode()]


def test_an_expression_that_fails_rejects_only_its_record(mapped):
    run = mapped("n,price\n2,1\n0,7\n,1\n", "fields: {x: {sql: price / n}}", NUMBERS)
    assert run.sent == [{"x": Decimal("0.5")}, {}]
    assert [(problem.field, problem.row, problem.value) for problem in run.problems] == [("x", 3, "7, 0")]


def test_a_row_that_the_filter_cannot_judge_is_rejected_not_dropped(mapped):
    rows = "n,price\nmany,1\n0,free\n1,1\n"
    run = mapped(rows, "{where: n > 0, fields: {price: price}}", NUMBERS)
    assert (run.tally.delivered, run.tally.filtered, run.tally.rejected) == (1, 1, 1)
    assert [problem.value for problem in run.problems] == ["many"]


def test_an_expression_on_the_wrong_types_names_them(mapped):
    run = mapped("n,price\n1,2\n", "fields: {x: {sql: n * price}}")
    assert (run.status, run.side) == ("failed", "mapping")
    assert "n is text, price is text" in run.fix


def test_a_finding_points_at_the_line_of_the_order_that_broke_the_schema(mapped):
    schema = typed(lines={"items": {"required": ["sku"], **typed(n={"minimum": 1})}})
    rows = "id,sku,n\n1,a,1\n1,,\n1,b,0\n1,,2\n"
    run = mapped(rows, "{each: id, fields: {lines: {each: row, fields: {sku: sku, n: n}}}}", NUMBERS, schema)
    assert [(problem.field, problem.row, problem.cause) for problem in run.problems] == [
        ("lines[].n", 4, "must be at least 1"),
        ("lines[].sku", 5, "is required, but is missing or empty"),
    ]


def test_text_mapped_to_an_object_cannot_add_fields_of_its_own(mapped):
    rows = 'extra\n"{""a"": 1.10}"\n"{},""admin"":true"\n'
    run = mapped(rows, "fields: {extra: extra}", schema=typed(extra="object"))
    assert run.sent == [{"extra": {"a": Decimal("1.10")}}]
    assert [problem.cause for problem in run.problems] == ["is not JSON"]
