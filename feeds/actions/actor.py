"""Who is acting, and what they may do."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto

from django.db import models
from django_scopes import scope, scopes_disabled

from feeds.base.errors import Invalid, Refused
from feeds.models import Customer


class Role(models.TextChoices):
    ADMIN = "admin"
    STAFF = "staff"
    OPERATOR = "operator", "Customer operator"
    VIEWER = "viewer", "Customer viewer"


class Right(Enum):
    SEE_STATUS = auto()
    SEE_DATA = auto()
    EXPORT = auto()
    CONFIGURE = auto()
    ADMINISTER = auto()


RIGHTS = {
    Role.VIEWER: {Right.SEE_STATUS},
    Role.OPERATOR: {Right.SEE_STATUS, Right.SEE_DATA, Right.EXPORT},
    Role.STAFF: set(Right) - {Right.ADMINISTER},
    Role.ADMIN: set(Right),
}
CUSTOMER_ROLES = (Role.OPERATOR, Role.VIEWER)


def right_over(role: str) -> Right:
    """What it takes to give this role to a person or a token, or to change one that has it."""
    return Right.CONFIGURE if role in CUSTOMER_ROLES else Right.ADMINISTER


def check_belonging(role: Role, customer: Customer | None) -> None:
    if (role in CUSTOMER_ROLES) != (customer is not None):
        raise Invalid((("customer",), "Operators and viewers belong to one customer. Admins and staff belong to none."))


class Forbidden(Refused):
    """The actor lacks the right."""


@dataclass(frozen=True)
class Actor:
    name: str
    role: Role
    customer_id: int | None = None

    @property
    def is_staff(self) -> bool:
        return self.role not in CUSTOMER_ROLES

    def may(self, right: Right, customer: Customer | None = None) -> bool:
        is_theirs = self.is_staff or customer is None or customer.pk == self.customer_id
        return is_theirs and right in RIGHTS[self.role]

    def require(self, right: Right, customer: Customer | None = None) -> None:
        if not self.may(right, customer):
            raise Forbidden("Your role does not allow this.", "Ask an admin.")

    def scope(self) -> AbstractContextManager[None]:
        """Limits every query in the block to the rows that this actor may see."""
        # A list, because to django-scopes a customer of None would mean all of them.
        limited: AbstractContextManager[None] = (
            scopes_disabled() if self.is_staff else scope(customer=[self.customer_id])
        )
        return limited


COMMAND_LINE = Actor("command line", Role.ADMIN)
FEEDPORT = Actor("Feedport", Role.ADMIN)
