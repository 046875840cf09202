"""Managers whose queries fail unless a scope says whose rows they may see."""

from typing import TYPE_CHECKING, TypeVar

from django.db import models
from django_scopes import ScopedManager

M = TypeVar("M", bound=models.Model)

# django-scopes makes its classes inside a function, where type checkers cannot see them.
if TYPE_CHECKING:
    from django.db.models import Manager as _ByKey
    from django.db.models import Manager as _ByOwner
else:
    _ByOwner, _ByKey = type(ScopedManager(customer="customer")), type(ScopedManager(customer="pk"))


class OwnedManager(_ByOwner[M]):
    pass


class CustomerManager(_ByKey[M]):
    pass
