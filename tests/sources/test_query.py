"""The `query` source: what it can do, what it cannot reach, and what becomes of values that cannot be read."""

from datetime import date
from decimal import Decimal

import pytest

from feeds.base.errors import Failure, Invalid
from feeds.engine import sandbox
from feeds.engine.rows import Request
from feeds.sources.query import execution
from tests.support.reading import LONDON, read, session_of
from tests.support.shop import DAY, SALES, definition

NEXT_DAY = date(2024, 6, 14)
ORDERS = "order,at\n1,2024-06-13 10:00\n2,2024-06-13 11:00\n3,2024-06-14 09:00\n"
LINES = "order,product,quantity\n1,10,1\n2,10,2\n1,20,3\n3,20,4\n3,10,5\n1,10,6\n"
PRODUCTS = "product,sku,name,price\n10,A,Mug,1.25\n20,B,Cup,0.10\n30,C,Jug,9\n"
INPUTS = {
    "heads": {"kind": "files", "path": "heads.csv", "columns": {"order": "integer", "at": "datetime"}},
    "lines": {
        "kind": "files",
        "path": "lines.csv",
        "columns": dict.fromkeys(["order", "product", "quantity"], "integer"),
    },
    "products": {"kind": "files", "path": "products.csv", "columns": {"product": "integer", "price": "decimal"}},
}
JOIN = 'select * from heads join lines using ("order") join products using (product)'


def stock(shop, sql=JOIN, *, heads=ORDERS, lines=LINES, products=PRODUCTS, sources=None, **overrides):
    for name, text in {"heads": heads, "lines": lines, "products": products}.items():
        shop.write(text, f"{name}.csv")
    given = definition(**overrides)
    given["sources"] = INPUTS | {"orders": {"kind": "query", "sql": sql}} | (sources or {})
    shop.apply(given)


def quantities(shop):
    return {record["order_id"]: [line["quantity"] for line in record["products"]] for record in shop.records()}


def problems(run):
    return [sample.describe() for finding in run.results.get().findings for sample in finding.samples]


def rows(shop, sql, columns, **others):
    stock(shop)
    return read({"kind": "query", "sql": sql}, columns, others=INPUTS | others)


def test_a_join_keeps_lines_in_source_order(shop):
    stock(shop)
    assert shop.export().status == "delivered"
    assert quantities(shop) == {"1": [1, 3, 6], "2": [2]}


def test_its_own_order_comes_first(shop):
    stock(shop, JOIN + " order by sku desc -- dearest last")
    shop.export()
    assert quantities(shop)["1"] == [3, 1, 6]


def test_cells_split_into_rows_in_their_order(shop):
    sql = "select sku, unnest(split('z,' || name || ',a', ',')) as part from products where sku < 'C';"
    assert [part for _, part in rows(shop, sql, ["sku", "part"])] == ["z", "Mug", "a", "z", "Cup", "a"]


def test_text_is_not_rounded_to_compare_it_with_a_number(shop):
    untyped = {"kind": "files", "path": "products.csv"}
    with pytest.raises(Failure, match="compares price, which is text, with a number"):
        rows(shop, "select sku from untyped where price <> 0", ["sku"], untyped=untyped)


@pytest.mark.parametrize("line", ["1,10,\uff12", "1,\uff11\uff10,2", "\uff11,10,2"])
def test_full_width_digits_are_a_reject_through_a_join(shop, line):
    stock(shop, lines=f"{LINES}{line}\n")
    run = shop.export()
    assert run.status == "failed"
    assert any("is not a whole number" in problem for problem in problems(run))


def test_constant_rows(shop):
    assert rows(shop, "from (values ('en', 1), ('de', 2)) v(code, n)", ["code", "n"]) == [("en", 1), ("de", 2)]


