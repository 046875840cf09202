"""A strict stand-in for Lexer's File Upload API: the API on one port, and the store that it points to on another."""

import json
import re
import secrets
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.support.shop import parse_lines
from tests.support.web import Reply, web_server

TOKEN = "lexer-activity-token"
NAME = re.compile(r"[A-Za-z0-9_]+-\d{8}(T\d{6})?(-[a-z]+)?\.(nd)?json")
RECORD_TYPES = {
    *("customer_record", "product", "purchase", "return"),
    *(f"email_{event}" for event in ("subscribe", "send", "open", "click", "bounce")),
    *(f"sms_{event}" for event in ("subscribe", "send", "click")),
}


@dataclass
class Lexer:
    """Add a `Reply` to `failures["ask"]` or `["put"]`, and the next such request gets it and has no effect.

    One in `failures["answer"]` takes the place of the reply to a PUT that did arrive.
    """

    max_size: int = 5 * 10**9
    failures: dict = field(default_factory=lambda: {"ask": [], "put": [], "answer": []})
    received: list = field(default_factory=list)  # each upload's request, with its `body`
    complaints: list = field(default_factory=list)
    _granted: dict = field(default_factory=dict)
    api = store = None

    def route(self, **settings):
        return {
            "kind": "upload_api",
            "url": f"{self.api.url}/v1/uploads",
            "token": TOKEN,
            "dataset_id": "d1",
        } | settings

    @property
    def names(self):
        return [upload["filename"] for upload in self.received]

    def _refuse(self, status, why):
        self.complaints.append(why)
        return Reply(status)

    def ask(self, asked):
        if (asked.method, asked.path) != ("POST", "/v1/uploads"):
            return self._refuse(404, f"{asked.method} {asked.path}")
        if asked.headers["Auth-Api-Token"] != TOKEN:
            return Reply(401)
        if asked.headers["Content-Type"] != "application/json":
            return self._refuse(415, "The request is not JSON.")
        request = json.loads(asked.body)
        if set(request) - {"filename", "destination"} or not NAME.fullmatch(request.get("filename", "")):
            return self._refuse(422, f"Bad request: {request}")
        if "destination" in request and not _is_destination(request["destination"]):
            return self._refuse(422, f"Bad destination: {request}")
        if self.failures["ask"]:
            return self.failures["ask"].pop(0)
        path = f"/upload%2F{len(self.api.asked)}?Expires=1&Signature={secrets.token_hex(8)}%3D"
        self._granted[path] = request
        answer = json.dumps({"id": len(self.api.asked), "url": self.store.url + path})
        return Reply(201, answer.replace("&", "\\u0026").encode())

    def put(self, asked):
        if asked.method != "PUT" or asked.path not in self._granted:
            return self._refuse(403, "The address was changed, used twice or never given.")
        request = self._granted.pop(asked.path)
        if extra := {"Auth-Api-Token", "Authorization", "Content-Type", "Transfer-Encoding"} & set(asked.headers):
            return self._refuse(403, f"Unsigned headers: {extra}")
        if "Content-Length" not in asked.headers:
            return self._refuse(411, "No Content-Length.")
        if len(asked.body) > self.max_size:
            return self._refuse(400, "Too large.")
        if self.failures["put"]:
            return self.failures["put"].pop(0)
        if not all(isinstance(record, dict) and "records" not in record for record in parse_lines(asked.body)):
            return self._refuse(400, "Not one bare record on each line.")
        self.received.append(request | {"body": asked.body})
        return self.failures["answer"].pop(0) if self.failures["answer"] else Reply(200)


def _is_destination(given):
    has_keys = set(given) == {"destination_type", "dataset_id", "record_type"} and isinstance(given["dataset_id"], str)
    return has_keys and given["destination_type"] == "dataset_load" and given["record_type"] in RECORD_TYPES


@contextmanager
def lexer_server():
    lexer = Lexer()
    with web_server(lexer.ask) as lexer.api, web_server(lexer.put) as lexer.store:
        yield lexer
