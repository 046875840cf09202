"""Actions on people."""

import secrets
from dataclasses import dataclass

from allauth.account.adapter import get_adapter
from allauth.account.forms import default_token_generator
from allauth.account.models import EmailAddress
from allauth.account.utils import user_pk_to_url_str
from allauth.mfa.models import Authenticator
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import send_mail
from django.core.validators import validate_email
from django.db import transaction
from django.template.loader import render_to_string

from feeds.actions.actor import Actor, Right, Role, check_belonging, right_over
from feeds.actions.audit import audit, differences
from feeds.base.errors import Refused
from feeds.models import Customer
from portal.accounts.models import User


@dataclass(frozen=True)
class Invitation:
    link: str
    was_mailed: bool


@transaction.atomic
def add_person(actor: Actor, email: str, role: Role, customer: Customer | None = None) -> User:
    """Add someone who cannot sign in until they have a password."""
    actor.require(right_over(role))
    email = email.strip().lower()
    try:
        validate_email(email)
    except ValidationError:
        raise Refused(f"'{email}' is not an e-mail address.") from None
    if User.objects.filter(email=email).exists():
        raise Refused(f"{email} has an account already.")
    check_belonging(role, customer)
    user = User(email=email, role=role, customer=customer)
    user.set_unusable_password()
    user.save()
    # Staff vouch for the address. Otherwise allauth would wipe the password at the first single sign-on.
    EmailAddress.objects.create(user=user, email=email, primary=True, verified=True)
    audit(actor, "added", email, customer, [("role", None, role)])
    return user


def invite(actor: Actor, user: User) -> Invitation:
    """A link with which a person sets their password. It is mailed to them too, where mail is set up."""
    actor.require(right_over(user.role))
    # Whoever holds the link can sign in as that person, so staff get one only for an account that is unused.
    if user.last_login:
        actor.require(Right.ADMINISTER)
    if not user.is_active:
        raise Refused(f"{user.email} is retired.", "Bring them back first.")
    key = f"{user_pk_to_url_str(user)}-{default_token_generator.make_token(user)}"
    link = get_adapter().get_reset_password_from_key_url(key)
    audit(actor, "made a sign-in link for", user.email, user.customer)
    text = render_to_string("people/invitation.txt", {"link": link, "inviter": actor.name})
    sent = send_mail("Your Feedport account", text, None, [user.email], fail_silently=True)
    return Invitation(link, was_mailed=settings.CAN_SEND_EMAIL and sent > 0)


@transaction.atomic
def change_person(actor: Actor, user: User, role: Role, customer: Customer | None, is_active: bool) -> None:
    for either in (user.role, role):
        actor.require(right_over(either))
    check_belonging(role, customer)
    before = _facts(user)
    user.role, user.customer, user.is_active = role, customer, is_active
    if changes := list(differences(before, _facts(user))):
        if user.email == actor.name:  # so there is always an admin left
            raise Refused("You cannot change your own role, or retire yourself.", "Ask another admin.")
        user.save()
        audit(actor, "changed", user.email, customer, changes)


def remove_second_factor(actor: Actor, user: User) -> None:
    """For someone who has lost their phone and their recovery codes."""
    actor.require(Right.ADMINISTER)
    Authenticator.objects.filter(user=user).delete()
    audit(actor, "removed the second factor of", user.email, user.customer)


def generate_password(actor: Actor, user: User) -> str:
    actor.require(Right.ADMINISTER)
    password = secrets.token_urlsafe(12)
    user.set_password(password)
    user.save(update_fields=["password"])
    return password


def _facts(user: User) -> dict[str, object]:
    return {"role": str(user.role), "customer": user.customer and user.customer.slug, "active": user.is_active}
