"""Invitations, signing in, and who may change whom."""

import re
import time
from urllib.parse import urlsplit

import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.test import Client
from django.urls import reverse

from portal.accounts.models import User

EMAIL, PASSWORD = "buyer@shop.example", "seven green lanterns"


def follow_link(client, text, password):
    link = urlsplit(re.search(r"http://\S+/key/[\w-]+/", text)[0]).path
    form = client.get(link, follow=True).request["PATH_INFO"]
    return client.post(form, {"password1": password, "password2": password}, follow=True)


def signs_in(password=PASSWORD, client=None):
    client = client or Client()
    client.post(reverse("account_login"), {"login": EMAIL.upper(), "password": password})
    return "_auth_user_id" in client.session


@pytest.fixture
def invited(shop, sign_in, mailoutbox):
    shop.define()
    sign_in("staff").post(reverse("invite_person"), {"email": EMAIL, "role": "viewer", "customer": shop.customer.pk})
    client = Client()
    client.first_page = follow_link(client, mailoutbox[0].body, PASSWORD)
    return client


def test_an_invitation_works_once_and_leads_to_the_customers_page(invited, mailoutbox):
    assert "Days and times are those of Europe/London" in invited.first_page.text
    assert signs_in()
    follow_link(Client(), mailoutbox[0].body, "another long password")
    assert not signs_in("another long password")


def test_a_forgotten_password_is_reset_by_mail(invited, mailoutbox):
    for email in (EMAIL, "stranger@shop.example"):
        Client().post(reverse("account_reset_password"), {"email": email})
    assert len(mailoutbox) == 2
    follow_link(Client(), mailoutbox[1].body, "another long password")
    assert signs_in("another long password") and not signs_in()


def test_guessing_is_throttled(invited):
    for _ in range(5):
        assert not signs_in("wrong")
    assert not signs_in()


def test_nobody_signs_up_or_changes_their_address(invited):
    Client().post("/accounts/signup/", {"email": "new@shop.example", "password1": PASSWORD})
    assert not User.objects.filter(email="new@shop.example").exists()
    assert invited.post("/accounts/email/", {"email": "admin@shop.example", "action_add": ""}).status_code == 404
    assert invited.get("/accounts/3rdparty/").status_code == 404


def test_a_second_factor_is_stored_encrypted_and_asked_for(invited):
    client = Client()
    signs_in(client=client)
    client.post(reverse("account_reauthenticate"), {"password": PASSWORD})
    secret = client.get(reverse("mfa_activate_totp")).context["form"].secret
    client.post(reverse("mfa_activate_totp"), {"code": format_hotp_value(hotp_value(secret, int(time.time()) // 30))})
    assert secret not in str(Authenticator.objects.get(type="totp").data)
    assert "Use your authenticator app or a recovery code" in client.get(reverse("account_reauthenticate")).text
    assert not signs_in()


def test_staff_cannot_raise_anyone_or_take_over_an_account(invited, sign_in):
    staff, admin, person = sign_in("staff"), sign_in("admin").user, User.objects.get(email=EMAIL)
    staff.post(reverse("invite_person"), {"email": "boss@feedport.example", "role": "admin"})
    staff.post(reverse("edit_person", args=[person.pk]), {"role": "staff", "is_active": "on"})
    assert list(User.objects.filter(role__in=["admin", "staff"])) == [admin, staff.user]
    for name, user in (("edit_person", admin), ("invite_again", admin), ("invite_again", person)):
        assert staff.post(reverse(name, args=[user.pk])).status_code == 403


def test_a_retired_person_is_signed_out_and_the_last_admin_stays(invited, sign_in, shop):
    admin = sign_in("admin")
    person = User.objects.get(email=EMAIL)
    admin.post(reverse("edit_person", args=[person.pk]), {"role": "viewer", "customer": shop.customer.pk})
    assert invited.get("/").url.startswith("/accounts/login/") and not signs_in()
    assert "your own role" in admin.post(reverse("edit_person", args=[admin.user.pk]), {"role": "staff"}).text


def test_a_code_by_mail_confirms_who_is_turning_on_a_second_factor(invited, mailoutbox, settings):
    settings.ACCOUNT_REAUTHENTICATION_METHODS = {"password", "code"}
    assert "Confirm that it is you" in invited.get(reverse("mfa_activate_totp"), follow=True).text
    asking = invited.post(reverse("account_request_reauthentication_code"), {"recipient": EMAIL}, follow=True)
    assert f"sent to {EMAIL}" in asking.text and 'name="code"' in asking.text
    invited.post(asking.request["PATH_INFO"], {"code": mailoutbox[-1].body.split("\n\n")[1]})
    assert "Scan this" in invited.get(reverse("mfa_activate_totp")).text