def test_filling_down_by_rowid_over_another_query(shop):
    gaps = {"kind": "query", "sql": "select nullif(sku, 'B') as sku, name from products"}
    sql = 'select last_value(sku ignore nulls) over (order by rowid) as sku, name from "with-gaps"'
    assert rows(shop, sql, ["sku", "name"], **{"with-gaps": gaps}) == [("A", "Mug"), ("A", "Cup"), ("C", "Jug")]


def test_totals_quotients_and_lists_are_exact(shop):
    sql = "select sum(quantity) as n, avg(product) as mean, 2 / 3 as part, list(quantity) as each from lines"
    assert rows(shop, sql, ["n", "mean", "part", "each"]) == [
        (21, Decimal("13.333333"), Decimal("0.666667"), "[1,2,3,4,5,6]")
    ]


def test_with_clauses_may_shadow_sources_and_recur(shop):
    sql = """with recursive products as (select * from products where sku = 'A'),
        n(i) as (select 1 union all select i + 1 from n where i < 2) select sku, i from products, n order by i"""
    assert rows(shop, sql, ["sku", "i"]) == [("A", 1), ("A", 2)]


def test_it_names_and_surveys_its_columns(shop):
    stock(shop)
    with session_of(**INPUTS, sold={"kind": "query", "sql": JOIN}) as session:
        found = session.source("sold").survey(session)
    assert found.names == ["order", "at", "product", "quantity", "sku", "name", "price"]
    assert (found.day_column, found.types["price"], found.row_count) == ("at", "decimal", 6)


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("select * from 'heads.csv'", "There is no source 'heads.csv'"),
        ("select * from read_csv('heads.csv')", "cannot read from read_csv"),
        ("select * from duckdb_settings()", "cannot read from duckdb_settings"),
        ("select * from pg_catalog.pg_settings", "There is no source"),
        ("select * from (with duckdb_tables as (select 1) select 1), duckdb_tables", "There is no source"),
        ("select current_setting('temp_directory')", "current_setting() is not available"),
        ("select random()", "not available"),
        ("select 1; select 2", "one SELECT"),
        ("delete from lines", "one SELECT"),
        ("show tables", "one SELECT"),
        ("select * from line", "Did you mean 'lines'"),
        ("select * from orders", "reads itself"),
        ("selec 1", "cannot be read"),
    ],
)
def test_what_is_not_a_select_over_its_sources_is_refused(shop, sql, words):
    with pytest.raises(Invalid) as refusal:
        stock(shop, sql)
    assert words in str(refusal.value)


def test_an_error_in_the_query_is_explained(shop):
    stock(shop, JOIN + " where prise > 0")
    assert "The query does not work" in (message := shop.export().message) and "prise" in message


def test_it_is_stopped_when_it_runs_too_long(home):
    endless = {
        "kind": "query",
        "sql": "select count(*) as n from range(1000000000000) where md5(range::text) < '00'",
        "timeout": "1s",
    }
    with pytest.raises(Failure, match="ran for over 1s"):
        read(endless, ["n"])


def test_it_joins_inputs_larger_than_its_memory(home, monkeypatch):
    monkeypatch.setattr(sandbox, "MEMORY_LIMIT", "100MB")
    wide = {"kind": "query", "sql": "select range as id, lpad(range::text, 400, 'x') as text from range(300000)"}
    sql = "select count(*) as n, sum(length(a.text || b.text)) as size from wide a join wide b on a.id = b.id + 1"
    assert read({"kind": "query", "sql": sql}, ["n", "size"], others={"wide": wide}) == [(299_999, 299_999 * 800)]


@pytest.mark.parametrize(
    ("sql", "line", "column"),
    [
        (JOIN, "3,20,four", "quantity"),
        (JOIN, "3,twenty,4", "product"),
        (JOIN + " where quantity > 0", "3,20,four", "quantity"),
        (
            JOIN.replace("*", '"order", "at", sku, name, price, coalesce(quantity, 1) as quantity'),
            "3,20,four",
            "quantity",
        ),
        (
            JOIN.replace("*", '"order", "at", sku, name, price, sum(quantity) as quantity') + " group by all",
            "3,20,four",
            "quantity",
        ),
    ],
)
def test_an_unreadable_value_fails_its_own_day_by_name(shop, sql, line, column):
    stock(shop, sql, lines=LINES.replace("3,20,4", line))
    assert shop.export(DAY).status == "delivered"
    run = shop.export(NEXT_DAY)
    assert run.status == "failed"
    value = line.split(",")[2 if column == "quantity" else 1]
    assert any(text.startswith(f"lines.csv, row 5: {column} is not") and text.endswith(value) for text in problems(run))


