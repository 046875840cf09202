"""What is retired stays so, by whichever door, until it is brought back."""

import pytest

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.configuring.retire import bring_back, retire
from feeds.base.errors import Refused
from feeds.models import AuditEntry
from tests.support.api import FEED, Api
from tests.support.days import clock, go_live  # noqa: F401


@pytest.mark.parametrize("subject", ["customer", "connection", "feed"])
def test_saving_what_is_retired_is_refused(shop, subject):
    shop.define()
    retire(COMMAND_LINE, getattr(shop, subject))
    assert "is retired" in Api()("put", FEED, shop.feed.declared, status=409)["message"]
    with pytest.raises(Refused, match="is retired"):
        shop.define()
    assert shop.feed.is_retired

    bring_back(COMMAND_LINE, getattr(shop, subject))
    shop.define(allow_rejects="1%")
    assert shop.feed.version.number == 2


def test_a_second_press_of_bring_back_loses_no_day_that_is_owed(shop, clock, sign_in):  # noqa: F811
    go_live(shop, clock)
    owed = shop.feed.next_day
    clock.set("2024-06-20 12:00")
    sign_in("staff").post(f"/feeds/{shop.feed.pk}/bring-back/")
    assert shop.feed.next_day == owed
    assert not AuditEntry.objects.filter(action__startswith="brought back").exists()
