"""Finds things by the names that people type."""

from typing import TypeVar

from django.db.models import Model, QuerySet

from feeds.base.errors import Refused, suggest
from feeds.models import Connection, Customer, Feed

M = TypeVar("M", bound=Model)


def find_customer(slug: str) -> Customer:
    return _find(Customer.objects.all(), "slug", slug, "There is no customer")


def find_connection(path: str) -> Connection:
    slug, name = _split(path, "CUSTOMER/CONNECTION")
    connections = Connection.objects.filter(customer=find_customer(slug))
    return _find(connections, "name", name, f"{slug} has no connection")


def find_feed(path: str) -> Feed:
    slug, connection, name = _split(path, "CUSTOMER/CONNECTION/FEED")
    feeds = find_connection(f"{slug}/{connection}").feeds.all()
    return _find(feeds, "name", name, f"{slug}/{connection} has no feed")


def _split(path: str, form: str) -> list[str]:
    if path.count("/") != form.count("/"):
        raise Refused(f"'{path}' is not of the form {form}.")
    return path.split("/")


def _find(among: QuerySet[M], field: str, name: str, absent: str) -> M:
    if found := among.filter(**{field: name}).first():
        return found
    raise Refused(f"{absent} '{name}'.", suggest(name, among.values_list(field, flat=True)))
