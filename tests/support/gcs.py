"""The Cloud Storage emulator, behind a front that adds what it lacks: sign-in, rights and preconditions."""

import json
import re
import sys
import uuid
from contextlib import contextmanager
from functools import cache
from urllib.parse import parse_qs, quote, urlsplit

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt

from tests.support.servers import free_port, is_listening, running, wait_for
from tests.support.web import forward, json_reply, web_server

WRITER = "writer@shop-project.iam.gserviceaccount.com"


@cache
def _key():
    return rsa.generate_private_key(65537, 2048)


def key_file(email=WRITER, **changes):
    pem = _key().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    token_uri = "https://oauth2.googleapis.com/token"
    given = {"type": "service_account", "client_email": email, "private_key": pem.decode(), "token_uri": token_uri}
    return json.dumps(given | changes)


@contextmanager
def gcs_emulator():
    port = free_port()
    command = [sys.executable, "-m", "gcp_storage_emulator", "start", "-H", "127.0.0.1", "--port", port]
    with running([*command, "--in-memory", "-q"]):
        wait_for(lambda: is_listening(port))
        yield f"http://127.0.0.1:{port}"


def _error(status, message, name=""):
    return json_reply(status, {"error": {"code": status, "message": message, "status": name}})


class Google:
    """`denied` holds permissions, `disabled` service accounts, and `token_creators` pairs of caller and target."""

    def __init__(self, emulator):
        self.emulator, self.url = emulator, None
        self.denied, self.disabled, self.token_creators = set(), set(), set()
        self.intercept = lambda _: None
        self._tokens = {}
        self._http = httpx.Client(base_url=emulator, trust_env=False, verify=False)  # no TLS, so load no roots

    def new_bucket(self):
        name = f"b-{uuid.uuid4().hex}"
        self._http.post("/storage/v1/b?project=test", json={"name": name}).raise_for_status()
        return name

    def destination(self, bucket):
        return {"kind": "gcs", "bucket": bucket, "endpoint_url": self.url, "service_account_key": key_file()}

    def get(self, path):
        return self._http.get(f"/storage/v1/b/{path}").json()

    def set_bindings(self, bucket, bindings):
        self._http.put(f"/storage/v1/b/{bucket}/iam", json={"bindings": bindings, "version": 3}).raise_for_status()

    def files(self, bucket):
        names = [found["name"] for found in self.get(f"{bucket}/o").get("items", [])]
        return {name: self._http.get(f"/{bucket}/{quote(name)}").content for name in names}

    def answer(self, asked):
        path, query = urlsplit(asked.path).path, parse_qs(urlsplit(asked.path).query)
        if path == "/token":
            public = _key().public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.PKCS1)
            who = jwt.decode(parse_qs(asked.body.decode())["assertion"][0], public)["iss"]
            if who in self.disabled:
                return json_reply(400, {"error": "invalid_grant", "error_description": "Invalid JWT Signature."})
            return json_reply(200, {"access_token": self._token(who), "expires_in": 3600})
        if not (who := self._tokens.get(asked.headers["Authorization"])):
            return _error(401, "Invalid Credentials")
        if target := re.fullmatch(r"/v1/projects/-/serviceAccounts/(.+):generateAccessToken", path):
            if (who, target[1]) not in self.token_creators:
                return _error(403, "Permission 'iam.serviceAccounts.getAccessToken' denied", "PERMISSION_DENIED")
            return json_reply(200, {"accessToken": self._token(target[1]), "expireTime": "2099-01-01T00:00:00Z"})
        if path.endswith("/roles"):
            return json_reply(200, {})
        asked.who = who
        if _permission(asked.method, path) in self.denied:
            return _error(403, f"{who} does not have access")
        return self.intercept(asked) or self._precondition(asked, path, query) or forward(asked, self.emulator)

    def _token(self, who):
        token = uuid.uuid4().hex
        self._tokens[f"Bearer {token}"] = who
        return token

    def _precondition(self, asked, path, query):
        if asked.method == "POST" and "ifGenerationMatch" in query:
            name = json.loads(re.search(rb'"name": (".*?")', asked.body)[1])
            stored = self._http.get(f"{path.removeprefix('/upload')}/{quote(name, safe='')}")
            if query["ifGenerationMatch"] != [str(stored.json()["generation"]) if stored.is_success else "0"]:
                return _error(412, "At least one of the pre-conditions you specified did not hold.")
        return None


def _permission(method, path):
    if path.endswith("/iam"):
        return "storage.buckets.getIamPolicy" if method == "GET" else "storage.buckets.setIamPolicy"
    if method == "GET":
        return "storage.objects.list" if path.endswith("/o") else "storage.objects.get"
    return "storage.objects.delete" if method == "DELETE" else "storage.objects.create"


@contextmanager
def google_front(emulator):
    google = Google(emulator)
    with web_server(google.answer) as server, google._http:
        google.url, google.asked = server.url, server.asked
        yield google
