"""OpenID Connect, against a small provider on loopback that checks the client and the code's proof."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
import pytest

from tests.support.servers import free_port, is_listening, wait_for


class Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        if url.path == "/.well-known/openid-configuration":
            names = {"authorization": "authorize", "token": "token", "userinfo": "me"}
            endpoints = {f"{kind}_endpoint": f"{server.url}/{path}" for kind, path in names.items()}
            self.reply(200, {"issuer": server.url, **endpoints})
        elif url.path == "/authorize":
            server.asked = asked = dict(parse_qsl(url.query))
            self.reply(302, {}, Location=f"{asked['redirect_uri']}?{urlencode({'code': 'c', 'state': asked['state']})}")
        else:
            self.reply(200 if self.headers["Authorization"] == "Bearer t" else 401, server.person)

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        is_right = (form["code"], form["client_secret"], proof) == ("c", "s", self.server.asked["code_challenge"])
        self.reply(200 if is_right else 400, {"access_token": "t", "token_type": "Bearer"})

    def reply(self, status, body, **headers):
        self.send_response(status)
        for header in {"Content-Type": "application/json", **headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_only_an_invited_person_with_a_verified_address_gets_in(feedport, provider):
    feedport("add-user", "ops@feedport.example", "--role", "staff")
    port = free_port()
    feedport.env |= {"FEEDPORT_OIDC_URL": provider.url, "FEEDPORT_OIDC_CLIENT_ID": "id", "FEEDPORT_OIDC_SECRET": "s"}

    def gets_in(email, verified):
        provider.person = {"sub": f"{email} {verified}", "email": email, "email_verified": verified}
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", follow_redirects=True, timeout=60) as browser:
            action = re.search(r'action="(/accounts/oidc[^"]*)"', browser.get("/").text)[1]
            reply = browser.post(action, data={"csrfmiddlewaretoken": browser.cookies["csrftoken"]})
            return reply.raise_for_status().url.path == "/"

    with feedport.start(
        "gunicorn", "portal.wsgi", "-c", "python:portal.gunicorn", "-w", "1", "-b", f"127.0.0.1:{port}"
    ):
        wait_for(lambda: is_listening(port))
        assert not gets_in("stranger@feedport.example", True)
        assert not gets_in("ops@feedport.example", False)
        assert gets_in("ops@feedport.example", True)
