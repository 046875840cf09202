"""Actions on people."""

import secrets

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction

from feeds.actions.actor import CUSTOMER_ROLES, Actor, Right, Role
from feeds.actions.audit import audit
from feeds.base.errors import Refused
from feeds.models import Customer
from portal.accounts.models import User


@transaction.atomic
def add_person(actor: Actor, email: str, role: Role, customer: Customer | None = None) -> User:
    """Add someone who cannot sign in until they have a password."""
    _require_right_over(actor, role)
    email = email.strip().lower()
    try:
        validate_email(email)
    except ValidationError:
        raise Refused(f"'{email}' is not an e-mail address.") from None
    if User.objects.filter(email=email).exists():
        raise Refused(f"{email} has an account already.")
    if (role in CUSTOMER_ROLES) != (customer is not None):
        raise Refused("Operators and viewers belong to one customer. Admins and staff belong to none.")
    user = User(email=email, role=role, customer=customer)
    user.set_unusable_password()
    user.save()
    audit(actor, "added", email, customer, [("role", None, role)])
    return user


def generate_password(actor: Actor, user: User) -> str:
    actor.require(Right.ADMINISTER)
    password = secrets.token_urlsafe(12)
    user.set_password(password)
    user.save(update_fields=["password"])
    return password


def _require_right_over(actor: Actor, role: str) -> None:
    actor.require(Right.CONFIGURE if role in CUSTOMER_ROLES else Right.ADMINISTER)