def test_a_fault_keeps_its_place_through_two_queries_and_a_filter(shop):
    renamed = {"kind": "query", "sql": "select product, sku, name, price as cost from products"}
    sql = JOIN.replace("*", "*, cost as price").replace("products", "renamed")
    bad = PRODUCTS.replace("1.25", "dear")
    stock(shop, sql, products=bad, sources={"renamed": renamed}, document={"where": "price > 0"})
    assert problems(shop.export())[0].startswith("products.csv, row 2: price is not a number")


def test_a_bad_value_in_a_product_that_was_not_sold_harms_nothing(shop):
    stock(shop, products=PRODUCTS.replace("Jug,9", "Jug,dear"))
    assert shop.export().status == "delivered"


def test_a_line_whose_order_cannot_be_read_counts_against_every_day(shop):
    stock(shop, lines=LINES + "x,10,1\n")
    for day in (DAY, NEXT_DAY):
        assert any(text.startswith("lines.csv, row 8: order is not") for text in problems(shop.export(day)))


def test_a_query_that_no_feed_reads_yet_is_checked_too(shop):
    with pytest.raises(Invalid, match=r"sources\.spare\.sql: The query cannot be read"):
        stock(shop, sources={"spare": {"kind": "query", "sql": "selec 1"}})


def test_a_row_that_joins_nothing_keeps_its_values_whatever_their_names(shop):
    shop.write("Straße,product\nWeg,ten\n", "odd.csv")
    odd = {"kind": "files", "path": "odd.csv", "columns": {"product": "integer"}}
    assert rows(shop, "from odd join products using (product)", ["Straße", "sku"], odd=odd) == [("Weg", None)]


def test_it_is_stopped_when_it_needs_too_much_memory(home, monkeypatch):
    monkeypatch.setattr(sandbox, "MEMORY_LIMIT", "50MB")
    doubling = "with recursive t(n, s) as (select 1, 'x' union all select n + 1, s || s from t where n < 28)"
    with pytest.raises(Failure, match="needs over"):
        read({"kind": "query", "sql": f"{doubling} select max(length(s)) as n from t"}, ["n"])


@pytest.mark.parametrize("batch_rows", [1, 1000])
def test_a_product_listed_twice_rejects_the_orders_that_hold_it(shop, monkeypatch, batch_rows):
    monkeypatch.setattr(execution, "BATCH_ROWS", batch_rows)
    guarded = {"orders": {"kind": "query", "sql": JOIN, "lookups": ["products"]}}
    stock(shop, products=PRODUCTS + "20,B,Cup,0.10\n30,C,Jug,9\n", sources=guarded, allow_rejects="50%")
    [problem] = problems(shop.export())
    assert problem.startswith("products.csv, row 5: the record has more than one match in products")
    assert problem.endswith("also products.csv, row 3")
    assert quantities(shop) == {"2": [2]}


def test_lookups_that_cannot_be_checked_stop_the_run(shop):
    stock(shop, sources={"orders": {"kind": "query", "sql": JOIN + " limit 9", "lookups": ["products"]}})
    assert "`lookups` cannot check 'products'" in shop.export().message


SHARES = """select "order", "at", sku, name, price, sum(quantity) over (partition by {}) as quantity
    from heads join lines using ("order") join products using (product)"""


