import json

import pytest

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.erasure.asking import erase_person
from feeds.base.errors import Refused

FEED = "partner/feed"
PEOPLE = {"type": "customer_record", "source": "orders"}
PLAIN = {"columns": {}}


def test_a_tables_columns_go_to_the_fields_of_their_names(shop, connect):
    shop.write(
        'Link.Email,FIRST_NAME,zip,employee_flag,custom_fields,password\na@b.co,Ann,01234,no,"{""tier"": 2}",x\n'
    )
    connect("lexer", PEOPLE, feed={"window": "all"}, source=PLAIN)

    assert shop.export(feed=FEED).status == "delivered"

    person = {"link": {"email": "a@b.co"}, "first_name": "Ann", "zip": "01234", "employee_flag": False}
    assert shop.records() == [person | {"custom_fields": {"tier": 2}}]


def test_a_table_of_another_shape_is_not_sent(shop, connect):
    shop.write("a,b\n1,2\n")
    connect("lexer", PEOPLE, feed={"window": "all"}, source=PLAIN)
    assert "No column has the name" in shop.export(feed=FEED).message and not shop.files()


def test_grouping_needs_a_mapping(connect):
    with pytest.raises(Refused, match="needs `fields`"):
        connect("lexer", PEOPLE | {"each": "order"}, feed={"window": "all"})


WRITTEN = [
    '{"link": {"email": "a@b.co"}, "action_at": "2024-06-13T10:00:00+02:00", "type": "physical", "purchase_id": "007",'
    ' "products": [{"quantity": 1, "price_paid": 12345678901234567.10}], "custom_fields": {"a": null}, "Extra": 1.50}',
    '{"link":{"customer_id":"7"},"action_at":"2024-06-13T11:00:00Z","type":"physical","purchase_id":"é","products":[]}',
]
PURCHASES = {"type": "purchase", "source": "orders", "day": "action_at"}


def test_json_records_go_byte_for_byte_and_only_on_their_day(shop, connect):
    shop.write("\ufeff" + "\r\n".join(WRITTEN) + "\r\n\r\n", "orders/a.jsonl")
    shop.write(WRITTEN[1].replace("06-13", "06-14").replace("é", "8"), "orders/b.jsonl")
    connect("lexer", PURCHASES, source=PLAIN)

    run = shop.export(feed=FEED)

    assert list(shop.files().values()) == ["".join(f"{line}\n" for line in WRITTEN).encode()], run.message


def test_an_indented_array_becomes_lines(shop, connect):
    records = [json.loads(WRITTEN[1]), json.loads(WRITTEN[1]) | {"purchase_id": "a\nb"}]
    shop.write(json.dumps(records, indent=2), "orders/a.json")
    connect("lexer", PURCHASES, source=PLAIN)
    shop.export(feed=FEED)
    assert shop.records() == records


@pytest.mark.parametrize(
    ("line", "why"),
    [
        (WRITTEN[1].replace('"é"', "8"), "row 2: purchase_id must be text: 8"),
        ("[1]", "row 2: the record is not a JSON"),
    ],
)
def test_they_are_validated_like_any_others(shop, connect, line, why):
    shop.write(f"{WRITTEN[0]}\n{line}\n", "orders/a.jsonl")
    connect("lexer", PURCHASES, source=PLAIN)
    assert why in shop.export(feed=FEED).message and not shop.files()


@pytest.mark.parametrize(("person", "left"), [("a@b.co", "é"), ("7", "007")])
def test_an_erased_person_is_left_out(shop, connect, person, left):
    shop.write("\n".join(WRITTEN), "orders/a.jsonl")
    connect("lexer", PURCHASES, source=PLAIN)
    erase_person(COMMAND_LINE, shop.customer, [person])
    shop.export(feed=FEED)
    assert [record["purchase_id"] for record in shop.records()] == [left]


def test_a_source_that_splits_its_records_is_not_sent_once_for_each_piece(shop, connect):
    shop.write(f"{WRITTEN[0]}\n", "orders/a.jsonl")
    connect("lexer", PURCHASES, source=PLAIN | {"unnest": "products"})
    assert "Remove the source's `unnest`" in shop.export(feed=FEED).fix
