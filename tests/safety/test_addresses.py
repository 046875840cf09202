"""The address rule, for every kind of client."""

from ipaddress import ip_network

import pytest

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.alerts.choices import send_test
from feeds.actions.destinations.connection_tests import try_connection
from feeds.actions.destinations.host_keys import offered_host_key
from feeds.actions.destinations.hosting import host_bucket
from feeds.actions.destinations.policies import apply_policy
from feeds.actions.lookup import find_connection
from feeds.actions.onboarding import exploring, sampling
from feeds.base.addresses import AddressRule
from feeds.base.errors import FeedportError
from feeds.destinations import DESTINATIONS
from feeds.destinations.accounts import ACCOUNTS
from feeds.models import ChannelKind, Source
from feeds.partners import PARTNERS
from feeds.sources import SOURCES
from feeds.views.forms import ADDRESS_SETTINGS
from tests.safety.kinds import Kinds, telltale_server
from tests.support.shop import orders
from tests.support.stores import READER

REFUSAL = "FEEDPORT_ALLOWED_NETWORKS"


def reaches_out(declaration):
    return any(
        ADDRESS_SETTINGS.fullmatch(name) or "Secret" in str(field.annotation)
        for name, field in declaration.model_fields.items()
    )


def test_no_kind_and_no_secret_or_address_of_one_is_left_out_of_these_tests():
    kinds = Kinds(9)
    given = [(DESTINATIONS[one["kind"]], one) for one in kinds.destinations.values()]
    given += [(SOURCES[one["kind"]], one) for one in kinds.sources.values()]
    given += [(ACCOUNTS[kind], one) for kind, one in kinds.accounts.items()]
    given += [(PARTNERS[partner].routes[kind], one) for (partner, kind), one in kinds.routes.items()]

    registries = [DESTINATIONS, SOURCES, ACCOUNTS, *(partner.routes for partner in PARTNERS.values())]
    declared = {one for registry in registries for one in registry.values() if reaches_out(one)}
    assert declared - {declaration for declaration, _ in given} == set()
    assert set(kinds.channels) == set(ChannelKind.values)
    for declaration, settings in given:
        for name, field in declaration.model_fields.items():
            assert name in settings or not (ADDRESS_SETTINGS.fullmatch(name) or "Secret" in str(field.annotation))


@pytest.mark.parametrize(
    "address",
    [
        *("0.0.0.0", "10.1.2.3", "100.100.100.200", "127.0.0.2", "168.63.129.16", "169.254.169.254", "172.16.0.1"),
        *("192.168.0.1", "224.0.0.1", "255.255.255.255", "::", "::1", "fd00:ec2::254", "fe80::1%eth0", "fec0::1"),
        *("::ffff:127.0.0.1", "::127.0.0.1", "::ffff:0:10.0.0.1", "2002:a00:1::", "64:ff9b::a9fe:a9fe", "64:ff9b:1::1"),
    ],
)
def test_the_rule_refuses_inner_addresses_however_they_are_written(address):
    assert not AddressRule().permits(address)


def test_the_rule_permits_public_addresses_and_listed_networks_only():
    rule = AddressRule((ip_network("10.1.0.0/16"),))
    assert all(map(rule.permits, ["8.8.8.8", "2606:4700::1111", "64:ff9b::808:808", "10.1.2.3", "::ffff:10.1.2.3"]))
    assert not rule.permits("10.2.0.1")


def test_no_client_connects_to_a_name_for_loopback(shop, settings):
    def is_refused(action, *arguments):
        with pytest.raises(FeedportError, match=REFUSAL):
            action(COMMAND_LINE, *arguments)

    settings.ALLOWED_NETWORKS = ()
    shop.write(orders(1))
    with telltale_server() as server:
        kinds = Kinds(server.server_port, "localhost")
        definition = kinds.definition()
        definition["connections"]["to-s3"]["reader"] = READER
        for feed in shop.apply(definition):
            run = shop.export(feed=f"{feed.connection.name}/sales")
            assert run.status == "failed" and REFUSAL in run.fix, (feed, run.message)
            if not feed.connection.name.startswith("from-"):
                checks = try_connection(COMMAND_LINE, feed.connection).checks
                assert all(REFUSAL in one.fix for one in checks if one.outcome == "failed"), checks

        for source in Source.objects.exclude(name="orders"):
            is_refused(sampling.survey_of, source)
            if "table" in source.declared:
                is_refused(exploring.browse, shop.customer, source.settings_with_secrets(), None)
        for channel, _ in kinds.add_channels(shop.customer):
            is_refused(send_test, channel)
        for account in kinds.add_accounts():
            is_refused(host_bucket, find_connection("shop/from-mysql"), account)
        is_refused(offered_host_key, find_connection("shop/to-sftp"))
        is_refused(apply_policy, find_connection("shop/to-s3"))

        assert server.connections == 0
