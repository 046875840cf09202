"""What tests of destinations share."""

import hashlib
import io

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.destinations.connection_tests import try_connection
from feeds.destinations import DESTINATIONS
from feeds.destinations.base import Outgoing
from tests.support.shop import orders

READER = "arn:aws:iam::111122223333:user/eram"
DAY_FOLDER = "eram/sales/20240613"


def outgoing(name, content, stream=io.BytesIO):
    return Outgoing(name, len(content), hashlib.sha256(content).hexdigest(), lambda: stream(content))


def opened(settings, host):
    return DESTINATIONS.build(settings).open(host)


def connect(shop, destination, count=3, reader=None, **feed):
    shop.write(orders(count))
    shop.define(connection={"destination": destination, "reader": reader}, **feed)


def checks_of(shop):
    return {check.title: check for check in try_connection(COMMAND_LINE, shop.connection).checks}


def failed(shop):
    """Each failed check's title, with all that it says."""
    return {title: f"{one.detail} {one.fix}" for title, one in checks_of(shop).items() if one.outcome == "failed"}