def test_a_fault_in_a_window_rejects_every_record_of_its_partition_and_no_other(shop):
    lines = "order,product,quantity\n1,10,1\n2,20,2\n3,20,four\n"
    stock(shop, SHARES.format("sku"), lines=lines, allow_rejects="50%")
    run = shop.export(DAY)
    assert quantities(shop) == {"1": [1]} and problems(run)[0].startswith("lines.csv, row 4: quantity is not")


@pytest.mark.parametrize(("keys", "line"), [("quantity", "3,20,four"), ("sku", "3,twenty,4"), ("sku || ''", "3,20,x")])
def test_a_fault_whose_partition_cannot_be_told_stops_the_run(shop, keys, line):
    stock(shop, SHARES.format(keys), lines=LINES.replace("3,20,4", line))
    assert "no telling which records" in shop.export(DAY).message


def test_a_query_that_cannot_be_traced_runs_once_for_all_who_read_it(shop):
    stock(shop)
    with session_of(**INPUTS, kept={"kind": "query", "sql": "select distinct sku, name from products"}) as session:
        reader = session.reader("kept")
        skus = [sku for batch in reader(Request(("SKU",), LONDON)) for sku in batch["sku"].to_pylist()]
        shop.write(PRODUCTS.replace("Mug", "Changed"), "products.csv")
        names = [name for batch in reader(Request(("name",), LONDON)) for name in batch["name"].to_pylist()]
    assert sorted(zip(skus, names, strict=True)) == [("A", "Mug"), ("B", "Cup"), ("C", "Jug")]


GROUPED = JOIN.replace("*", '"order", "at", sku, name, price, sum(quantity) as quantity') + " group by all"


@pytest.mark.parametrize("sql", [JOIN, JOIN + " order by sku", GROUPED.replace("group", "where quantity > 0 group")])
def test_a_product_listed_twice_is_caught_with_no_setting(shop, sql):
    stock(shop, sql, products=PRODUCTS + "20,B,Cup,0.10\n", allow_rejects="50%")
    [problem] = set(problems(shop.export()))
    assert problem.startswith("products.csv, row 5: the record has more than one match") and "many_to_many" in problem
    assert quantities(shop) == {"2": [2]}


def test_an_order_listed_twice_fails_only_its_own_day(shop):
    stock(shop, JOIN + " where quantity > 0", heads=ORDERS + "3,2024-06-14 09:00\n")
    assert shop.export().status == "delivered"
    assert "has a row of lines that matches more than one other" in shop.export(NEXT_DAY).message


PAID = ' join payments using ("order")'
PAYMENTS = {"payments": {"kind": "files", "path": "payments.csv", "columns": {"order": "integer"}}}


@pytest.mark.parametrize(
    "sql",
    [
        JOIN + PAID,
        JOIN.replace("*", "* exclude (name), 'Mug' as name") + PAID,
        JOIN.replace("heads", "heads" + PAID),
        JOIN + PAID + ' anti join (values (9)) refunds("order") using ("order")',
        f"with sold as ({JOIN}) from sold {PAID}",
        f"with sold as ({JOIN} {PAID}) from sold",
        GROUPED.replace(" group", PAID + " group"),
    ],
)
def test_two_payments_do_not_double_an_orders_only_line(shop, sql):
    shop.write("order,method\n1,card\n1,voucher\n2,card\n", "payments.csv")
    stock(shop, sql, lines="order,product,quantity\n1,10,1\n2,10,2\n", sources=PAYMENTS, allow_rejects="50%")
    [problem] = set(problems(shop.export()))
    assert problem.startswith("payments.csv, row 3: the record has more than one match in payments")
    assert quantities(shop) == {"2": [2]}


def test_a_list_of_only_the_products_columns_still_has_an_item_for_each_line(shop):
    item = {"name": "name", "sku": "sku", "quantity": {"value": 1}, "revenue": "price"}
    stock(shop, document={"fields": SALES["fields"] | {"products": {"each": "row", "fields": item}}})
    shop.export()
    assert quantities(shop) == {"1": [1, 1, 1], "2": [1]}


