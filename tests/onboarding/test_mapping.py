"""The mapping editor, driven through its forms."""

import json
import sqlite3
from contextlib import closing
from datetime import date

import pytest

from feeds.actions.running.work import work, work_on
from feeds.definition.drafting.conditions import TESTS, Condition, read_filter, write_filter
from feeds.models import Draft, Feed
from tests.onboarding.staff import Forms, as_file, words
from tests.support.shop import DAY, HEADER, SALES, orders

WITH_REFUND = HEADER + "1,2024-06-13 10:00:00,A,Mug,2,1.25\n1,2024-06-15 09:00:00,A,Mug,-1,1.25\n"
CATALOGUE = {
    "type": "object",
    "required": ["code"],
    "properties": {
        "code": {"type": "string", "description": "The article's code."},
        "tags": {"type": "array", "items": {"type": "string"}},
        "titles": {
            "type": "array",
            "items": {"type": "object", "properties": {"language": {"enum": ["en", "de"]}, "text": {"type": "string"}}},
        },
    },
}


def save(staff, draft, **data):
    return words(staff.press(f"{draft}save/", **data))


def mapped(draft):
    return Draft.objects.get(pk=draft.split("/")[2]).sketch.declared()["documents"][0]


@pytest.mark.parametrize(
    ("header", "revenue"),
    [
        ("InvoiceNo,InvoiceDate,StockCode,Description,Quantity,UnitPrice", {"sql": '"Quantity" * "UnitPrice"'}),
        ("Order Number,Order Date,Product SKU,Item Name,Qty,Line Total", {"column": "Line Total"}),
        ("transaction_id,created_at,item_id,title,units,price", {"sql": '"units" * "price"'}),
    ],
)
def test_columns_are_suggested_by_name_and_type(staff, header, revenue):
    order, time, *line = header.split(",")[:5]
    document = mapped(staff.draft("eram", f"{header}\n1,2024-06-13 10:00:00,A,Mug,2,1.25\n"))
    first = {"column": time, "take": "min"}
    lines = {name: {"column": column} for name, column in zip(("sku", "name", "quantity"), line, strict=True)}
    assert (document["type"], document["each"], document["day"]) == ("sales", [{"column": order}], first)
    products = {"each": "row", "fields": lines | {"revenue": revenue}}
    assert document["fields"] == {"order_id": {"column": order}, "created_at": first, "products": products}


def test_a_column_of_the_wrong_type_is_not_suggested_and_the_gap_stops_saving(staff):
    draft = staff.draft("eram", orders(1).replace(",2,", ",two,"), offer="type:sales")
    assert "the partner requires: products[].quantity, products[].revenue" in save(staff, draft)
    assert not Feed.objects.exists()


@pytest.mark.parametrize(
    ("answer", "quantities"),
    [("own", {13: [[2]], 15: [[-1]]}), ("changed", {13: [[2, -1]]}), ("left_out", {13: [[2]]})],
)
def test_refunds_appear_as_was_chosen(shop, staff, answer, quantities):
    draft = staff.draft("eram", WITH_REFUND)
    assert "say how refunds appear" in save(staff, draft)
    for tried in ("own", "changed", "left_out", answer):
        staff.send(draft, "column", answer=tried)
    save(staff, draft)
    found = {}
    for day in (13, 15):
        before = len(shop.records())
        shop.export(date(2024, 6, day))
        if records := shop.records()[before:]:
            found[day] = [[line["quantity"] for line in order["products"]] for order in records]
    assert found == quantities
    assert (shop.feed.schedule.on_change == "correct") == (answer == "changed")
    assert f'value="{answer}" checked' in staff.open(staff.edit(shop.feed)).text


@pytest.mark.parametrize(
    ("test", "column", "value", "kept"),
    [
        ("is", "name", "O'Neil mug", "1"),
        ("is_not", "name", "Plate", "13"),
        ("over", "price", "1.25", "23"),
        ("one_of", "quantity", "1, 3", "13"),
        ("none_of", "name", "Plate, Cup", "13"),
        ("lacks", "name", "mug", "23"),
        ("starts", "order", "2", "2"),
        ("empty", "name", "", "3"),
        ("under", "at", "2024-06-13 11:00", "1"),
        ("is", "name", "x' or '1' = '1", ""),
    ],
)
def test_filters_need_no_sql(shop, staff, test, column, value, kept):
    shop.write(HEADER + f"1,{DAY} 10:00,A,O'Neil mug,1,1.25\n2,{DAY} 11:00,B,Plate,2,3\n3,{DAY} 12:00,C,,3,9\n")
    shop.define(document={"fields": {"order_id": "order"}, "schema": {"type": "object"}})
    draft = staff.edit(shop.feed)
    staff.send(draft, "if_pick", if_pick=f"column:{column}", if_test=test, if_text=value)
    save(staff, draft)
    shop.export()
    assert "".join(record["order_id"] for record in shop.records()) == kept


