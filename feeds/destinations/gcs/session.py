"""Signing in to Google Cloud, for any of its clients, and saying what their errors mean."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import google.auth
import requests
from google.api_core.exceptions import GoogleAPICallError, RetryError
from google.auth import impersonated_credentials
from google.auth.credentials import AnonymousCredentials, Credentials
from google.auth.exceptions import DefaultCredentialsError, RefreshError, TransportError
from google.auth.transport.requests import AuthorizedSession, Request
from google.oauth2 import service_account
from requests.adapters import HTTPAdapter

from feeds.base.addresses import CONNECT_SECONDS, QUIET_SECONDS
from feeds.base.errors import Failure, Side
from feeds.base.host import Host
from feeds.base.pinned import pin
from feeds.destinations.accounts import hosting_account, require_endpoint, trusted_account
from feeds.destinations.gcs.account import GoogleAccount
from feeds.destinations.gcs.sign_in import GoogleSignIn, read_key

SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
TIMEOUT = (CONNECT_SECONDS, QUIET_SECONDS)
# Google answers 403 to much besides a missing right, and tells them apart by a reason. Each has its fix, and may pass.
REASONS = {
    **dict.fromkeys(("rateLimitExceeded", "userRateLimitExceeded"), ("Google is limiting requests.", True)),
    "quotaExceeded": ("A quota of the project is used up. Have it raised if this lasts.", True),
    "accessNotConfigured": ("Enable this API in the project.", False),
    "accountDisabled": ("Enable billing for the project.", False),
    "billingNotEnabled": ("Enable billing for the project.", False),
    "retentionPolicyNotMet": ("The bucket's retention policy forbids replacing or deleting the file so soon.", False),
    "duplicate": ("An earlier request arrived, and its answer was lost.", True),
}


def google_session(settings: GoogleSignIn, host: Host, side: Side, hosted_bucket: str = "") -> AuthorizedSession:
    """Give a client both: `Client(credentials=session.credentials, _http=session)`.

    Feedport's own account signs only for a caller that names a bucket which it hosts for this customer.
    """
    signer: GoogleSignIn | GoogleAccount = settings
    if settings.claim:
        if host.keyring.claims.get(settings.claim) is False:
            raise Failure(side, f"{settings.impersonate} is another customer's.", "Give each its own service account.")
        signer = trusted_account(GoogleAccount, host.keyring, settings.account, side)
    elif settings.account:
        if not hosted_bucket:
            fix = "Give a key, or a service account to impersonate."
            raise Failure(side, "Feedport's own account reaches only the buckets that it hosts.", fix)
        signer = hosting_account(GoogleAccount, host.keyring, settings.account, hosted_bucket, side)
    require_endpoint(settings.endpoint_url, signer.endpoint_url, side)
    credentials = _credentials(signer, side)
    is_the_host = isinstance(signer, GoogleAccount) and signer.use_host_identity
    carrier = _TokenCarrier(_guarded(requests.Session(), host, side), settings.endpoint_url, is_the_host)
    if settings.impersonate:
        credentials = impersonated_credentials.Credentials(credentials, settings.impersonate, SCOPES)
    return _guarded(AuthorizedSession(credentials, auth_request=carrier), host, side)


def _credentials(signer: GoogleSignIn | GoogleAccount, side: Side) -> Credentials:
    try:
        if signer.service_account_key:
            return service_account.Credentials.from_service_account_info(
                read_key(signer.service_account_key), scopes=SCOPES
            )
        if isinstance(signer, GoogleAccount):
            return google.auth.default(SCOPES)[0]
    except DefaultCredentialsError:
        fix = "Attach a service account to the machine, or give the cloud account a key."
        raise Failure(Side.FEEDPORT, "Feedport's machine has no Google identity.", fix) from None
    except ValueError:
        raise Failure(side, "The service account's private key is damaged.", "Enter the key file again.") from None
    return AnonymousCredentials()


def _guarded(session: Any, host: Host, side: Side) -> Any:
    adapter = HTTPAdapter()
    pin(adapter.poolmanager, host.addresses, side)
    session.mount("http://", adapter)
    session.mount("https://", adapter)
    session.trust_env, session.max_redirects = False, 0
    return session


class _TokenCarrier(Request):  # type: ignore[misc]
    """Carries the requests for tokens."""

    def __init__(self, session: requests.Session, emulator: str | None, is_the_host: bool) -> None:
        super().__init__(session)
        self._emulator, self._is_the_host = emulator, is_the_host

    def __call__(self, url: str, *args: Any, **options: Any) -> Any:
        parts = urlsplit(url)
        options["timeout"] = TIMEOUT
        if self._is_the_host and parts.hostname != "iamcredentials.googleapis.com":
            # The machine's tokens come from a link-local address. An admin chose that, and no customer names it.
            return Request()(url, *args, **options)
        return super().__call__(self._emulator + parts.path if self._emulator else url, *args, **options)


@contextmanager
def google_errors(side: Side, what: str, right: str) -> Iterator[None]:
    """Raise the block's errors as a `Failure`. `what` is such as "The bucket x", and `right` what the block needs."""
    try:
        yield
    except (GoogleAPICallError, RetryError, RefreshError, TransportError, requests.RequestException) as error:
        raise _failure(error.cause if isinstance(error, RetryError) else error, side, what, right) from None


def _failure(error: Exception, side: Side, what: str, right: str) -> Failure:
    if isinstance(error, RefreshError):
        if "impersonated" in str(error):
            fix = "Give Feedport the Service Account Token Creator role on it, and enable the IAM Credentials API."
            message = "Google would not let Feedport impersonate the service account."
            return Failure(side, message, fix, retry="PERMISSION_DENIED" not in str(error))
        fix = "The key has expired or was deleted, or its service account is disabled. Enter a current key."
        return Failure(side, "Google refused the service account's key.", fix, retry=error.retryable)
    if not isinstance(error, GoogleAPICallError):
        return Failure(side, f"{what} could not be reached.", "Check the network and any endpoint.", retry=True)
    status = int(error.code or 500)
    # An upload's error has no `errors`, only the reply's text.
    said = f"{error.errors} {error.message}"
    for reason, (fix, retry) in REASONS.items():
        if re.search(rf"""reason['"]: ?['"]{reason}\b""", said):
            return Failure(side, f"{what} refused the request ({status}, {reason}).", fix, retry=retry)
    fix = {
        401: "The credentials are wrong or have expired. Enter a current key.",
        403: f"Grant {right} to Feedport's service account.",
        404: "Check its name.",
    }.get(status, f"Google says: {error.message.rpartition(': ')[2][:200]}")
    return Failure(side, f"{what} refused {right} ({status}).", fix, retry=status in (408, 412, 429) or status >= 500)
