"""Searching and paging, the same on every list."""

from typing import Any, TypeVar

from django.core.paginator import Page, Paginator
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

M = TypeVar("M", bound=Model)
MAX_WORDS = 10


def search_of(request: HttpRequest) -> str:
    return request.GET.get("q", "").replace("\0", "").strip()  # PostgreSQL refuses a NUL


def with_every_word(rows: QuerySet[M], search: str, *fields: str) -> QuerySet[M]:
    """Each word may be in any of the fields."""
    for word in search.split()[:MAX_WORDS]:
        rows = rows.filter(Q.create([(f"{field}__icontains", word) for field in fields], Q.OR))
    return rows


def page_of(request: HttpRequest, rows: "QuerySet[Any] | list[Any]", size: int) -> "Page[Any]":
    return Paginator(rows, size).get_page(request.GET.get("page"))