def test_refunds_of_their_own_still_let_a_database_read_one_day(shop, staff):
    with closing(sqlite3.connect(shop.write("", "shop.db"))) as database, database:
        database.execute('create table lines ("order" text, at text, sku, name, quantity, price)')
        rows = [line.split(",") for line in (WITH_REFUND + orders(5, "2020-01-01", 2)[len(HEADER) :]).splitlines()[1:]]
        database.executemany("insert into lines values (?, ?, ?, ?, ?, ?)", rows)
    shop.define(source={"kind": "sqlite", "path": "shop.db", "table": "lines"})
    draft = staff.edit(shop.feed)
    staff.send(draft, "column", answer="own")
    save(staff, draft)
    assert shop.export(date(2024, 6, 15)).results.get().tally.read == 2
    assert [line["quantity"] for order in shop.records() for line in order["products"]] == [-1]


def test_a_saved_filter_reads_back_as_its_conditions():
    columns = {'a "b"': "text", "n": "decimal"}
    conditions = [Condition(column=name, test=test, value="5") for test in TESTS for name in columns]
    written = write_filter([*conditions, Condition(sql="n = 1 or n = 2")], columns)
    assert [(one.column, one.test) for one in read_filter(written, columns)[:-1]] == [
        (one.column, one.test) for one in conditions
    ]
    assert write_filter(read_filter(written, columns), columns) == written
    assert read_filter("n > 0 and n < 5 or n = 9", columns) == [Condition(sql="n > 0 and n < 5 or n = 9")]


def test_sending_every_form_untouched_and_saving_makes_no_new_version(shop, staff):
    extra = {
        "rank": {"value": 1.5},
        "note": {"sql": "'a'\n|| name", "take": "first", "where": "quantity > 0 or price > 1"},
        "label": {"column": "NAME", "then": ["trim", {"join": ["sku", "order"]}, {"lookup": {"a = b": None}}]},
        "pair": {"items": [{"value": True}, {"fields": {"sku": "sku"}}]},
        "skus": {"each": ["sku", {"sql": "price > 1"}], "column": "sku"},
    }
    shop.write(orders(1))
    shop.define(document={"fields": SALES["fields"] | extra, "where": "quantity > 0 and name is not null"})
    draft = staff.edit(shop.feed)
    for attrs, data in Forms(staff.open(draft).text).found:
        if attrs.get("action", "").endswith(("field/?document=sales", "rows/?document=sales")):
            assert staff.client.post(attrs["action"], data).status_code == 204
    save(staff, draft)
    assert not Draft.objects.exists()
    assert shop.feed.latest.number == 1


def test_lists_and_helpers_are_built_on_a_schema_that_the_partner_sent(shop, staff):
    sheet = "code,labels,english,german\nA,red | big,Mug,Becher\n"
    draft = staff.draft("custom", sheet, offer="schema", record_type="items", schema=as_file("s.json", CATALOGUE))
    assert "The article's code." in words(staff.open(draft))
    staff.send(draft, "tags", repeat="one")
    staff.send(draft, "tags", pick="column:labels")
    staff.send(draft, "tags", then_name="split")
    staff.send(draft, "tags", then_value=["|", ""])
    staff.send(draft, "titles", repeat="items")
    staff.send(draft, "titles", add_item="")
    for item, (language, column) in enumerate([("en", "english"), ("de", "german")]):
        for name, pick in (("language", f'choice:"{language}"'), ("text", f"column:{column}")):
            staff.press(f"{draft}field/", at=json.dumps(["titles", item, name]), pick=pick)
    save(staff, draft)
    shop.export(feed="custom/items")
    titles = [{"language": "en", "text": "Mug"}, {"language": "de", "text": "Becher"}]
    assert shop.records() == [{"code": "A", "tags": ["red", "big"], "titles": titles}]


def test_nested_orders_are_split_into_lines_and_put_together_again(shop, staff):
    line = {"name": "Mug", "sku": "A", "quantity": 2, "revenue": 3}
    order = {"order_id": "007", "created_at": "2024-06-13T10:00:00Z", "products": [line]}
    draft = staff.draft("eram", json.dumps(order), "orders.jsonl")
    staff.send(draft, "column", answer="left_out")
    save(staff, draft)
    shop.export()
    assert shop.records() == [order]


