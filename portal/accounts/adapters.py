"""How django-allauth behaves here: nobody signs themselves up."""

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from feeds.models.fields import decrypt, encrypt

WRONG_CODE = "That code is wrong, or has expired."
OTHER_PROOFS = {
    "reauthenticate": "Use your password instead",
    "reauthenticate_by_code": "Get a code by e-mail instead",
    "mfa_reauthenticate": "Use your authenticator app or a recovery code instead",
}
TOO_MANY = "That is too many tries. Wait a few minutes."


class Accounts(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "email_password_mismatch": "The e-mail address or the password is wrong.",
        "enter_current_password": "That is not your current password.",
        "incorrect_password": "That is not your password.",
        "incorrect_code": WRONG_CODE,
        "invalid_password_reset": "That link has been used, or has expired.",
        "rate_limited": TOO_MANY,
        "too_many_login_attempts": TOO_MANY,
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def get_reauthentication_methods(self, user: object) -> list[dict[str, str]]:
        methods = super().get_reauthentication_methods(user)
        return [method | {"description": OTHER_PROOFS[method["id"]]} for method in methods]

    def get_reset_password_from_key_url(self, key: str) -> str:
        person, _, token = key.partition("-")
        return f"{settings.SITE_URL}{reverse('account_reset_password_from_key', args=[person, token])}"


class SingleSignOn(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """Signs in the person who was invited under the address that the provider has verified."""

    def is_open_for_signup(self, request: HttpRequest, sociallogin: object) -> bool:
        return False


class TwoFactor(DefaultMFAAdapter):  # type: ignore[misc]
    error_messages = DefaultMFAAdapter.error_messages | {"incorrect_code": WRONG_CODE}

    def encrypt(self, text: str) -> str:
        return encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return str(decrypt(encrypted_text))
