"""Settings of every kind that reaches out, all pointed at one server, with a marker in every secret."""

import json
from contextlib import contextmanager
from urllib.parse import quote

from feeds.actions.actor import COMMAND_LINE
from feeds.actions.alerts.choices import add_channel
from feeds.actions.destinations.hosting import save_account
from feeds.destinations.accounts import ACCOUNTS
from feeds.models import AlertKind
from tests.support.gcs import key_file
from tests.support.shop import SALES, SOURCE
from tests.support.web import Reply, web_server

MARKER = "Planted5ecret"
ANYTHING = {"schema": {"type": "object"}}


@contextmanager
def telltale_server(status=400):
    """Counts `connections`, quotes each request in its answer, and hangs up on what is not HTTP."""

    def answer(asked):
        heard = f"{asked.path} {' '.join(asked.headers.values())}"
        body = {"errors": [heard], "message": heard, "error": {"message": heard}}
        return Reply(server.status, json.dumps(body).encode(), {"Connection": "close"})

    def count(*_):
        server.connections += 1
        return True

    with web_server(answer) as server:
        server.status, server.connections, server.verify_request = status, 0, count
        server.RequestHandlerClass.timeout = 0.5
        server.RequestHandlerClass.log_message = lambda *_: None
        yield server


class Kinds:
    def __init__(self, port, host="127.0.0.1"):
        self.url = url = f"http://{host}:{port}"
        server = {"host": host, "port": port, "password": MARKER}
        aws = {"endpoint_url": url, "access_key_id": MARKER, "secret_access_key": MARKER}
        google = {"endpoint_url": url, "service_account_key": key_file(private_key_id=MARKER), "project": "shop-1"}
        database = {**server, "database": "shop", "user": "reader", "table": "orders"}
        boxalino = {"account": "shop", "api_key": MARKER, "api_secret": MARKER}
        boxalino |= dict.fromkeys(["full_url", "delta_url", "process_url"], url)
        web = {"kind": "http", "secret": MARKER, "auth_name": "key"}

        self.destinations = {
            "s3": {"kind": "s3", "bucket": "files", **aws},
            "role": {"kind": "s3", "bucket": "other", "role_arn": "arn:aws:iam::111122223333:role/feedport", **aws},
            "gcs": {"kind": "gcs", "bucket": "more", **google},
            "sftp": {"kind": "sftp", "username": "shop", "host_key": f"SHA256:{'A' * 43}", **server},
            **{auth: {**web, "url": f"{url}/{auth}", "auth": auth} for auth in ("basic", "bearer", "header", "query")},
        }
        warehouse = f"postgresql+psycopg://reader@{host}:{port}/shop"
        self.sources = {
            "postgresql": {"kind": "postgresql", **database},
            "mysql": {"kind": "mysql", **database},
            "bigquery": {"kind": "bigquery", "dataset": "shop", "table": "orders", **google},
            "sqlalchemy": {"kind": "sqlalchemy", "url": warehouse, "password": MARKER, "table": "orders"},
            **{
                name: SOURCE | {"path": "orders.csv", "store": self.destinations[name]}
                for name in ("s3", "gcs", "sftp", "query")
            },
        }
        self.routes = {
            ("boxalino", "direct"): boxalino,
            ("boxalino", "bigquery"): boxalino | {"project": "shop-1", "bigquery_url": url},
            ("lexer", "upload_api"): {"token": MARKER, "url": url},
        }
        self.accounts = {"aws": aws, "google": google}
        self.channels = {"webhook": f"{url}/{MARKER}", "apprise": f"json://{host}:{port}/{quote(MARKER)}"}

    def definition(self):
        """Each connection has the one feed `sales`, and reaches the server in one way."""
        connections = {f"to-{name}": _eram(place) for name, place in self.destinations.items()}
        for name in self.sources:
            connections[f"from-{name}"] = _eram({"kind": "folder", "path": name}, source=name)
        for (partner, kind), settings in self.routes.items():
            route = {"partner": partner, "route": {"kind": kind, **settings}}
            connections[kind] = route | {"feeds": {"sales": _FEEDS[partner]}}
        connections["bigquery"]["destination"] = self.destinations["gcs"] | {"bucket": "loads"}
        sources = self.sources | {"orders": SOURCE}
        return {"customer": "shop", "timezone": "Europe/London", "sources": sources, "connections": connections}

    def add_accounts(self):
        built = {kind: ACCOUNTS.build({"kind": kind, **settings}) for kind, settings in self.accounts.items()}
        return [save_account(COMMAND_LINE, kind, settings, is_new=True) for kind, settings in built.items()]

    def add_channels(self, customer):
        """Each with its signing secret."""
        kinds = AlertKind.values
        return [add_channel(COMMAND_LINE, customer, kind, kind, url, kinds) for kind, url in self.channels.items()]


def _eram(destination, source="orders"):
    feeds = {"sales": {"documents": [SALES | {"source": source}]}}
    return {"partner": "eram", "destination": destination, "feeds": feeds}


_ORDER = {"source": "orders", "each": "order", "fields": {"internal_id": "order"}, **ANYTHING}
_FEEDS = {
    "boxalino": {"window": "all", "documents": [_ORDER | {"type": "doc_order"}]},
    "lexer": {"documents": [SALES | {"type": "purchase"} | ANYTHING]},
}
