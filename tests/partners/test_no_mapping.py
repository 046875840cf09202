
import pytest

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
