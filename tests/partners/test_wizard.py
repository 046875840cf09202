import pytest

from feeds.models import Connection
from tests.onboarding.staff import Staff, words
from tests.partners.test_starters import SHOPIFY
from tests.support.lexer import TOKEN, lexer_server


def deliver(shop, staff, draft):
    staff.send(draft, "column", answer="left_out")
    reply = staff.press(f"{draft}save/")
    feed = Connection.objects.get().feeds.first()
    assert feed, words(reply)
    run = shop.export(feed=f"{feed.connection.name}/{feed.name}")
    assert run.status == "delivered", run.message
    return run


@pytest.mark.parametrize(("partner", "records"), [("eram", 3), ("lexer", 2), ("segmentstream", 3)])
def test_an_uploaded_shopify_export_needs_no_mapping_by_hand(shop, sign_in, partner, records):
    staff = Staff(sign_in("staff"))
    draft = staff.draft(partner, SHOPIFY)
    assert "#1003" in staff.preview(draft)
    assert deliver(shop, staff, draft).records == records


def test_lexers_upload_api_is_chosen_on_the_destination_step(shop, sign_in):
    staff = Staff(sign_in("staff"))
    connection = staff.onboard("lexer")
    with lexer_server() as lexer:
        settings = {"route-token": TOKEN, "route-url": lexer.route()["url"], "route-dataset_id": "d1"}
        reply = staff.send(
            f"/connections/{connection.pk}/destination/edit/?route=upload_api", "route-token", save="", **settings
        )
        connection.refresh_from_db()
        assert connection.declared["route"]["url"] == lexer.route()["url"], words(reply)
        draft = staff.send(staff.upload(connection, SHOPIFY), "offer").request["PATH_INFO"]
        deliver(shop, staff, draft)

    assert lexer.names == ["commerce_purchases-20240613-a.json"] and not lexer.complaints
