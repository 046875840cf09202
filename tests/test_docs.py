"""The docs agree with the product."""

import re
import shlex
from collections import ChainMap

import pytest
import yaml
from django.core.management import get_commands, load_command_class
from django.urls import resolve

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring.configure import apply_definition
from feeds.actions.deliveries import runs
from feeds.actions.running.work import work_on
from feeds.definition.file import DefinitionFile
from feeds.models import Feed
from feeds.partners import PARTNERS
from scripts.reference import reference
from tests.support.servers import ROOT
from tests.support.shop import DAY, definition, parse_lines

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


DOCS = ROOT / "docs"
LINES = f"""order_id,placed_at,updated_at,customer_id,sku,product,quantity,price
1,{DAY} 10:00,{DAY} 10:00,7,A1,Mug,2,1.25
"""
TYPES = {"placed_at": "datetime", "updated_at": "datetime", "quantity": "integer", "price": "decimal"}
SOURCES = {name: {"kind": "files", "path": "orders/*", "columns": TYPES} for name in ("order-lines", "products")}
LOGIN = {"kind": "postgresql", "host": "db.example.com", "database": "shop", "user": "feedport"}
# Where a fragment belongs in a definition, by its first key.
PLACES = {
    "customer": lambda part: part,
    "sources": lambda part: {"sources": part["sources"], "connections": {}},
    "connections": lambda part: part,
    "store": lambda part: definition(source=part),
    "query": lambda part: {"sources": {"lines": LOGIN | part}, "connections": {}},
    "sold": lambda part: {"sources": definition()["sources"] | SOURCES | part},
    "reader": lambda part: definition(connection=part),
    "documents": lambda part: definition(document=part["documents"][0]),
    "agency": lambda part: {"connections": part},
}
FRAGMENTS = [
    pytest.param(yaml.safe_load(block), id=f"{page.stem}-{number}")
    for page in PAGES
    for number, block in enumerate(blocks(page, "yaml"))
    if page.name != "expressions.md"
]


def test_the_reference_is_up_to_date():
    assert (ROOT / "docs/reference.md").read_text() == reference(), "python -m scripts.reference > docs/reference.md"


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], page
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in PAGES[0].read_text()] == []


def test_the_mapping_example_delivers_what_it_shows(feedport):
    [rows], [definition], [sent] = (blocks(ROOT / "docs/mapping.md", kind) for kind in ("csv", "yaml", "json"))
    (feedport.home / "inbox/teashop/orders").mkdir(parents=True)
    (feedport.home / "inbox/teashop/orders/june.csv").write_text(rows)
    feedport.apply(definition)
    feedport("export", "teashop/eram/sales", "--date", "2024-06-13")
    [part] = (feedport.home / "outbox").rglob("*.gz")
    assert parse_lines(part.read_bytes()) == parse_lines(sent.encode())


def read(given, folder):
    text = yaml.safe_dump({"customer": "shop", "timezone": "UTC", "sources": SOURCES} | given, sort_keys=False)
    (folder / "example.yaml").write_text(text)
    return DefinitionFile(folder / "example.yaml", dict.fromkeys(re.findall(r"\$\{(\w+)}", text), "secret")).read()


@pytest.mark.parametrize("fragment", FRAGMENTS)
def test_every_fragment_of_a_definition_is_valid(fragment, tmp_path):
    assert read(PLACES[next(iter(fragment))](fragment), tmp_path).sources


@pytest.mark.parametrize("partner", PARTNERS)
def test_each_partners_example_passes_a_dry_run(shop, tmp_path, partner):
    example = yaml.safe_load(blocks(DOCS / f"partners/{partner}.md", "yaml")[0])
    shop.write(LINES)
    apply_definition(COMMAND_LINE, read(example, tmp_path))

    feed = Feed.objects.get()
    work_on(run := runs.dry_run(COMMAND_LINE, feed, DAY if feed.window == "day" else None))

    assert (run.status, run.records) == ("valid", 1), run.message


def test_the_helpers_and_expressions_give_what_the_page_says(shop):
    fields = dict(ChainMap(*map(yaml.safe_load, blocks(DOCS / "expressions.md", "yaml"))))
    header = "at,Country,Email,Quantity,Status,Unit Price,Discount,Till\n"
    shop.write(f"{header}{DAY}, uk ,A@B.example,2,paid,1.25,,\n{DAY},,,2,test,1,,\n")
    types = {"at": "date", "Quantity": "integer", "Unit Price": "decimal", "Discount": "decimal"}
    schema = {"type": "object", "properties": {"revenue": {"type": "number"}}}
    document = {"day": "at", "where": fields.pop("where"), "schema": schema, "fields": fields}
    shop.define(source={"columns": types}, documents=[{"type": "sales", "source": "orders", **document}])

    shop.export()

    [record] = shop.records()
    assert len(record.pop("email_hash")) == 64 and record == {"country": "GB", "revenue": 2.5, "channel": "web"}


def test_the_new_partners_profile_delivers(shop, tmp_path, monkeypatch):
    (tmp_path / "stockwatch.py").write_text(blocks(DOCS / "adding-a-partner.md", "python")[0])
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(PARTNERS._places, "stockwatch", "stockwatch:PARTNER")
    shop.write(LINES)
    feeds = {"stock": {"documents": [{"type": "stock", "source": "order-lines", "day": "placed_at"}]}}
    connection = {"partner": "stockwatch", "destination": {"kind": "folder", "path": "out"}, "feeds": feeds}
    apply_definition(COMMAND_LINE, read({"connections": {"stockwatch": connection}}, tmp_path))

    shop.export(feed="stockwatch/stock")

    assert list(shop.files()) == ["stock/20240613.jsonl.gz"] and shop.records() == [{"sku": "A1", "quantity": 2}]


def test_every_command_takes_the_arguments_that_are_shown():
    lines = [line for page in PAGES for line in re.findall(r"^feedport (.*)", page.read_text(), re.M)]
    assert len(lines) > 10
    for line in lines:
        name, *arguments = shlex.split(line, comments=True)
        module = name.replace("-", "_")
        load_command_class(get_commands()[module], module).create_parser("feedport", name).parse_args(arguments)


def test_every_api_call_has_an_endpoint():
    paths = re.findall(r"(?:\$API|example\.com/api/v1)(/[^\s)]+)", (DOCS / "api.md").read_text())
    assert paths and all(resolve(f"/api/v1{path.replace('$run', '1')}").url_name for path in paths)


def test_every_variable_is_in_the_reference():
    named = {name for page in PAGES for name in re.findall(r"\bFEEDPORT_[A-Z_]+", page.read_text())}
    assert named <= set(re.findall(r"FEEDPORT_\w+", (DOCS / "reference.md").read_text()))
