"""Schemathesis makes requests from openapi.json, valid and not. None may meet a server error."""

import socket
from collections import Counter
from contextlib import suppress

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from portal.wsgi import application
from tests.portal.examples import make_examples
from tests.portal.test_every_endpoint import NAMES
from tests.support.api import Api

CHECKS = [not_a_server_error, response_schema_conformance, status_code_conformance]
EXAMPLES = 8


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
        case = data.draw(operation.as_strategy(generation_mode=mode))
        if data.draw(st.integers(0, 3)) < 3:  # made-up names get no further than the look-up
            case.path_parameters = {name: real[name] for name in case.path_parameters or {}}
        if operation.label == "POST /api/v1/channels" and isinstance(case.body, dict):
            case.body["kind"] = "webhook"  # the others are checked by a process of their own
        with transaction.atomic():
            statuses[case.call_and_validate(headers=headers, checks=CHECKS).status_code] += 1
            transaction.set_rollback(True)

    for found in schema.get_all_operations():
        operation = found.ok()
        fuzz(operation, GenerationMode.POSITIVE)
        if operation.query or any(body.media_type == "application/json" for body in operation.body):
            with suppress(Unsatisfiable):  # no text is wrong for some parameters
                fuzz(operation, GenerationMode.NEGATIVE)

    assert {200, 202, 404, 409, 422} <= set(statuses), statuses
