"""OpenID Connect, against a small provider on loopback that checks the client and the code's proof."""

import base64
import hashlib
import re
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
import pytest

from tests.support.servers import free_port, is_listening, wait_for
from tests.support.web import Reply, json_reply, web_server


@pytest.fixture
def provider():
    def answer(asked):
        url = urlsplit(asked.path)
        if server.is_down:
            return Reply(503)
        if url.path == "/.well-known/openid-configuration":
            endpoints = {f"{kind}_endpoint": f"{server.url}/{kind}" for kind in ("authorization", "token", "userinfo")}
            return json_reply(200, {"issuer": server.url, **endpoints})
        if url.path == "/authorization":
            server.query = query = dict(parse_qsl(url.query))
            back = urlencode({"code": "c", "state": query["state"]})
            return json_reply(302, {}, Location=f"{query['redirect_uri']}?{back}")
        if url.path == "/token":
            form = dict(parse_qsl(asked.body.decode()))
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
            given = (form["code"], form["client_secret"], proof.rstrip("="))
            is_right = given == ("c", "s", server.query["code_challenge"])
            return json_reply(200 if is_right else 400, {"access_token": "t", "token_type": "Bearer"})
        return json_reply(200 if asked.headers["Authorization"] == "Bearer t" else 401, server.person)

    with web_server(answer) as server:
        server.is_down = False
        yield server


def test_only_an_invited_person_with_a_verified_address_gets_in(feedport, provider):
    feedport("add-user", "ops@feedport.example", "--role", "staff")
    port = free_port()
    feedport.env |= {"FEEDPORT_OIDC_URL": provider.url, "FEEDPORT_OIDC_CLIENT_ID": "id", "FEEDPORT_OIDC_SECRET": "s"}

    def sign_on(email, verified):
        provider.person = {"sub": f"{email} {verified}", "email": email, "email_verified": verified}
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", follow_redirects=True, timeout=60) as browser:
            action = re.search(r'action="(/accounts/oidc[^"]*)"', browser.get("/").text)[1]
            return browser.post(action, data={"csrfmiddlewaretoken": browser.cookies["csrftoken"]})

    with feedport.start(
        "gunicorn", "portal.wsgi", "-c", "python:portal.gunicorn", "-w", "1", "-b", f"127.0.0.1:{port}"
    ):
        wait_for(lambda: is_listening(port))
        assert "<h1>Accounts are by invitation" in sign_on("stranger@feedport.example", True).text
        assert "<h1>Accounts are by invitation" in sign_on("ops@feedport.example", False).text
        assert sign_on("ops@feedport.example", True).raise_for_status().url.path == "/"
        assert provider.query["redirect_uri"].endswith("/accounts/oidc/sso/login/callback/")  # as the docs say
        provider.is_down = True
        assert "<h1>Single sign-on failed" in sign_on("ops@feedport.example", True).text