@pytest.mark.parametrize(
    "tables",
    [
        'heads h, products p, lines l where h."order" = l."order" and l.product = p.product',
        'heads h join (products p join lines l using (product)) using ("order")',
    ],
)
def test_a_sound_join_may_name_its_tables_in_any_order(shop, tables):
    stock(shop, f"select h.*, p.*, quantity from {tables}")
    shop.export()
    assert quantities(shop) == {"1": [1, 6, 3], "2": [2]}


def test_a_repeat_that_the_query_filters_out_is_none(shop):
    sql = JOIN.replace("*", "*, name = 'Old' as is_old") + " where not is_old"
    stock(shop, sql, products=PRODUCTS + "20,B,Old,0.20\n")
    assert shop.export().status == "delivered"


@pytest.mark.parametrize(
    "query",
    [{"sql": JOIN, "many_to_many": ["products"]}, {"sql": 'from heads join lines using ("order") cross join products'}],
)
def test_a_join_may_be_meant_to_multiply(shop, query):
    stock(shop, products=PRODUCTS + "20,B,Cup,0.10\n", sources={"orders": {"kind": "query", **query}})
    assert shop.export().status == "delivered"
    assert quantities(shop)["1"].count(3) > 1


@pytest.mark.parametrize(
    "sql",
    [
        f"with sold as ({JOIN} where quantity > 0) from sold",
        f"with lines as (from lines where quantity > 0), products as (select distinct * from products) {JOIN}",
        'with lines("order", product, n) as (from lines) ' + JOIN.replace("*", "*, n as quantity"),
        JOIN.replace("lines", "(select * replace (coalesce(quantity, 1) as quantity) from lines) l"),
        f"{JOIN} where sku = 'A' union all {JOIN} where sku = 'B'",
        f"with a as ({JOIN}) from (from a where sku = 'A' union all by name from a where sku = 'B') where quantity < 9",
    ],
)
def test_a_fault_keeps_to_its_day_through_the_parts_of_a_query(shop, sql):
    stock(shop, sql, lines=LINES.replace("3,20,4", "3,20,four"))
    run = shop.export(DAY)
    assert run.status == "delivered", run.message
    assert {order: sorted(found) for order, found in quantities(shop).items()} == {"1": [1, 3, 6], "2": [2]}
    assert problems(shop.export(NEXT_DAY))[0].startswith("lines.csv, row 5: quantity is not")


@pytest.mark.parametrize(
    "sql",
    [
        JOIN.replace("*", "distinct *"),
        f"with top as (from lines order by quantity limit 3) {JOIN.replace('lines', 'top')}",
        f"{JOIN} where quantity > (select min(quantity) from lines)",
        f"{JOIN} union {JOIN}",
        f"with total as (select sum(quantity) as n from lines) {JOIN}, total",
    ],
)
def test_a_fault_that_could_change_any_record_stops_the_run(shop, sql):
    stock(shop, sql, lines=LINES.replace("3,20,4", "3,20,four"), allow_rejects="90%")
    message = shop.export().message
    assert "lines.csv, row 5: quantity is not" in message and "no telling which records" in message


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        (f"with sold as ({JOIN}) from sold", "products.csv, row 5"),
        (f"with cheap as (from products where price < 5) {JOIN.replace('products', 'cheap')}", "cheap, row 3"),
        (JOIN.replace("lines", "(from lines where quantity > 0)"), "products.csv, row 5"),
    ],
)
def test_a_join_in_parts_keeps_its_order_and_is_guarded(shop, sql, named):
    stock(shop, sql)
    shop.export()
    assert quantities(shop) == {"1": [1, 3, 6], "2": [2]}
    stock(shop, sql, products=PRODUCTS + "20,B,Cup,0.10\n")
    assert f"{named}: the record has more than one match" in shop.export().message


def test_a_part_may_rely_on_what_is_beside_it(shop):
    stock(shop, f"with sold as ({JOIN}) select sold.* from sold, (select sold.quantity + 1 as more)")
    assert shop.export().records == 2
