"""A catalogue's language, currency and address are plain fields, when it is set up and afterwards."""

import re

from feeds.models import Draft, Source
from tests.onboarding.staff import words

SHEET = "sku,name,category,price,url\n007,Tasse,Küche,8.95,/tasse\n"
DETAILS = {"shop-language": "DE", "shop-currency": "chf", "shop-address": "https://laden.example/"}


def test_they_are_asked_for_sent_and_changed_without_sql(shop, staff):
    draft = staff.draft("boxalino", SHEET, **DETAILS)
    address = re.search(r'href="([^"]+)">Language and currency', staff.open(draft).text)[1]
    assert staff.send(address, "source-currency", save="", **{"source-currency": "EUR"}).request["PATH_INFO"] == draft
    staff.press(f"{draft}save/")

    assert shop.export(None, feed="boxalino/products").status == "delivered"

    [group] = next(one["product_line"]["product_groups"] for one in shop.records() if "product_line" in one)
    assert group["pricing"][0]["values"] == [{"language": "de", "value": "8.95", "currency": "EUR"}]
    assert group["link"] == [{"language": "de", "value": "https://laden.example/tasse"}]


def test_they_are_never_assumed_and_a_fault_keeps_what_was_typed(staff):
    survey = staff.upload(staff.onboard("boxalino"), SHEET)
    assert words(staff.send(survey, "offer")).count("This field is required") == 2

    reply = staff.send(survey, "offer", **DETAILS | {"shop-currency": "francs"})

    assert "three letters, such as EUR" in words(reply) and 'value="DE"' in reply.text
    assert not Draft.objects.exists()


def test_a_second_feed_does_not_change_those_of_the_first(staff):
    staff.press(staff.draft("boxalino", SHEET, **DETAILS) + "save/")
    survey = f"/sources/{Source.objects.get(name='lines').pk}/survey/?connection={staff.onboard('boxalino').pk}"

    assert "with other shop details" in words(staff.send(survey, "offer", **{"shop-language": "fr"}))
    assert "Mapping of products" in words(staff.send(survey, "offer"))


def test_german_headings_are_proposed_and_the_name_is_not_also_the_description(shop, staff):
    sheet = "Artikelnummer,Bezeichnung,Warengruppe,Preis\n007,Tasse,Küche,8.95\n"
    staff.press(staff.draft("boxalino", sheet, offer="starter:product-sheet", **DETAILS) + "save/")

    run = shop.export(None, feed="boxalino/products")

    [group] = next(one["product_line"]["product_groups"] for one in shop.records() if "product_line" in one)
    assert group["title"][0]["value"] == "Tasse" and group["categories"] and "description" not in group
    assert "<h2>Products</h2>" in (page := staff.open(f"/runs/{run.pk}/").text)
    assert "made 1 valid product record." in page
