"""People, and what they did."""

import datetime as dt

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from feeds.actions.actor import Right, Role
from feeds.api import shapes
from feeds.api.guards import Request, customer_at, given, needs, paged
from feeds.models import AuditEntry, Customer
from portal.accounts import people
from portal.accounts.models import User

router = Router(tags=["People"])


class Person(Schema):
    id: int
    email: str
    role: Role
    customer: str | None = Field(None, alias="customer.slug")
    is_active: bool
    last_login: dt.datetime | None


class Belonging(Schema, extra="forbid"):
    role: Role
    customer: str | None = Field(None, description="For an operator or viewer.")

    def find_customer(self) -> Customer | None:
        return customer_at(self.customer) if self.customer else None


class NewPerson(Belonging):
    email: str = Field(max_length=254)


class PersonChange(Belonging):
    is_active: bool


class Invitation(Schema):
    link: str
    was_mailed: bool


@router.get("/me", response=shapes.Me)
@needs(Right.SEE_STATUS)
def get_token(request: Request) -> shapes.Me:
    """The token's own role and customer."""
    customer = Customer.objects.filter(pk=request.actor.customer_id or 0).first()
    return shapes.Me(name=request.actor.name, role=request.actor.role, customer=customer.slug if customer else None)


@router.get("/people", response=list[Person])
@needs(Right.CONFIGURE)
@paged
def list_people(request: Request, customer: str | None = None) -> QuerySet[User]:
    return User.objects.filter(**given(customer__slug=customer)).select_related("customer")


@router.post("/people", response={201: Person})
@needs(Right.CONFIGURE)
def add_person(request: Request, body: NewPerson) -> User:
    """They cannot sign in with a password until they are invited."""
    return people.add_person(request.actor, body.email, body.role, body.find_customer())


@router.put("/people/{person}", response=Person)
@needs(Right.CONFIGURE)
def change_person(request: Request, person: int, body: PersonChange) -> User:
    found = get_object_or_404(User, pk=person)
    people.change_person(request.actor, found, body.role, body.find_customer(), body.is_active)
    return found


@router.post("/people/{person}/invite", response=Invitation)
@needs(Right.CONFIGURE)
def invite(request: Request, person: int) -> people.Invitation:
    """A link with which they set their password. It is mailed too, where mail is set up."""
    return people.invite(request.actor, get_object_or_404(User, pk=person))


@router.get("/audit", response=list[shapes.AuditEntry])
@needs(Right.CONFIGURE)
@paged
def list_audit(request: Request, customer: str | None = None) -> QuerySet[AuditEntry]:
    return AuditEntry.objects.filter(**given(customer__slug=customer)).select_related("customer")
