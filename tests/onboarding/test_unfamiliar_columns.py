"""Sources whose columns are not named as a known export names them."""

import pytest

from feeds.actions.onboarding import offering
from feeds.actions.running.work import work
from feeds.models import Run
from tests.onboarding.staff import words

LINE = "7,2024-06-13 09:41,007,Tasse,2,8.95\n"


@pytest.mark.parametrize(
    "header",
    [
        "Bestell-Nr.,Bestelldatum,Artikelnummer,Bezeichnung,Menge,Einzelpreis",
        "Numéro de commande,Date de commande,Code article,Désignation,Quantité,Prix unitaire",
        "Número de pedido,Fecha del pedido,Código de producto,Nombre del producto,Cantidad,Precio unitario",
    ],
)
def test_orders_in_other_languages_are_mapped_whole(staff, header):
    shown = staff.preview(staff.draft("eram", f"{header}\n{LINE}"))
    assert all(part in shown for part in ('"order_id": "7"', '"name": "Tasse"', '"sku": "007"', '"revenue": 17.9'))


def test_where_nothing_suits_the_partners_main_record_type_comes_first(staff):
    offers = offering.offers(staff.onboard("eram"), {"a": "text", "b": "datetime"})
    assert (offers[0].key, offers[0].is_good) == ("type:sales", False)


def test_any_product_sheet_gets_the_catalogue_starter_once_its_columns_are_pointed_out(staff):
    connection = staff.onboard("boxalino")
    staff.choose_folder(connection)
    survey = staff.upload(connection, "Artikelnummer,Was,Wo,CHF\n007,Tasse,Küche > Tassen,8.95\n")
    shop = {"shop-language": "de", "shop-currency": "CHF"}
    assert "lacks: name, category" in words(staff.send(survey, "offer", **shop))

    chosen = {"column:name": "Was", "column:category path": "Wo", "column:price": "CHF"}
    draft = staff.send(survey, "offer", **chosen, **shop).request["PATH_INFO"]

    assert all(value in staff.preview(draft) for value in ('"007"', '"Tasse"', "8.95"))
    staff.press(f"{draft}save/")
    work()
    assert Run.objects.get().status == "valid"
