"""Mapping helpers, from a definition's `then` to the delivered records."""

import hashlib
from decimal import Decimal

import pytest

from feeds.base.errors import Invalid
from feeds.engine.mapping import Node


@pytest.mark.parametrize(
    ("cells", "then", "expected"),
    [
        (['" Mug  "', '"  "', ""], "trim", ["Mug", None, None]),
        (["Crème", "ÉTÉ"], "[lower]", ["crème", "été"]),
        (["Crème"], "[upper]", ["CRÈME"]),
        (["a", "", '" "'], "[trim, {default: none}]", ["a", "none", "none"]),
        (["UK", "FR", "XX", ""], "[{lookup: {UK: GB, XX: null}}]", ["GB", "FR", None, None]),
        (["1", "2"], "[{lookup: {1: true}, unlisted: empty}, {default: false}]", ["true", "false"]),
        (["a | b||c", "|", ""], "[{split: '|'}]", [["a", "b", "c"], None, None]),
        (["a|b", ""], "[{split: '|'}, upper, {lookup: {B: z}}, {default: none}]", [["A", "z"], ["none"]]),
        (["a>b>c", "a", ""], "[{split: '>', part: 2}]", ["b", None, None]),
        (["a>b>c", "a", ""], "[{split: '>', part: -1}]", ["c", "a", None]),
        (["a", ""], "[{join: [id, id], separator: '-'}]", ["a-0-0", "1-1"]),
        (["1.005", "-2.675", "3", ""], "[{round: 2}]", [Decimal("1.01"), Decimal("-2.68"), 3, None]),
        (["it's; --"], '[{lookup: {"it\'s; --": "\') or (\'"}}]', ["') or ('"]),
    ],
)
def test_each_helper(mapped, cells, then, expected):
    rows = "id,x\n" + "".join(f"{number},{cell}\n" for number, cell in enumerate(cells))
    run = mapped(rows, f"fields: {{id: id, x: {{column: x, then: {then}}}}}")
    assert [record.get("x") for record in run.sent] == expected


def test_an_address_is_normalised_before_it_is_hashed(mapped):
    run = mapped('id,mail\n1," Ann@Example.COM "\n2," "\n', "fields: {id: id, key: {column: mail, then: email_sha256}}")
    assert [record.get("key") for record in run.sent] == [hashlib.sha256(b"ann@example.com").hexdigest(), None]


def test_numbers_keep_their_type_and_steps_come_before_take(mapped):
    document = """{each: id, fields: {
        total: {sql: price / 3, then: [{default: 1}, {round: 1}], take: sum},
        label: {column: id, then: {join: price}, take: first}}}"""
    run = mapped("id,price\na,0.50\na,\n", document, {"price": "decimal"})
    assert run.sent == [{"total": Decimal("1.2"), "label": "a 0.5"}]


def test_rows_are_grouped_by_the_changed_value(mapped):
    run = mapped("id\na\nA\n", "{each: {column: id, then: upper}, fields: {n: {column: id, take: count}}}")
    assert run.sent == [{"n": 2}]


@pytest.mark.parametrize(
    ("then", "cause"),
    [("{lookup: {1: a}, unlisted: reject}", "is not in the look-up"), ("{round: 0}", "is not a number")],
)
def test_a_value_that_a_helper_cannot_take_rejects_its_record(mapped, then, cause):
    run = mapped("x\n1\nmany\n", f"fields: {{x: {{column: x, then: {then}}}}}")
    [problem] = run.problems
    assert len(run.sent) == 1
    assert problem.describe().startswith(f"orders/orders.csv, row 3: x {cause}") and problem.value == "many"


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ({"column": "x", "then": "trimm"}, "Did you mean 'trim'"),
        ({"column": "x", "then": "round"}, "needs a value"),
        ({"column": "x", "then": {"round": 1, "split": ","}}, "exactly one"),
        ({"column": "x", "then": {"round": 1, "part": 2}}, "`part` goes with `split`"),
        ({"value": "x", "then": "trim"}, "`then` goes with"),
    ],
)
def test_mistakes_are_refused(node, words):
    with pytest.raises(Invalid, match=words):
        Node.parse(node)


def test_steps_are_dumped_as_they_are_written():
    written = {"column": "x", "then": ["trim", {"round": 0}, {"lookup": {"a": None}, "unlisted": "reject"}]}
    assert Node.parse(written).declared() == written
