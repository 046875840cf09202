"""Other warehouses, by SQLAlchemy URL. A URL can name files, sockets and plug-ins, so only plain ones are taken."""

import re
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field, field_validator

from feeds.base.errors import suggest
from feeds.base.host import Host
from feeds.base.settings import Secret
from feeds.sources.databases.base import Database

if TYPE_CHECKING:
    from feeds.sources.databases.client import Client

# Each driver, with the packages that an operator installs for it and the options that its URL may have.
# A new one also needs a case in `sqlalchemy_client._fenced`.
DRIVERS = {
    "mssql+pymssql": ("pymssql", ()),
    "oracle+oracledb": ("oracledb", ("service_name",)),
    "postgresql+psycopg": ("psycopg", ()),
    "redshift+psycopg2": ("sqlalchemy-redshift and psycopg2-binary", ()),
    "snowflake": ("snowflake-sqlalchemy", ("warehouse", "role")),
}
PLAIN_URL = re.compile(r"[\w+]+://[^:@/?#]+@[A-Za-z0-9_.-]+(:[1-9]\d{0,4})?(/[\w$. -]*){0,2}(\?[\w$.=&-]*)?", re.ASCII)


class SqlalchemyUrl(Database):
    title = "Another warehouse (SQLAlchemy URL)"
    url: str = Field(
        title="URL",
        description=f"Such as mssql+pymssql://reader@db.example.com/shop, with no password. "
        f"It starts with one of: {', '.join(DRIVERS)}.",
    )
    password: Secret = Field(description="The password of the user in the URL. Best a user who may only read.")

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        driver = url.partition("://")[0]
        if driver not in DRIVERS:
            raise ValueError(f"The URL must start with a driver that Feedport knows. {suggest(driver, DRIVERS)}")
        if not PLAIN_URL.fullmatch(url):
            raise ValueError(f"Write it as {driver}://user@host:port/database, and give the password by itself.")
        allowed = DRIVERS[driver][1]
        if any(name not in allowed for name, _ in parse_qsl(urlsplit(url).query, keep_blank_values=True)):
            raise ValueError(f"The URL may have no options{' other than ' if allowed else ''}{' and '.join(allowed)}.")
        return url

    def connect(self, host: Host) -> "Client":
        from feeds.sources.databases.sqlalchemy_client import SqlalchemyClient

        return SqlalchemyClient(self, host)
