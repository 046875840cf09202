"""Schemathesis makes requests from openapi.json, valid and not. None may meet a server error."""

import socket
from collections import Counter
from copy import deepcopy
from functools import reduce
from operator import getitem

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from portal.wsgi import application
from tests.portal.examples import make_examples
from tests.portal.test_every_endpoint import NAMES
from tests.support.api import Api
from tests.support.shop import definition

CHECKS = [not_a_server_error, response_schema_conformance, status_code_conformance]
EXAMPLES = 5


@pytest.fixture
def _contained(monkeypatch):
    """Requests can be rolled back, and reach no host that a generated setting may name."""
    look_up = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        assert host == "127.0.0.1"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.mark.usefixtures("_contained")
def test_no_request_meets_a_server_error(shop):
    real = make_examples(shop) | NAMES
    headers = {"Authorization": f"Bearer {Api('admin').secret}"}
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", application)
    schema.validate()
    statuses = Counter()

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(data=st.data())
    def fuzz(operation, mode, data):
        # Made-up names get no further than the look-up, so most requests have real ones.
        names = {"path_parameters": {one.name: real[one.name] for one in operation.path_parameters}}
        if mode == GenerationMode.POSITIVE and data.draw(st.integers(0, 3)) == 3:
            names = {}
        case = data.draw(operation.as_strategy(generation_mode=mode, headers=headers, **names))
        if operation.label == "POST /api/v1/channels" and isinstance(case.body, dict):
            case.body["kind"] = "webhook"  # the others are checked by a process of their own
        with transaction.atomic():
            statuses[case.call_and_validate(headers=headers, checks=CHECKS).status_code] += 1
            transaction.set_rollback(True)

    for found in schema.get_all_operations():
        operation = found.ok()
        fuzz(operation, GenerationMode.POSITIVE)
        has_typed_query = any(one.name == "page_size" for one in operation.query)
        if has_typed_query or any(body.media_type == "application/json" for body in operation.body):
            fuzz(operation, GenerationMode.NEGATIVE)

    assert {200, 202, 404, 409, 422} <= set(statuses), statuses


def places(value, path=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else []
    for key, item in inner:
        yield (*path, key)
        yield from places(item, (*path, key))


@pytest.mark.usefixtures("_contained")
def test_one_wrong_value_in_good_settings_meets_no_server_error(home):
    """Settings that are made up whole fail their first check, and so try none of the later ones."""
    good, client = definition(run_at="05:00", part_size="1MB", naming="{type}/{date}-{part}.json"), Api().client
    odd = st.sampled_from([None, True, -1, 10**30, 0.5, "", " ", "{", "é" * 300, [], {}, [[]], {"kind": []}])

    @settings(max_examples=150)
    @given(place=st.sampled_from(list(places(good))), value=odd)
    def fuzz(place, value):
        body = deepcopy(good)
        reduce(getitem, place[:-1], body)[place[-1]] = value
        reply = client.post("/api/v1/apply?dry_run=true", body, content_type="application/json")
        assert reply.status_code in (200, 422)

    fuzz()
