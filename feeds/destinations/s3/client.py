"""Signing in to S3, and saying what its errors mean."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import boto3
import botocore.session
from botocore import UNSIGNED
from botocore.config import Config
from botocore.credentials import Credentials, ReadOnlyCredentials
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, SSLError
from botocore.loaders import create_loader
from botocore.parsers import ResponseParserError

from feeds.base.addresses import CONNECT_SECONDS, QUIET_SECONDS
from feeds.base.errors import Failure, Side
from feeds.base.host import Host
from feeds.base.pinned import pin
from feeds.destinations.accounts import hosting_account, require_endpoint, trusted_account
from feeds.destinations.s3 import S3
from feeds.destinations.s3.account import AwsAccount

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

RENEW_EARLY = timedelta(minutes=10)
EXPIRED = ("ExpiredToken", "TokenRefreshRequired", "InvalidToken", "InvalidTokenId")
UNKNOWN_KEY = "The access key is wrong, expired or revoked. Enter a current one."
FIXES = {
    "NoSuchBucket": "Check the bucket's name.",
    "InvalidAccessKeyId": UNKNOWN_KEY,
    "InvalidClientTokenId": UNKNOWN_KEY,
    "SignatureDoesNotMatch": "Check the secret access key.",
    "RequestTimeTooSkewed": "Set the clock of Feedport's machine right.",
    "AccessControlListNotSupported": "The bucket has ACLs switched off. Set `acl: none`.",
    "RegionDisabledException": "Activate STS for this region, in the IAM settings of the role's account.",
    "NotImplemented": "The store lacks a feature. Try `checksums: md5`, `encryption: bucket` and `acl: none`.",
    **dict.fromkeys(EXPIRED, "The credentials have expired. Enter a current key."),
    **dict.fromkeys(
        ["AuthorizationHeaderMalformed", "PermanentRedirect", "IllegalLocationConstraintException", "InvalidRegion"],
        "Check the bucket's region.",
    ),
}
PASSING = ("RequestTimeout", "BadDigest", "XAmzContentChecksumMismatch", "IncompleteBody", "NoSuchUpload")
LOADER = create_loader()  # keeps the descriptions of AWS's services, which each session would otherwise parse again


class Aws:
    """Clients that sign as the destination's settings say, and obey the address rule."""

    def __init__(self, settings: S3, host: Host, side: Side) -> None:
        self._settings, self._host, self.side = settings, host, side
        self._clients: list[Any] = []
        self.where: dict[str, Any] = {"Bucket": settings.bucket}
        if settings.expected_owner:
            self.where["ExpectedBucketOwner"] = settings.expected_owner
        session = self._session()
        role = self._assume(session) if settings.role_arn else None
        self.s3: S3Client = self._client(_new_session(role=role) if role else session, "s3")
        self._any_session = session
        if role:
            self.s3.meta.events.register_first("needs-retry.s3", role.retry_if_expired)

    def close(self) -> None:
        for client in self._clients:
            client.close()

    def anonymous(self) -> "S3Client":
        client: S3Client = self._client(self._any_session, "s3", UNSIGNED)
        return client

    def _session(self) -> boto3.Session:
        signer: S3 | AwsAccount = self._settings
        settings, keyring = self._settings, self._host.keyring
        if not settings.access_key_id:
            if settings.role_arn:
                signer = trusted_account(AwsAccount, keyring, settings.account, self.side)
            else:
                signer = hosting_account(AwsAccount, keyring, settings.account or "", settings.bucket, self.side)
            require_endpoint(settings.endpoint_url, signer.endpoint_url, self.side)
            if signer.use_host_identity:
                return _new_session()
        assert signer.access_key_id and signer.secret_access_key
        key, secret = (part.get_secret_value().strip() for part in (signer.access_key_id, signer.secret_access_key))
        if not (key.isascii() and key.isprintable()):  # it goes in a header, whose error would quote it
            raise Failure(self.side, "The access key holds characters that no key has.", "Enter it again.")
        return _new_session(key, secret)

    def _client(self, session: boto3.Session, service: Any, signature: Any = None) -> Any:
        settings = self._settings
        config = Config(
            signature_version=signature or ("s3v4" if service == "s3" else "v4"),
            s3={"addressing_style": "path" if settings.endpoint_url else "auto"},
            connect_timeout=CONNECT_SECONDS,
            read_timeout=QUIET_SECONDS,
            retries={"mode": "standard", "total_max_attempts": 3},
            max_pool_connections=16,
            proxies={},
            # Uploads bring their own checksums. boto3's default ones break some compatible stores.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        with self.using("a connection"):
            client = session.client(service, settings.region, endpoint_url=settings.endpoint_url, config=config)
        pin(client._endpoint.http_session._manager, self._host.addresses, self.side)
        client.meta.events.register_first("needs-retry", _raise_our_own)
        self._clients.append(client)
        return client

    def _assume(self, session: boto3.Session) -> "_Role":
        role = _Role(self._client(session, "sts"), self._settings, self._host.keyring.external_id, self.side)
        with self.using("sts:AssumeRole"):
            role.get_frozen_credentials()
            role.refuse_if_open()
        return role

    @contextmanager
    def using(self, right: str) -> Iterator[None]:
        """Raise the block's errors as a `Failure`. They are not chained, since a store's reply can quote a key."""
        bucket = f"The bucket {self._settings.bucket}"
        try:
            yield
        except ClientError as error:
            code, status = code_of(error), status_of(error)
            retry = (
                code in PASSING
                or _is_throttled(error)
                or status in (408, 409, 412, 429)
                or (status >= 500 and status != 501)
            )
            message = f"{bucket} refused {right} ({code[:60]})."
            raise Failure(self.side, message, self._fix(error, right), retry=retry) from None
        except ResponseParserError:
            message = f"{bucket} gave an answer to {right} that is not S3's."
            raise Failure(self.side, message, "Check the endpoint.", retry=True) from None
        except NoCredentialsError:
            fix = "Give the machine a role, or give the cloud account a key."
            raise Failure(Side.FEEDPORT, "Feedport's machine has no AWS identity.", fix) from None
        except SSLError as error:
            fix = "Check the endpoint. An operator can trust a private authority with AWS_CA_BUNDLE."
            retry = "CERTIFICATE_VERIFY_FAILED" not in str(error)
            raise Failure(self.side, f"{bucket} could not be reached securely: {error}", fix, retry=retry) from None
        except BotoCoreError as error:
            fix = "Check the region, the endpoint and the network."
            raise Failure(self.side, f"{bucket} could not be reached: {error}", fix, retry=True) from None

    def _fix(self, error: ClientError, right: str) -> str:
        settings, code = self._settings, code_of(error)
        if code in FIXES:
            return FIXES[code]
        if _is_throttled(error):
            return "AWS is limiting requests."
        if "kms" in f"{code} {error.response['Error'].get('Message')}".lower():
            return "Check the KMS key, and allow kms:GenerateDataKey and kms:Decrypt on it for Feedport."
        if status_of(error) != 403:
            is_upload = status_of(error) == 400 and right == "s3:PutObject" and settings.checksums != "md5"
            return "If the store is not AWS, try `checksums: md5`." if is_upload else "Ask the store's owner why."
        fix = f"Allow {right} for this {'role' if settings.role_arn else 'key'}."
        if right == "s3:PutObject" and settings.acl == "none":
            fix += " If the bucket demands it, set `acl: bucket-owner-full-control` or `encryption`."
        elif right == "s3:PutObject":
            fix += " With an ACL it needs s3:PutObjectAcl too."
        elif right == "s3:GetObject" and settings.kms_key:  # a reply to HEAD does not say which of the two is missing
            fix += " It needs kms:Decrypt on the KMS key too."
        return fix + (f" Check that account {settings.expected_owner} owns the bucket." * bool(settings.expected_owner))


class _Role(Credentials):
    """A role's credentials, renewed before they run out, and whenever the store says that they have."""

    def __init__(self, sts: Any, settings: S3, external_id: str, side: Side) -> None:
        super().__init__("", "")
        self._sts, self._arn, self._external_id, self._side = sts, settings.role_arn, external_id, side
        self._lock = threading.Lock()
        self._renew_at: datetime | None = None

    def load_credentials(self) -> "_Role":
        return self

    def get_frozen_credentials(self) -> ReadOnlyCredentials:
        with self._lock:
            if not self._renew_at or self._renew_at < datetime.now(UTC):
                if not (given := self._ask(ExternalId=self._external_id)):
                    fix = f"Its trust policy must allow Feedport, with the ExternalId {self._external_id}."
                    raise Failure(self._side, f"The role {self._arn} cannot be assumed.", fix)
                self.access_key, self.secret_key = given["AccessKeyId"], given["SecretAccessKey"]
                self.token, self._renew_at = given["SessionToken"], given["Expiration"] - RENEW_EARLY
            return super().get_frozen_credentials()

    def refuse_if_open(self) -> None:
        """Any customer could name a role that asks for no ExternalId, or takes any, and Feedport would assume it."""
        if self._ask() or self._ask(ExternalId=str(uuid.uuid4())):
            fix = f"Make its trust policy require that sts:ExternalId equals {self._external_id}."
            raise Failure(self._side, f"The role {self._arn} works without this customer's ExternalId.", fix)

    def _ask(self, **proof: str) -> Any:
        try:
            return self._sts.assume_role(RoleArn=self._arn, RoleSessionName="feedport", **proof)["Credentials"]
        except ClientError as error:
            if code_of(error) != "AccessDenied":
                raise
            return None

    def retry_if_expired(self, response: Any, attempts: int, **_: object) -> int | None:
        """The seconds to wait before the request is signed and sent again. A reply to HEAD has only its status."""
        if response and attempts == 1 and response[1].get("Error", {}).get("Code") in (*EXPIRED, "400"):
            self._renew_at = None
            return 0
        return None


def _new_session(key: str | None = None, secret: str | None = None, role: _Role | None = None) -> boto3.Session:
    """With neither a key nor a role, it signs as the host."""
    core = botocore.session.get_session()
    session = boto3.Session(key, secret, botocore_session=core)
    core.register_component("data_loader", LOADER)
    if role:
        core.register_component("credential_provider", role)
    return session


def _raise_our_own(caught_exception: Exception | None, **_: object) -> None:
    """botocore wraps the address rule's refusal as a network error, and would try again."""
    if isinstance(cause := getattr(caught_exception, "kwargs", {}).get("error"), Failure):
        raise cause


def _is_throttled(error: ClientError) -> bool:
    """STS and KMS say so with a 400, each in its own spelling."""
    return "Throttling" in code_of(error)


def code_of(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code") or str(status_of(error))


def status_of(error: ClientError) -> int:
    return error.response["ResponseMetadata"]["HTTPStatusCode"]
