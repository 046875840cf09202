import runpy

import pytest

from tests.support.servers import ROOT


@pytest.mark.parametrize(
    ("url", "port"),
    [("smtp://mail", 25), ("smtp+tls://mail", 587), ("smtp+ssl://mail", 465), ("smtp+ssl://mail:2465", 2465)],
)
def test_a_mail_server_gets_the_usual_port_of_its_scheme(monkeypatch, url, port):
    monkeypatch.setenv("FEEDPORT_EMAIL_URL", url)
    assert runpy.run_path(ROOT / "portal/settings.py")["EMAIL_PORT"] == port
