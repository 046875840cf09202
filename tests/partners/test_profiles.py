import re
import shutil
from datetime import date

import pytest

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring import stages
from feeds.actions.configuring.configure import apply_definition
from feeds.actions.lookup import find_connection
from feeds.definition.checks import notices
from feeds.definition.file import DefinitionFile
from feeds.partners import PARTNERS
from tests.support.servers import ROOT, shared
from tests.support.shop import Shop, parse_lines

DAY_IN_THE_DATA = date(2010, 12, 1)


def test_no_partners_name_appears_in_the_engine_the_actions_or_the_views():
    # "custom" is also an ordinary word, so it counts only as a value in code.
    names = re.compile(
        "|".join(rf"[\"']{name}[\"']" if name == "custom" else rf"(?<![a-z]){name}(?![a-z])" for name in PARTNERS), re.I
    )
    folders = ("feeds/engine", "feeds/actions", "feeds/views", "feeds/templatetags", "templates")
    files = [
        path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".html", ".txt")
    ]

    assert len(files) > 100 and names.search("import feeds.partners.lexer")
    assert [(str(path), found[0]) for path in files if (found := names.search(path.read_text()))] == []


@pytest.fixture
def giftshop(home):
    shop = Shop(home, "giftshop")
    shutil.copytree(shared("data/retail/uci-online-retail"), shop.inbox / "orders", copy_function=shutil.copyfile)
    apply_definition(COMMAND_LINE, DefinitionFile(shared("examples/more-partners.yaml"), {}).read())
    return shop


def test_the_example_of_more_partners_works_as_written(giftshop):
    for feed in ("lexer/purchases", "lexer/purchases", "boxalino/orders", "agency/lines"):
        assert giftshop.export(DAY_IN_THE_DATA, feed).status == "delivered"

    purchases = giftshop.files("lexer")
    assert list(purchases) == ["commerce_purchases-20101201-a.json", "commerce_purchases-20101201-b.json"]
    first = parse_lines(purchases["commerce_purchases-20101201-b.json"])[0]
    assert (first["purchase_id"], first["link"], len(first["products"])) == ("536365", {"customer_id": "17850"}, 7)
    assert str(sum(line["price_paid"] for line in first["products"])) == "139.12"
    assert re.fullmatch(r"doc_order_F_\d{14}\.json", *giftshop.files("boxalino"))
    assert list(giftshop.files("agency")) == ["lines/2010-12-01/part_00.jsonl"]
    assert len(giftshop.records("agency")) == 3108

    lexer = find_connection("giftshop/lexer")
    assert "commerce_purchases-20240613-a.json" in " ".join(stages.hand_over_text(lexer))
    assert "price_paid" in " ".join(stages.questions(lexer))


def test_eram_is_told_its_folders_and_asked_what_its_guide_leaves_open(shop):
    [feed] = shop.define()
    assert "eram/sales/20240613/part_00.json.gz" in " ".join(stages.hand_over_text(shop.connection))
    assert "Europe/London" in " ".join(stages.questions(shop.connection))
    assert "layout" not in " ".join(notices(feed.latest.frozen))

    [feed] = shop.define(naming="sales/{date}.json.gz")
    assert "The names differ from eRAM's layout" in " ".join(notices(feed.latest.frozen))
