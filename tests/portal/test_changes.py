"""Changes of settings, as the audit and a version's page word them."""

import re

from feeds.views.changes import in_words


def test_a_version_and_the_audit_show_no_key_paths_and_no_json(shop, sign_in):
    shop.define()
    shop.define(document={"where": "quantity > 0"})
    staff = sign_in("staff")
    first, second = (staff.get(f"/versions/{one.pk}/").text for one in shop.feed.versions.order_by("pk"))
    assert "Document 1 → Only rows where" in second and "<ins>quantity &gt; 0</ins>" in second
    link = re.search(r"/audit/\d+/", staff.get("/audit/").text)[0]
    for page in (first, staff.get(link).text):
        assert "Document 1 → products → revenue → Expression" in page
        assert "&quot;" not in page and "documents.0" not in page


def test_each_kind_of_value_has_its_words():
    changes = [
        ("documents.1.fields.where", "Town", {"value": True}),
        ("documents.0.schema", None, {"type": "object"}),
        ("schemas.visits.properties.id.minLength", 1, 2),
        ("weekdays", None, ["mon", "tue"]),
        ("delimiter", ",", "\t"),
    ]
    assert list(in_words(changes)) == [
        ("Document 2 → where", "Town", None),
        ("Document 2 → where → Value", None, "Yes"),
        ("Document 1 → Schema", None, "A JSON Schema"),
        ("Schema of visits → properties.id.minLength", "1", "2"),
        ("Weekdays", None, "mon, tue"),
        ("Delimiter", ",", '"\\t"'),
    ]


def test_a_choice_is_shown_as_its_page_words_it_and_a_persons_own_text_as_it_is():
    chosen = {
        "connection": {"partner": "eram", "destination": {"kind": "folder"}},
        "sources": {"kind": {"kind": "mysql", "columns": {"take": "integer"}}},
        "window": "all",
        "documents": [{"fields": {"partner": "eram", "at": {"take": "min", "then": [{"lookup": {"take": "min"}}]}}}],
    }
    assert [after for *_, after in in_words((key, None, value) for key, value in chosen.items())] == [
        *("eRetail Audit Marketplace (eRAM)", "Folder on this server", "MySQL or MariaDB", "Whole number"),
        *("All rows, each time", "eram", "Take the least", "min"),
    ]
