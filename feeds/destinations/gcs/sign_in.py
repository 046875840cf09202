"""How Feedport signs in to Google Cloud. `session.google_session` turns these settings into a session."""

import json
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from feeds.base.settings import Json, Name, Secret, Settings, shaped
from feeds.destinations.base import Endpoint

TOKEN_ADDRESSES = ("https://oauth2.googleapis.com/token", "https://accounts.google.com/o/oauth2/token")
IMPERSONATED = "service-account/"
SERVICE_ACCOUNT = r"[a-z0-9][a-z0-9._-]*@[a-z0-9.-]+\.gserviceaccount\.com"


def read_key(key: SecretStr) -> Json:
    """Only the parts of a key file that sign. Its other parts could name any address or program."""
    try:
        given = json.loads(key.get_secret_value().lstrip("\ufeff"))
        kept = {part: str(given[part]) for part in ("type", "client_email", "private_key", "token_uri")}
    except json.JSONDecodeError as error:
        raise ValueError(f"Line {error.lineno} is not JSON. Paste the whole key file, and nothing else.") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ValueError("Paste the whole JSON key file of a service account.") from None
    if kept["type"] != "service_account" or kept["token_uri"] not in TOKEN_ADDRESSES:
        raise ValueError("Give a service account's key file as Google made it, with Google's own token_uri.")
    return kept | {part: str(given[part]) for part in ("private_key_id", "project_id") if part in given}


def _check_key(key: SecretStr) -> SecretStr:
    if key.get_secret_value() != str(key):  # stored settings are read with their secrets masked
        read_key(key)
    return key


KeyFile = Annotated[Secret, AfterValidator(_check_key)]
ServiceAccount = Annotated[str, shaped(SERVICE_ACCOUNT, "an address like name@project.iam.gserviceaccount.com")]
Project = Annotated[str, shaped(r"[a-z][a-z0-9.:-]{2,62}", "the project's id, such as my-project-123")]


class GoogleSignIn(Settings):
    service_account_key: KeyFile | None = Field(
        None,
        description="The JSON key file of the service account that Feedport signs in as. Or impersonate one.",
        json_schema_extra={"multiline": True},
    )
    impersonate: ServiceAccount | None = Field(
        None, description="A service account that lets Feedport create its tokens. Only one customer can use it."
    )
    account: Name | None = Field(
        None, description="Which of Feedport's cloud accounts hosts the bucket or does the impersonating."
    )
    endpoint_url: Endpoint | None = Field(None, description="Only for an emulator. Sign-in then goes there too.")

    @model_validator(mode="after")
    def _check_identity(self) -> Self:
        if not (self.service_account_key or self.impersonate or self.account or self.endpoint_url):
            raise ValueError("Give a `service_account_key`, or a service account to `impersonate`.")
        if self.service_account_key and self.account:
            raise ValueError("Give a key or an `account`, not both.")
        return self

    @property
    def claim(self) -> str | None:
        """Google has no ExternalId, so a service account that trusts Feedport is bound to its first customer."""
        return IMPERSONATED + self.impersonate if self.impersonate and not self.service_account_key else None

    def signs_as(self) -> str | None:
        """Needs the secrets."""
        if self.impersonate or not self.service_account_key:
            return self.impersonate
        return str(read_key(self.service_account_key)["client_email"])
