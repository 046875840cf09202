import pytest

from tests.support.shop import SOURCE


@pytest.fixture
def connect(shop):
    """Defines the feed `shop/partner/feed` over the usual orders. Other keywords are the connection's."""

    def connect(partner, *documents, feed=None, source=None, **connection):
        feeds = {"feed": {"documents": list(documents), **(feed or {})}}
        given = {"partner": partner, "destination": {"kind": "folder", "path": "out"}, "feeds": feeds} | connection
        parts = {"sources": {"orders": SOURCE | (source or {})}, "connections": {"partner": given}}
        return shop.apply({"customer": shop.slug, "timezone": "Europe/London", **parts})[0]

    return connect
