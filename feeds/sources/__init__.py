"""Where rows come from. A new kind is one module and one line here."""

from typing import Annotated

from pydantic import BeforeValidator, SerializeAsAny

from feeds.base.settings import Registry
from feeds.sources.base import Source

SOURCES: Registry[type[Source]] = Registry(
    "kind of source",
    files="feeds.sources.files:Files",
    postgresql="feeds.sources.databases.postgresql:Postgresql",
    mysql="feeds.sources.databases.mysql:Mysql",
    sqlite="feeds.sources.databases.sqlite:Sqlite",
    bigquery="feeds.sources.databases.bigquery:Bigquery",
    sqlalchemy="feeds.sources.databases.sqlalchemy_url:SqlalchemyUrl",
    query="feeds.sources.query:Query",
    shop="feeds.sources.shop:Shop",
)

AnySource = Annotated[SerializeAsAny[Source], BeforeValidator(SOURCES.build)]
