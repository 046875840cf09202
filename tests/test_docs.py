"""The docs agree with the product."""

import re

from scripts.reference import reference
from tests.support.servers import ROOT
from tests.support.shop import parse_lines

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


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
