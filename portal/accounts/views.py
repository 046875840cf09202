"""The pages on which staff invite people and change their roles."""

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse

from feeds.actions.actor import Actor, Forbidden, Right, Role, right_over
from feeds.base.errors import Refused
from feeds.models import Customer
from feeds.views.forms import offer, show_error
from feeds.views.guards import back, button, page
from feeds.views.lists import page_of, search_of
from portal.accounts import people
from portal.accounts.models import User

PEOPLE_A_PAGE = 50


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(
        coerce=Role,
        help_text="A viewer sees whether deliveries arrived. An operator also sees the data, and may re-export.",
    )
    customer: forms.Field = forms.ModelChoiceField(None, required=False, empty_label="None, for staff and admins")

    def for_actor(self, actor: Actor) -> None:
        roles = [role for role in reversed(Role) if actor.may(right_over(role))]
        offer(self.fields["role"], [(role, role.label) for role in roles])
        offer(self.fields["customer"], Customer.objects.all())


class InviteForm(RoleForm):
    email = forms.EmailField(label="E-mail address", max_length=254)
    field_order = ["email"]


class ChangeForm(RoleForm):
    is_active = forms.BooleanField(label="May sign in", required=False, help_text="Untick it to retire them.")


@page(Right.CONFIGURE)
def people_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    search = search_of(request)
    found = User.objects.filter(Q(email__icontains=search) | Q(customer__name__icontains=search))
    shown = page_of(request, found.select_related("customer"), PEOPLE_A_PAGE)
    return render(request, "people/list.html", {"page": shown, "search": search})


@page(Right.CONFIGURE)
def invite_person(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = InviteForm(request.POST or None)
    form.for_actor(actor)
    if form.is_valid():
        try:
            return _invitation(request, actor, people.add_person(actor, **form.cleaned_data))
        except Refused as error:
            show_error(form, error)
    context = {"title": "Invite a person", "form": form, "submit": "Invite", "cancel": reverse("people")}
    return render(request, "form_page.html", context)


@page(Right.CONFIGURE)
def edit_person(request: HttpRequest, actor: Actor, person: int) -> HttpResponse:
    user = get_object_or_404(User, pk=person)
    if not actor.may(right_over(user.role)):
        raise Forbidden("Only an admin changes staff.")
    form = ChangeForm(request.POST or None, initial={name: getattr(user, name) for name in ChangeForm.base_fields})
    form.for_actor(actor)
    if form.is_valid():
        try:
            people.change_person(actor, user, **form.cleaned_data)
            return redirect("people")
        except Refused as error:
            show_error(form, error)
    context = {"title": user.email, "person": user, "form": form, "cancel": reverse("people")}
    return render(request, "people/person.html", context)


@button(Right.CONFIGURE)
def invite_again(request: HttpRequest, actor: Actor, person: int) -> HttpResponse:
    return _invitation(request, actor, get_object_or_404(User, pk=person))


@button(Right.ADMINISTER)
def remove_second_factor(request: HttpRequest, actor: Actor, person: int) -> HttpResponse:
    people.remove_second_factor(actor, get_object_or_404(User, pk=person))
    return back(request, "They can now sign in with their password alone.")


def _invitation(request: HttpRequest, actor: Actor, user: User) -> HttpResponse:
    return render(request, "people/invited.html", {"person": user, "invitation": people.invite(actor, user)})


urlpatterns = [
    path("", people_page, name="people"),
    path("invite/", invite_person, name="invite_person"),
    path("<int:person>/", edit_person, name="edit_person"),
    path("<int:person>/invite/", invite_again, name="invite_again"),
    path("<int:person>/remove-second-factor/", remove_second_factor, name="remove_second_factor"),
]
