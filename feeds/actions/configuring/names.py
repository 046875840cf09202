"""The names that people give things."""

from typing import Any

from django.db.models import Manager, QuerySet

from feeds.base.errors import Invalid
from feeds.base.settings import check_name


def check_new_name(name: str, *among: "Manager[Any] | QuerySet[Any]") -> None:
    """It must be well formed, and no row of `among` may have it."""
    try:
        check_name(name)
    except ValueError as error:
        raise Invalid((("name",), str(error))) from None
    if any(rows.filter(name=name).exists() for rows in among):
        raise Invalid((("name",), "This name is taken. Choose another."))
