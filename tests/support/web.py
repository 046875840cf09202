"""A web server on loopback, whose answers the test gives."""

import json
import threading
from base64 import b64encode
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from hashlib import sha256
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


@dataclass
class Asked:
    method: str
    path: str
    headers: Message
    body: bytes


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)


def json_reply(status, body, **headers):
    return Reply(status, json.dumps(body).encode(), {"Content-Type": "application/json", **headers})


@contextmanager
def web_server(answer, tls=None):
    """Yields the server, with its `url` and all that it was `asked`. `answer` turns an `Asked` into a `Reply`."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def respond(self):
            size = int(self.headers.get("Content-Length", 0))
            asked = Asked(self.command, self.path, self.headers, self.rfile.read(size))
            if len(asked.body) < size:
                self.close_connection = True
                return
            server.asked.append(asked)
            reply = answer(asked)
            with suppress(ConnectionError):
                self.send_response_only(reply.status)
                for name, value in ({"Content-Length": len(reply.body)} | reply.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else reply.body)

        do_GET = do_HEAD = do_PUT = do_POST = do_PATCH = do_DELETE = respond

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url, server.asked = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def forward(asked, url):
    """The reply of the server at `url` to the very same request, so that its signature holds."""
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        headers = {name: value for name, value in asked.headers.items() if name != "Expect"}
        connection.request(asked.method, asked.path, asked.body, headers)
        reply = connection.getresponse()
        dropped = ("transfer-encoding", "connection")
        headers = {name.title(): value for name, value in reply.getheaders() if name.lower() not in dropped}
        return Reply(reply.status, reply.read(), headers)


def file_server(files):
    """An `answer` that keeps what is PUT in `files`, by path, and checks its digest."""

    def answer(asked):
        if asked.method == "PUT":
            if asked.headers["Content-Digest"] != f"sha-256=:{b64encode(sha256(asked.body).digest()).decode()}:":
                return Reply(400)
            files[unquote(asked.path)] = asked.body
            return Reply(201)
        if unquote(asked.path) not in files:
            return Reply(404)
        return Reply(200, (files.pop if asked.method == "DELETE" else files.get)(unquote(asked.path)))

    return answer