def test_records_that_have_the_partners_shape_need_no_mapping(shop, staff):
    people = [{"link": {"email": f"{name}@example.com"}, "first_name": name} for name in ("ann", "bo")]
    draft = staff.draft("lexer", "\n".join(map(json.dumps, people)), "people.jsonl")
    staff.send(draft, "if_pick", if_pick="column:first_name", if_text="bo")
    assert "1 valid" in staff.preview(draft) and "bo@example.com" in staff.preview(draft)
    save(staff, draft)
    feed = Feed.objects.get()
    shop.export(feed=f"lexer/{feed.name}")
    assert shop.records() == people[1:] and "fields" not in feed.declared["documents"][0]
    assert "No mapping is needed" in words(staff.open(staff.edit(feed)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{not json", "is not JSON"),
        ({"order_id": "1"}, "is not a JSON Schema"),
        ({"properties": {"a": {"type": "wrong"}}}, "The schema cannot be used"),
    ],
)
def test_a_bad_schema_is_refused_and_a_good_one_replaces_ours(shop, staff, content, message):
    shop.write(orders(1))
    shop.define()
    draft = staff.edit(shop.feed)
    reply = staff.press(f"{draft}schema/", schema=as_file("s.json", content), next=draft)
    assert message in words(reply) and "schema" not in mapped(draft)
    staff.press(f"{draft}schema/", schema=as_file("s.json", "\ufeff" + json.dumps(CATALOGUE)))
    assert mapped(draft)["schema"] == CATALOGUE and "The article's code." in words(staff.open(draft))


def test_a_schema_that_holds_itself_many_times_over_stays_bounded(staff):
    branches = {f"branch{number}": {"type": "array", "items": {"$ref": "#"}} for number in range(30)}
    schema = {"type": "object", "required": list(branches), "properties": branches | {"code": {"type": "string"}}}
    draft = staff.draft("custom", "code\nA\n", offer="schema", schema=as_file("tree.json", schema))
    assert len(list(Draft.objects.get().sketch.documents[0].walk())) < 3000
    assert "branch9.code" in words(staff.open(f"{draft}search/?words=code"))


def test_a_findings_link_brings_a_hidden_field_into_view(staff):
    draft = staff.draft("boxalino", orders(1), offer="type:doc_order")
    label = "Where contacts[].city comes from"
    assert label not in staff.open(draft).text and label in staff.open(f"{draft}?field=contacts[].city").text


def test_a_document_is_added_and_removed(shop, staff):
    shop.write(orders(1))
    shop.define()
    draft = staff.edit(shop.feed)
    staff.send(f"{draft}documents/add/", "type", type="search_terms")
    terms = f"{draft}?document=search_terms"
    staff.send(terms, "term", pick="column:name")
    staff.send(terms, "searches", pick="column:quantity")
    save(staff, draft)
    shop.export()
    assert {"date": str(DAY), "term": "Mug", "searches": 2} in shop.records()
    draft = staff.edit(shop.feed)
    staff.press(f"{draft}documents/remove/?document=sales")
    assert "at least one record type" in words(staff.press(f"{draft}documents/remove/", next=draft))


def test_a_live_feed_changes_once_its_dry_run_passes(shop, staff):
    shop.write(orders(1))
    shop.define()
    shop.go_live()
    for column, in_charge in (("name", 1), ("price", 3)):
        draft = staff.edit(shop.feed)
        assert "takes over once its dry run passes" in words(staff.open(draft))
        staff.send(draft, "products[].quantity", pick=f"column:{column}")
        assert "The earlier version is still in charge" in save(staff, draft)
        work_on(shop.feed.runs.latest("pk"))
        assert shop.feed.version.number == in_charge


def test_a_draft_keeps_a_newer_schedule_and_warns_of_a_newer_mapping(shop, staff):
    shop.write(orders(1))
    shop.define()
    draft = staff.edit(shop.feed)
    staff.send(draft, "products[].brand", pick="column:sku")
    shop.define(run_at="06:30", document={"where": "price > 0"})
    assert "Someone else has saved" in save(staff, draft, next=draft)
    assert staff.edit(shop.feed) == draft
    save(staff, draft, overwrite="")
    work()
    shop.export()
    assert shop.feed.schedule.run_at == "06:30"
    assert shop.records()[0]["products"][0]["brand"] == "A1"
